"""What each row of the instruction tables should accept, and how GNU as spells it.

Only a row's name and class come from the tables. Widths follow from the name, as they do for as.
"""

import re
import struct
from collections import namedtuple

from support.scenario import SOURCE

HEADERS = SOURCE / "stubgen/include/stubscope/x86_64"
BITS = {"b": 8, "w": 16, "l": 32, "q": 64}
CONDITIONS = "o no b ae e ne be a s ns p np l ge le g".split()
LEGACY = "ax cx dx bx sp bp si di".split()
GPRS = {
    8: "al cl dl bl spl bpl sil dil".split() + [f"r{n}b" for n in range(8, 16)],
    16: LEGACY + [f"r{n}w" for n in range(8, 16)],
    32: ["e" + name for name in LEGACY] + [f"r{n}d" for n in range(8, 16)],
    64: ["r" + name for name in LEGACY] + [f"r{n}" for n in range(8, 16)],
}
BASE, BASE_INDEX, INDEX, ABSOLUTE, LABEL = range(1, 6)
RSP = 4
# Each side of every limit, those of EVEX's scaled bytes included.
DISPLACEMENTS = sorted(
    {0, 1, -1, 2**31 - 1, -(2**31)}
    | {unit * n for unit in (1, 2, 4, 8, 16, 32, 64) for n in (1, 127, 128, -128, -129)}
)

Value = namedtuple("Value", "text packed")
# `c` is the operand in C, with {} for its place. as must agree on `good`; we must refuse `bad`.
Kind = namedtuple("Kind", "c good bad")
# `spell` makes an AT&T line from the operands' texts, which come in our order.
Form = namedtuple("Form", "name kinds spell")


def value(text, number=0, mode=0, base=0, index=0, scale=0):
    return Value(text, struct.pack("<q4B4x", number, mode, base, index, scale))


def registers(kind, names):
    good = [value(f"%{name}", code) for code, name in enumerate(names)]
    return Kind(f"REGISTER({kind}, {{}})", good, [value("?", len(names))])


def gpr(bits):
    return registers("gpr", GPRS[bits])


def vector(kind, count=16):
    return registers(kind, [f"{kind}{n}" for n in range(count)])


def immediate(low, high):
    edges = {sign * 2**bits + step for bits in (0, 7, 8, 15, 16, 31, 32) for sign in (1, -1)
             for step in (-129, -128, -1, 0, 1)}
    good = sorted(n for n in edges | {low, high} if low <= n <= high)
    bad = [n for n in (low - 1, high + 1) if -(2**63) <= n < 2**63]
    return Kind("{}.value", [value(f"${n}", n) for n in good], [value("?", n) for n in bad])


def full_immediate(bits):
    return immediate(-(2**31), 2**31 - 1) if bits == 64 else immediate(-(2 ** (bits - 1)), 2**bits - 1)


def address(mode, displacement=0, base=0, index=0, scale=1):
    names = GPRS[64] + ["?"]
    text = {
        BASE: f"{displacement}(%{names[base]})",
        BASE_INDEX: f"{displacement}(%{names[base]},%{names[index]},{scale})",
        INDEX: f"{displacement}(,%{names[index]},{scale})",
        ABSOLUTE: f"{displacement}",
        LABEL: "1b(%rip)",
    }[mode]
    return value(text, displacement, mode, base, index, scale)


INDEXES = [n for n in range(16) if n != RSP]
MEMORY = Kind(
    "memory(a, {})",
    [address(BASE, 0, base) for base in range(16)]
    + [address(BASE, d, i % 16) for i, d in enumerate(DISPLACEMENTS)]
    + [address(BASE_INDEX, (0, 64, 5000)[i % 3], i * 7 % 16, INDEXES[i % 15], 1 << i % 4)
       for i in range(16)]
    + [address(INDEX, 8, 0, 13, 4), address(ABSOLUTE, 4096), address(LABEL)],
    [address(BASE, 2**31), address(BASE, -(2**31) - 1), address(ABSOLUTE, 2**31),
     address(BASE, 0, 16), address(BASE_INDEX, 0, 0, 16), address(BASE_INDEX, 0, 0, RSP),
     address(INDEX, 0, 0, RSP), address(BASE_INDEX, 0, 0, 1, 3), address(INDEX, 0, 0, 1, 0)],
)
EVERY_ADDRESS = [
    address(BASE_INDEX, d, base, index, scale)
    for base in range(16) for index in INDEXES for scale in (1, 2, 4, 8) for d in (0, -128, 128)
] + [address(INDEX, 0, 0, index, scale) for index in INDEXES for scale in (1, 2, 4, 8)]
CL = Kind("(struct x64_cl){{0}}", [value("%cl")], [])
CONDITION = Kind("{}.value", [value(c, n) for n, c in enumerate(CONDITIONS)], [value("?", 16)])
WRITE_MASK = Kind("REGISTER(mask, {})", [value(f"%k{n}", n) for n in range(1, 8)],
                  [value("?", 0), value("?", 8)])
XMM, BYTE, ANY_64 = vector("xmm"), immediate(0, 255), immediate(-(2**63), 2**63 - 1)


