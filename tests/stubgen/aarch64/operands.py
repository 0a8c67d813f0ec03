"""The values that each kind of operand is tried with: all registers, and each side of every limit.

Many are wrong on purpose. GNU as decides which.
"""

import struct
from collections import namedtuple

Value = namedtuple("Value", "text packed")
# `c` is the operand in C, with {} for its place. Operands not under test come from `usual`.
Kind = namedtuple("Kind", "c values usual")

ZR, SP = 31, 63
ALL_REGISTERS = [*range(31), ZR, SP, 32]
OFFSET, PRE, POST, INDEX, POST_REGISTER, LABEL = range(1, 7)
SHIFTS = "lsl lsr asr ror".split()
EXTENSIONS = "uxtb uxth uxtw uxtx sxtb sxth sxtw sxtx".split()
LANES = "8b 16b 4h 8h 2s 4s 1d 2d".split()


def value(text, number=0, kind=0, reg=0, index=0, extension=0):
    return Value(text, struct.pack("<q4B4x", number, kind, reg, index, extension))


def spell(width, code):
    return {ZR: f"{width}zr", SP: "sp" if width == "x" else "wsp"}.get(code, f"{width}{code}")


def gpr(width, usual=range(31)):
    values = {code: value(spell(width, code), code) for code in ALL_REGISTERS}
    return Kind("BY_NUMBER(gpr, {})", list(values.values()), [values[code] for code in usual])


def vreg(pattern):
    values = [value(pattern.format(code), code) for code in range(33)]
    return Kind("BY_NUMBER(vreg, {})", values, values[:32])


def fixed(type_name, code):
    """An operand that GNU as wants in the mnemonic, or after each register."""
    return Kind(f"BY_NUMBER({type_name}, {{}})", [value("", code)], [value("", code)])


def number(values, usual=(1,), pattern="#{}"):
    return Kind("{}.value", *([value(pattern.format(n), n) for n in ns] for ns in (values, usual)))


def named(**codes):
    values = [value(name, code) for name, code in codes.items()]
    return Kind("{}.value", values, values)


def around(*limits):
    return sorted({limit + step for limit in limits for step in (-1, 0, 1)})


def shifted(width):
    def one(code, shift, amount):
        return value(f"{spell(width, code)}, {SHIFTS[shift]} #{amount}", amount, shift, code)

    usual = [one(code, 0, code % 5) for code in range(31)]
    values = [one(code, code % 3, code % 32) for code in ALL_REGISTERS]
    values += [one(7, shift, amount) for shift in range(4) for amount in around(0, 32, 64)]
    return Kind("MODIFIED(shifted, {})", values, usual + [one(1, 0, 5), one(2, 1, 0)])


def extended(width):
    def one(code, extension, amount):
        name = spell(width if extension % 4 == 3 else "w", code)
        return value(f"{name}, {EXTENSIONS[extension]} #{amount}", amount, extension, code)

    usual = [one(code, code % 8, code % 5) for code in ALL_REGISTERS]
    limits = [one(9, extension, amount) for extension in range(8) for amount in (-1, 0, 4, 5)]
    return Kind("MODIFIED(extended, {})", usual + limits, usual[:31])


def bitmasks(bits):
    """Every mask that there is."""
    for period in (period for period in (2, 4, 8, 16, 32, 64) if period <= bits):
        repeat = (2**bits - 1) // (2**period - 1)
        for ones in range(1, period):
            for turn in range(period):
                mask = ((2**ones - 1) << turn) % (2**period - 1) * repeat
                yield mask - 2**64 if mask >= 2**63 else mask


def based(mode, base, offset):
    pattern = {OFFSET: "[{}, #{}]", PRE: "[{}, #{}]!", POST: "[{}], #{}"}[mode]
    text = pattern.format(spell("x", base), offset)
    return value(text.replace(", #0]", "]") if mode == OFFSET else text, offset, mode, base)


def indexed(base, index, extension, shift):
    name = spell("x" if extension % 4 == 3 else "w", index)
    how = "lsl" if extension == 3 else EXTENSIONS[extension]
    suffix = f", {how} #{shift}" if shift else "" if how == "lsl" else f", {how}"
    return value(f"[{spell('x', base)}, {name}{suffix}]", shift, INDEX, base, index, extension)


def memory(offsets, usual_modes=(OFFSET,)):
    values = [based(mode, 3, offset) for mode in (OFFSET, PRE, POST) for offset in offsets]
    values += [based(OFFSET, base, 0) for base in ALL_REGISTERS]
    values += [indexed(SP, 4, 3, 0), value(".", kind=LABEL)]
    values += [value(f"[x5], {spell('x', step)}", 0, POST_REGISTER, 5, step) for step in (0, 30, ZR, SP)]
    usual = [based(mode, base, 0 if mode == OFFSET else 16)
             for mode in usual_modes for base in (*range(31), SP)]
    return Kind("memory(a, {})", values, usual)


ONE_PLACE = memory(around(0, 256, -256) + [n << scale for scale in range(5) for n in (4095, 4096)],
                   (OFFSET, PRE, POST))
ONE_PLACE.values.extend(indexed(6, index, 3, 0) for index in ALL_REGISTERS)
ONE_PLACE.values.extend(indexed(6, 8, extension, shift) for extension in range(8) for shift in range(6))
PAIR_PLACE = memory([0, 1, 2] + [n << scale for scale in (2, 3, 4) for n in (1, 63, 64, -64, -65)],
                    (OFFSET, PRE, POST))
RUN_PLACE = memory([0, 1, 2, 4, 8, 16, 24, 32, 48, 64])
BASE = Kind("BY_NUMBER(gpr, {})", *([value(f"[{spell('x', code)}]", code) for code in codes]
                                    for codes in (ALL_REGISTERS, range(31))))


def target(distances):
    return number(distances, (8, -8), ".{:+}")._replace(c="target_at({})")


LABEL_HERE = Kind("label_here(a)", [value(".")], [value(".")])
CONDITION = named(**{name: code for code, name in
                     enumerate("eq ne hs lo mi pl vs vc hi ls ge lt gt le".split())})
CONDITION = CONDITION._replace(values=CONDITION.values + [value("?", 16)])
