"""The operands of each row of the instruction tables, and how GNU as spells it.

Only a row's name and class come from the tables. Run as a program, it writes the forms in C.
"""

import re
import sys
from collections import namedtuple
from pathlib import Path

from operands import (BASE, CONDITION, LABEL_HERE, LANES, ONE_PLACE, PAIR_PLACE, RUN_PLACE, around,
                      bitmasks, extended, fixed, gpr, named, number, shifted, target, vreg)

HEADERS = Path(__file__).resolve().parents[3] / "stubgen/include/stubscope/aarch64"
# `spell` makes a line of assembly from the operands' texts.
Form = namedtuple("Form", "name kinds spell")
X, W = gpr("x"), gpr("w")
# Where the widths differ, or the name does not give them.
WIDTHS = {
    "sxtb": "xw", "sxth": "xw", "sxtw": "xw", "uxtb": "ww", "uxth": "ww", "smull": "xww",
    "umull": "xww", "smaddl": "xwwx", "smsubl": "xwwx", "umaddl": "xwwx", "umsubl": "xwwx",
    "ldrb": "w", "ldrh": "w", "strb": "w", "strh": "w", "ldrsw": "x", "ldpsw": "xx",
    **{f"crc32{c}{size}": "wwx" if size == "x" else "www" for c in ("", "c") for size in "bhwx"},
}


def template(mnemonic, pattern=None):
    if pattern:
        return lambda texts: f"{mnemonic} {pattern.format(*texts)}"
    return lambda texts: f"{mnemonic} {', '.join(filter(None, texts))}"


def integer_forms(name, row_class):
    is_narrow = name.endswith("w") and name not in WIDTHS
    mnemonic, width, bits = (name[:-1], "w", 32) if is_narrow else (name, "x", 64)
    r = gpr(width)
    d, n, m, k = [gpr(w) for w in WIDTHS.get(name, "").ljust(4, width)]
    bit = number(around(0, 16, 32, 64), (0, 1, 7, bits - 1))
    count = number(around(0, 32, 64), (1, 2, 25))
    addend = number(around(0, 4095, -4095, 4096, 0xfff000, -0xfff000, 1 << 24) + [0x7000], (1, 4096))
    some_masks = [0, -1, 1, 5, -2, 0xff00, 0x55555555, 0xffffffff, 1 << 32, -(2**31), -(2**63)]
    mask = number(some_masks + (list(bitmasks(bits)) if mnemonic == "orr" else []))
    sums, logic = [r, shifted(width), extended(width), addend], [r, shifted(width), mask]
    distances = [sign * 2**power + step for sign in (1, -1) for power in (15, 20, 27)
                 for step in (-4, -1, 0, 1)]
    places = [LABEL_HERE, target(distances)]
    system = named(midr_el1=0xc000, id_aa64isar0_el1=0xc030, ctr_el0=0xd801, dczid_el0=0xd807,
                   nzcv=0xda10, fpcr=0xda20, fpsr=0xda21, tpidr_el0=0xde82, cntvct_el0=0xdf02)
    shapes = {
        "ADD": [(r, r, last) for last in sums], "COMPARE": [(r, last) for last in sums],
        "LOGIC": [(r, r, last) for last in logic], "TEST": [(r, last) for last in logic],
        "LOGIC_NOT": [(r, r, last) for last in logic[:2]],
        "NEGATE": [(r, last) for last in logic[:2]], "NOT": [(r, last) for last in logic[:2]],
        "MOVE": [(r, r)], "RR": [(d, n)], "RRR": [(d, n, m)], "RRRR": [(d, n, m, k)],
        "WIDE": [(r, number(around(0, 65535)), number([-16, 0, 8, 16, 32, 48, 64], (0, 16), "lsl #{}"))],
        "SHIFT": [(r, r, r), (r, r, bit)], "FUNNEL": [(r, r, r, bit)],
        "EXTRACT": [(r, r, bit, count)], "INSERT": [(r, r, bit, count)],
        "SELECT": [(r, r, r, CONDITION)], "CHANGE_IF": [(r, r, CONDITION)], "SET_IF": [(r, CONDITION)],
        "COMPARE_IF": [(r, x, number(around(0, 15)), CONDITION) for x in (r, number(around(0, 31)))],
        "BRANCH": [(place,) for place in places],
        "BRANCH_IF": [(CONDITION, place) for place in places],
        "BRANCH_ON_ZERO": [(r, place) for place in places],
        "BRANCH_ON_BIT": [(r, bit, place) for place in places],
        "ADDRESS": [(r, place) for place in places],
        # The linker finishes these, so none may be out of reach.
        "PAGE": [(r, target(distances + [2**32 - 4096, -(2**32)]))],
        "INDIRECT": [(r,)], "CACHE": [(r,)], "FIXED": [()], "TRAP": [(number(around(0, 65535)),)],
        "BARRIER": [(named(ishld=9, ishst=10, ish=11, ld=13, st=14, sy=15),)],
        "READ_SYSTEM": [(r, system)],
        "WRITE_SYSTEM": [(named(nzcv=0xda10, fpcr=0xda20, fpsr=0xda21, tpidr_el0=0xde82), r)],
        "ACCESS": [(d, ONE_PLACE)], "PAIR": [(d, n, PAIR_PLACE)],
        "PREFETCH": [(named(pldl1keep=0, pldl1strm=1, pldl2keep=2, pldl2strm=3, pstl1keep=16,
                            pstl1strm=17, pstl2keep=18, pstl2strm=19), ONE_PLACE)],
    }.get(row_class, [])
    spell = {
        "BRANCH_IF": lambda texts: f"b.{texts[0]} {texts[1]}",
        "CACHE": template(name.replace("_", " ") + ","),
    }.get(row_class, template(mnemonic))
    return [Form(name, kinds, spell) for kinds in shapes]


