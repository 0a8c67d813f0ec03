"""Every instruction form against GNU as: the same bits for what it accepts, and the same refusals."""

import random
import re
import struct

from forms import all_forms
from support.emulator import EMULATOR
from support.scenario import SOURCE, TEST_BIN, Scenario

TOOL = "aarch64-linux-gnu-"

WRONG_OPERANDS = [
    "add, v0, x0, x0", "add, x0, x0, v0", "add, x0, 1, x0", "add, x0, x0", "add, x0, x0, x0, x0",
    "add, x0, x0, 1.5", "add, x0, x0, a", "add, x0, x0, label", "add, x0, x0, mem(x0, 0)",
    "and, x0, x0, uxtw(x0, 0)", "bic, x0, x0, 1", "neg, x0, 1", "mov, x0, 1", "mul, x0, x0, 2",
    "lsl, x0, x0, lsl(x0, 1)", "movz, x0, x1, 0", "movz, x0, 1.5, 0", "csel, x0, x0, x0, x0",
    "b, x0", "b, 4096", "br, label", "cbz, v0, label", "tbz, x0, x1, label", "adrp, x0, label",
    "ret, x0", "ldr, v0, mem(x0, 0)", "ldrq, x0, mem(x0, 0)", "ldr, x0, x1", "ldr, x0, mem(v0, 0)",
    "ldr, x0, mem(x0, x1)", "ldp, x0, v0, mem(x0, 0)", "ldxr, 3, x0, x1", "ldxr, T2D, x0, x1",
    "casal, BITS64, x0, x1, mem(x2, 0)", "ld1, BITS8, v0, 1, mem(x0, 0)", "vadd, T4S, x0, v0, v0",
    "vadd, v0, v0, v0", "faddd, v0, v0, x0", "fmov_xd, v0, x0", "vshl, T4S, v0, v0, v0",
    "increment, v0, 1", "save, x19, v8, -16", "load_constant, x0, a",
]


def cases_of(form, rng):
    """Every value of each operand among seeded usual ones, and the same value in all places."""
    for place, kind in enumerate(form.kinds):
        for value in kind.values if len(kind.values) > 1 else []:
            yield [value if i == place else rng.choice(k.usual) for i, k in enumerate(form.kinds)]
    for n in (0, 3):
        yield [kind.usual[n % len(kind.usual)] for kind in form.kinds]


class Encoding(Scenario):
    def setUp(self):
        super().setUp()
        self.need_tools(TOOL + "gcc", TOOL + "as")

    def gnu_as(self, lines, status):
        (self.scratch / "cases.s").write_text("\n".join(lines) + "\n")
        return self.run_command(TOOL + "as", "-march=armv8.1-a+crc+crypto", "-mno-verbose-error",
                                "-o", "cases.o", "cases.s", status=status).stderr

    def assemble(self, lines):
        """The instruction of each line, or 0 where as has an error or a warning."""
        refused = {int(n) - 1 for n in re.findall(r"^cases\.s:(\d+):", self.gnu_as(lines, 1), re.M)}
        self.gnu_as((line for n, line in enumerate(lines) if n not in refused), 0)
        self.run_command(TOOL + "ld", "-Ttext=0", "-e0", "-o", "cases", "cases.o")
        self.run_command(TOOL + "objcopy", "-O", "binary", "-j", ".text", "cases", "cases.bin")
        words = struct.iter_unpack("<I", (self.scratch / "cases.bin").read_bytes())
        return [0 if n in refused else next(words)[0] for n in range(len(lines))]

    def encode(self, cases):
        packed = b"".join(struct.pack("<Q80s", number, b"".join([value.packed for value in values]))
                          for number, values in cases)
        driver = self.run_command(*EMULATOR, TEST_BIN / "form_driver", input=packed, errors=None)
        return [word for word, in struct.iter_unpack("<I", driver.stdout)]

    def test_every_form_agrees_with_gnu_as(self):
        forms, rng = all_forms(), random.Random(1)
        cases = [(n, values) for n, form in enumerate(forms) for values in cases_of(form, rng)]
        lines = [forms[n].spell([value.text for value in values]) for n, values in cases]
        ours, theirs = self.encode(cases), self.assemble(lines)
        self.assertEqual(len(ours), len(theirs))
        differences = {forms[n].name: f"{line}: {our:08x}, not {their:08x}"
                       for (n, _), line, our, their in zip(cases, lines, ours, theirs) if our != their}
        self.assertFalse(differences, "\n" + "\n".join(differences.values()))

        accepted = {forms[n].name for (n, _), word in zip(cases, ours) if word}
        self.assertEqual(accepted, {form.name for form in forms})
        print(f"{len(accepted)} mnemonics, {len(ours) - ours.count(0)} instructions, "
              f"{ours.count(0)} refusals")

    def test_an_operand_of_the_wrong_kind_does_not_compile(self):
        lines = ["#include <stubscope/aarch64/shorthand.h>"] + [
            f"void f{n}(struct masm *a, struct masm_label label) {{ ASM({operands}); }}"
            for n, operands in enumerate(["add, x0, x1, x2", *WRONG_OPERANDS])
        ]
        (self.scratch / "wrong.c").write_text("\n".join(lines) + "\n")
        complaints = self.run_command(TOOL + "gcc", "-fsyntax-only", "-w", "-ftrack-macro-expansion=0",
                                      f"-I{SOURCE}/stubgen/include", "wrong.c", status=1).stderr
        refused = {int(line) for line in re.findall(r"^wrong\.c:(\d+):\d+: error", complaints, re.M)}
        accepted = [line for number, line in enumerate(lines, 1) if number not in refused]
        self.assertEqual(accepted, lines[:2])
