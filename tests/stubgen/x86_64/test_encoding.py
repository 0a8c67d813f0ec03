"""Every instruction form against GNU as, and the operands that must be refused."""

import itertools
import random
import re
import struct
import sys
from pathlib import Path

from support.scenario import BUILD, SOURCE, Scenario

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE))
from forms import CONDITIONS, EVERY_ADDRESS, MEMORY, all_forms  # noqa: E402

INCLUDES = (f"-I{SOURCE}/stubgen/include", f"-I{SOURCE}/perfmap/include")
LIBRARIES = (f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib", "-lstubgen", "-lperfmap")
# One of each prefix scheme gets every combination of base, index and scale.
ADDRESS_SWEEPS = {"movb", "leaq", "vpxor", "vpxorq"}

WRONG_OPERANDS = [
    "addq, xmm0, rax", "addq, rax, xmm0", "addq, 1, rax", "addq, mem(rax, 0), mem(rbx, 0)",
    "addq, rax", "addq, rax, rbx, rcx", "addq, rax, 1.5", "addq, rax, a", "addq, rax, label",
    "leaq, rax, rbx", "shlq, rax, rcx", "bswapq, mem(rax, 0)", "clflush, rax", "popq, 1",
    "jmp, 4096", "jmpb, rax", "jcc, CC_ZERO, rax", "imulq, mem(rax, 0), rax", "ret, rax",
    "addsd, rax, xmm0", "addsd, xmm0, ymm0", "movsd, mem(rax, 0), mem(rbx, 0)", "movdq, rax, rbx",
    "cvtsi2sdq, xmm0, xmm1", "pmovmskb, rax, mem(rax, 0)", "movntdq, xmm0, xmm1",
    "vpxor, zmm0, zmm0, zmm0", "vpxor, ymm0, xmm0, ymm0", "vpxor, ymm0, ymm0, xmm0",
    "vmovdqu, ymm0, xmm0", "vmovdqu, mem(rax, 0), mem(rax, 0)", "vmovdqu64, zmm0, rax",
    "vmovdqu8_masked, zmm0, rax, zmm1", "vextracti128, ymm0, ymm1, 1", "kmovq, rax, k1",
    "movq, rax, mem(xmm0, 0)", "movq, rax, mem(0, 0)", "incrementq, xmm0, 1",
]


def good_operands(form, rng):
    """Every value of each operand, and every pair where there are just two registers."""
    choices = [kind.good for kind in form.kinds]
    if len(choices) <= 2 and MEMORY not in form.kinds:
        return list(itertools.product(*choices))
    if form.name in ADDRESS_SWEEPS:
        choices = [kind.good + EVERY_ADDRESS * (kind is MEMORY) for kind in form.kinds]
    count = max(map(len, choices))
    columns = [rng.sample(values, len(values)) * (count // len(values) + 1) for values in choices]
    return list(zip(*(column[:count] for column in columns)))


def bad_operands(form, rng):
    for place, kind in enumerate(form.kinds):
        for wrong in kind.bad:
            yield [wrong if i == place else rng.choice(k.good) for i, k in enumerate(form.kinds)]


def c_of(forms):
    lines = []
    for number, form in enumerate(forms):
        # An operand may be evaluated before or after the instruction begins, so make them first.
        values = "".join(f"__auto_type v{i} = {kind.c.format(f'o[{i}]')}; "
                         for i, kind in enumerate(form.kinds))
        arguments = "".join(f", v{i}" for i in range(len(form.kinds)))
        lines.append(f"static void f{number}(struct masm *a, const struct operand *o) "
                     f"{{ {values}x64_{form.name}(a{arguments}); }}")
    table = ", ".join(f"f{number}" for number in range(len(forms)))
    return "\n".join(lines) + f"\nvoid (*forms[])(struct masm *, const struct operand *) = {{{table}}};\n"


def split_by_length(data):
    position = 0
    while position < len(data):
        end = position + 1 + data[position]
        yield data[position + 1 : end].hex()
        position = end


class Encoding(Scenario):
    def setUp(self):
        super().setUp()
        self.need_tools("gcc", "as", "objcopy")

    def compile(self, source, *options):
        program = self.scratch / "program"
        self.run_command("gcc", "-o", program, source, "-I.", *INCLUDES, *options, *LIBRARIES)
        return program

    def assemble(self, lines):
        (self.scratch / "cases.s").write_text("\n".join(lines) + "\n")
        self.run_command("as", "--fatal-warnings", "-o", "cases.o", "cases.s")
        self.run_command("objcopy", "-O", "binary", "-j", ".text", "cases.o", "cases.bin")
        return (self.scratch / "cases.bin").read_bytes()

    def encode(self, driver, cases):
        packed = b"".join(
            struct.pack("<Q64s", number, b"".join(operand.packed for operand in operands))
            for number, operands in cases
        )
        return list(split_by_length(self.run_command(driver, input=packed, errors=None).stdout))

    def test_every_form_matches_gnu_as_or_is_refused(self):
        forms, rng = all_forms(), random.Random(1)
        (self.scratch / "forms.inc").write_text(c_of(forms))
        driver = self.compile(HERE / "form_driver.c")

        cases = [(n, ops) for n, form in enumerate(forms) for ops in good_operands(form, rng)]
        texts = [forms[n].spell([operand.text for operand in ops]) for n, ops in cases]
        theirs = split_by_length(self.assemble(f".byte 2f-1f\n1: {text}\n2:" for text in texts))
        results = zip(texts, self.encode(driver, cases), theirs, strict=True)
        self.assertEqual([result for result in results if result[1] != result[2]][:20], [])
        print(f"{len(forms)} forms, {len(cases)} instructions")

        cases = [(n, ops) for n, form in enumerate(forms) for ops in bad_operands(form, rng)]
        results = zip(cases, self.encode(driver, cases), strict=True)
        self.assertEqual([(forms[n].name, ops) for (n, ops), code in results if code][:20], [])

    def test_branches_match_gnu_as_at_each_distance(self):
        ours, theirs = [], []
        branches = [("call,", "call"), ("jmp,", "jmp")]
        branches += [(f"jcc, {code},", f"j{name}") for code, name in enumerate(CONDITIONS)]
        for (call, mnemonic), gap in itertools.product(branches, (0, 125, 126, 127, 128, 300)):
            pad, near = f"pad(a, {gap});", "" if mnemonic == "call" else "{disp32} "
            ours.append(f"{{ LABEL(l); ASM(bind, l); {pad} ASM({call} l); }}")
            theirs.append(f"1: .fill {gap},1,0x90\n{mnemonic} 1b")
            ours.append(f"{{ LABEL(l); ASM({call} l); {pad} ASM(bind, l); }}")
            theirs.append(f"{near}{mnemonic} 1f\n.fill {gap},1,0x90\n1:")
            if gap < 128 and near:
                ours.append(f"{{ LABEL(l); ASM({call.replace(',', 'b,', 1)} l); {pad} ASM(bind, l); }}")
                theirs.append(f"{mnemonic} 1f\n.fill {gap},1,0x90\n1:")
        (self.scratch / "branches.c").write_text(f"""
            #include <stubscope/perfmap.h>
            #include <stubscope/x86_64/shorthand.h>
            static void pad(struct masm *a, int size) {{ while (size--) ASM(nop); }}
            int main(void) {{
                struct perfmap_options options = {{sizeof options, PERFMAP_SINKS_NONE}};
                struct perfmap *perfmap;
                struct stubgen *generator;
                if (perfmap_open(&options, &perfmap) || stubgen_open(perfmap, NULL, &generator))
                    return 1;
                struct masm *a = stubgen_assembler(generator);
                {{ STUB_MARK(a, "Test", "branches"); {" ".join(ours)} }}
                if (stubgen_finish(generator))
                    return 1;
                const struct stub_descriptor *stub = stubgen_find_index(generator, 1);
                return !fwrite((void *)stub->begin, stub->end - stub->begin, 1, stdout);
            }}""")
        code = self.run_command(self.compile("branches.c"), errors=None).stdout
        self.assertTrue(code == self.assemble(theirs))

    def test_an_operand_of_the_wrong_kind_does_not_compile(self):
        lines = ["#include <stubscope/x86_64/shorthand.h>"] + [
            f"void f{n}(struct masm *a, struct masm_label label) {{ ASM({operands}); }}"
            for n, operands in enumerate(["addq, rax, rbx", *WRONG_OPERANDS])
        ]
        (self.scratch / "wrong.c").write_text("\n".join(lines) + "\n")
        complaints = self.run_command("gcc", "-fsyntax-only", "-w", "-ftrack-macro-expansion=0",
                                      *INCLUDES, "wrong.c", status=1).stderr
        refused = {int(line) for line in re.findall(r"^wrong\.c:(\d+):\d+: error", complaints, re.M)}
        accepted = [line for number, line in enumerate(lines, 1) if number not in refused]
        self.assertEqual(accepted, lines[:2])