def atomic_forms(name, row_class):
    for log2, suffix in enumerate(("b", "h", "", "")):
        width = "x" if log2 == 3 else "w"
        r, size, spell = gpr(width), fixed("size", log2), template(name + suffix)
        if row_class == "ATOMIC_PAIR":
            r = gpr(width, range(0, 31, 2))

            def spell(texts, mnemonic=name + suffix):
                pairs = (f"{t}, " + re.sub(r"\d+", lambda n: str(int(n[0]) + 1), t).replace("31", "zr")
                         for t in texts[1:3])
                return f"{mnemonic} {', '.join(pairs)}, {texts[3]}"

        kinds = {
            "ORDERED": (r,), "ATOMIC": (r, r), "ATOMIC_PAIR": (r, r), "STORE_EXCLUSIVE": (W, r),
            "LOAD_EXCLUSIVE_PAIR": (r, r), "STORE_EXCLUSIVE_PAIR": (W, r, r),
        }.get(row_class)
        if kinds:
            yield Form(name, (size, *kinds, BASE), spell)


def scalar_forms(name, row_class):
    mnemonic, _, widths = name.partition("_") if "_" in name else (name[:-1], "", name[-1] * 4)
    r = [gpr(w) if w in "wx" else vreg(w + "{}") for w in widths]
    kinds = {
        "VECTOR_ACCESS": (*r[:1], ONE_PLACE), "VECTOR_PAIR": (*r[:2], PAIR_PLACE),
        "FLOAT_2": r[:2], "FLOAT_3": r[:3], "FLOAT_4": r, "FLOAT_COMPARE": r[:2],
        "FLOAT_SELECT": (*r[:3], CONDITION), "FROM_INTEGER": r, "TO_INTEGER": r,
    }.get(row_class)
    return [Form(name, kinds, template(mnemonic))] if kinds else []


def register_list(first, count, lanes):
    names = (f"v{(int(first) + i) % 32 if i else first}.{lanes}" for i in range(int(count)))
    return "{" + ", ".join(names) + "}"


def vector_forms(name, row_class):
    for code, lanes in enumerate(LANES):
        letter, choice, v = lanes[-1], fixed("lanes", code), vreg(f"v{{}}.{lanes}")
        wide = vreg("v{}." + {"b": "8h", "h": "4s", "s": "2d", "d": "1q"}[letter])
        kinds = {
            "LANES_2": (vreg(letter + "{}") if name.endswith("v") else v, v),
            "LANES_3": (wide if "mull" in name else v, vreg("{{v{}.16b}}") if name == "vtbl" else v, v),
            "LANE_SHIFT": (v, v, number(around(0, 8, 16, 32, 64))),
            "BYTE_WINDOW": (v, v, v, number(around(0, 8, 16))),
            "BYTE_CONSTANT": (v, number(around(-128, 0, 32, 255))),
            "DUPLICATE": (v, X if letter == "d" else W),
        }.get(row_class)
        # Our vmovi is the one of bytes.
        if kinds and (name != "vmovi" or letter == "b"):
            yield Form(name, (choice, *kinds), template(name[1:]))

        first, count = vreg("{}"), number(range(6), (1, 2, 3, 4), "{}")
        if row_class == "RUN":
            yield Form(name, (choice, first, count, RUN_PLACE), lambda t, lanes=lanes:
                       f"{name} {register_list(t[1], t[2], lanes)}, {t[3]}")
        if row_class in ("INTERLEAVED", "REPLICATE"):
            yield Form(name, (choice, first, RUN_PLACE), lambda t, lanes=lanes:
                       f"{name} {register_list(t[1], name[2], lanes)}, {t[2]}")

    for log2, letter in enumerate("bhsd"):
        size, v, r = fixed("size", log2), vreg(f"v{{}}.{letter}"), X if letter == "d" else W
        index = number(range(-1, 17), (0, 1), "{}")
        if row_class == "TO_LANE":
            yield Form(name, (size, v, index, r), template(name[1:], "{1}[{2}], {3}"))
        if row_class == "FROM_LANE":
            yield Form(name, (size, r, v, index), template(name[1:], "{1}, {2}[{3}]"))


def all_forms():
    forms = []
    for header in ("integer.h", "control.h", "memory.h", "vector.h"):
        for name, row_class in re.findall(r"#define a64_(\w+)\S+ +A64_(\w+)", (HEADERS / header).read_text()):
            found = (list(atomic_forms(name, row_class)) or scalar_forms(name, row_class)
                     or list(vector_forms(name, row_class)) or integer_forms(name, row_class))
            assert found, f"no forms for {name}"
            forms += found
    return forms


def c_of(forms):
    """Forms that differ only in their lanes or size share a function."""
    calls = ["".join([f"a64_{form.name}(a", *(", " + kind.c.format(f"o[{i}]")
                                             for i, kind in enumerate(form.kinds)), ")"])
             for form in forms]
    names = {call: f"form_{n}" for n, call in enumerate(dict.fromkeys(calls))}
    functions = [f"static void {name}(struct masm *a, const struct operand *o) {{ (void)o; {call}; }}\n"
                 for call, name in names.items()]
    return ('#include "tests/stubgen/aarch64/form_driver.h"\n' + "".join(functions)
            + f"form *const forms[] = {{{', '.join(names[call] for call in calls)}}};\n")


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(c_of(all_forms()))