def integer_shapes(name, row_class):
    stem = name.split("_")[0]
    bits = BITS.get(stem[-1], 64)
    r, m, full, count = gpr(bits), MEMORY, full_immediate(bits), immediate(0, bits - 1)
    to, source = r, r
    if widening := re.fullmatch("mov[sz]([bwl])[wlq]", name):
        source = gpr(BITS[widening[1]])
    if name.startswith("crc32"):
        to = gpr(max(bits, 32))
    binary = [(r, r), (m, r), (r, m), (r, ANY_64 if name == "movq" else full), (m, full)]
    return {
        "ALU": binary, "MOV": binary, "TEST": binary,
        "CONSTANT": [(r, ANY_64)],
        "LOAD": [(to, source), (to, m)],
        "ADDRESS": [(r, m)],
        "MULTIPLY": [(r, r, full), (r, m, full)],
        "EXCHANGE": [(r, r), (m, r)], "STORE": [(r, r), (m, r)],
        "UNARY": [(r,), (m,)], "POP": [(r,), (m,)], "BRANCH": [(gpr(64),), (m,)],
        "PUSH": [(r,), (m,), (full,)],
        "SHIFT": [(x, by) for x in (r, m) for by in (count, CL)],
        "DOUBLE_SHIFT": [(x, r, by) for x in (r, m) for by in (count, CL)],
        "BIT": [(x, bit) for x in (r, m) for bit in (r, count)],
        "BMI": [(r, r, r), (r, m, r)],
        "REGISTER": [(r,)], "MEMORY": [(m,)], "FIXED": [()],
        "MOVE_IF": [(CONDITION, r, r), (CONDITION, r, m)],
        "SET_IF": [(CONDITION, gpr(8)), (CONDITION, m)],
        "RETURN": [(immediate(0, 65535),)],
        # test_encoding.py tries branches to labels apart, in whole programs.
        "BRANCH_WHEN": [], "SHORT_BRANCH": [], "SHORT_BRANCH_WHEN": [],
    }[row_class]


def vector_shapes(name, row_class, first_word):
    r, m, x = gpr(64 if name.endswith("q") else 32), MEMORY, XMM
    count = 16 if first_word == "VEX" else 32
    vs = [vector(kind, count) for kind in ("xmm", "ymm", "zmm")[: 2 if count == 16 else 3]]
    x32, y32, z32 = (vector(kind, 32) for kind in ("xmm", "ymm", "zmm"))
    lanes = {
        "vbroadcasti128": [(vector("ymm"), m)],
        "vbroadcasti32x4": [(z32, m)],
        "vextracti128": [(to, vector("ymm"), immediate(0, 1)) for to in (x, m)],
        "vextracti32x4": [(to, z32, immediate(0, 3)) for to in (x32, m)],
        "vextracti64x4": [(to, z32, immediate(0, 1)) for to in (y32, m)],
    }
    return lanes.get(name) or {
        "FIXED": [()],
        "SSE": [(x, x), (x, m)],
        "SSE_MOVE": [(x, x), (x, m), (m, x)],
        "SSE_STORE": [(m, x)],
        "SSE_TRANSFER": [(x, r), (r, x)],
        "SSE_SELECT": [(x, x, BYTE), (x, m, BYTE)],
        "SSE_SHIFT": [(x, BYTE)],
        "SSE_FROM_INTEGER": [(x, r), (x, m)],
        "SSE_TO_INTEGER": [(r, x), (r, m)],
        "SSE_SIGNS": [(r, x)],
        "AVX_MOVE": [s for v in vs for s in ((v, v), (v, m), (m, v))],
        "AVX_MASKED_MOVE": [(a, WRITE_MASK, b) for v in vs for a, b in ((v, v), (v, m), (m, v))],
        "AVX_STORE": [(m, v) for v in vs],
        "AVX_TRANSFER": [(x32, r), (r, x32)],
        "AVX": [(v, v, last) for v in vs for last in (v, m)],
        "AVX_SELECT": [(v, v, last, BYTE) for v in vs for last in (v, m)],
        "AVX_BROADCAST": [(v, source) for v in vs for source in (x32, m)],
        "MASK_LOAD": [(registers("mask", [f"k{n}" for n in range(8)]), r)],
    }[row_class]


def speller(name, row_class):
    stem = {"movdl": "movd", "movdq": "movq"}.get(name, name.split("_")[0])

    def plain(texts, mnemonic=stem):
        return f"{mnemonic} {','.join(reversed(texts))}"

    def masked(texts):
        to, mask, source = texts
        return plain([f"{to}{{{mask}}}" + ("{z}" if to.startswith("%") else ""), source])

    return {
        "MOVE_IF": lambda texts: plain(texts[1:], f"cmov{texts[0]}"),
        "SET_IF": lambda texts: plain(texts[1:], f"set{texts[0]}"),
        "BRANCH": lambda texts: f"{stem} *{texts[0]}",
        "RETURN": lambda texts: "ret" if texts[0] == "$0" else plain(texts),
        "AVX_MASKED_MOVE": masked,
    }.get(row_class, plain)


def all_forms():
    forms = []
    for header in ("integer.h", "vector.h"):
        rows = [line for line in (HEADERS / header).read_text().splitlines() if "#define" in line]
        for row in rows:
            name, row_class, first_word = re.match(r"#define x64_(\w+)\S+ +X64_(\w+)\((\w*)", row).groups()
            shapes = (integer_shapes(name, row_class) if header == "integer.h"
                      else vector_shapes(name, row_class, first_word))
            forms += [Form(name, kinds, speller(name, row_class)) for kinds in shapes]
    return forms
