"""Builds jitdumps record by record, with any field wrong."""

import struct

PID = 4999999
CODE = 0x7F0000001000


def header(magic=0x4A695444, version=1, size=40, pid=PID, flags=0):
    return struct.pack("<IIIIIIQQ", magic, version, size, 62, 0, pid, 1, flags)


def record(kind, body=b"", time=100):
    return struct.pack("<IIQ", kind, 16 + len(body), time) + body


def load(address=CODE, size=32, name=b"code", index=1, time=100, pid=PID, vma=None, padding=0):
    fields = struct.pack("<IIQQQQ", pid, pid, vma or address, address, size, index)
    return record(0, fields + name + bytes(1 + size + padding), time)


def move(old=CODE, new=CODE + 0x1000):
    return record(1, struct.pack("<IIQQQQQ", PID, PID, new, old, new, 32, 1))


def lines(offsets=(0, 32), address=CODE, file=b"a.c", count=None):
    entries = b"".join(struct.pack("<QII", address + at, 1, 0) + file + b"\0" for at in offsets)
    return record(2, struct.pack("<QQ", address, count or len(offsets)) + entries)


def close():
    return record(3)


CIE = struct.pack("<II", 20, 0) + b"\1zR\0\1\x78\x10\1\x1b\x0c\7\x08\x90\1\0\0"
EH_FRAME = CIE + struct.pack("<IIiI8x", 16, 28, -64, 32)


def unwinding(frames=EH_FRAME, header_first=False, header_size=20, mapped=68, shift=0):
    """48 bytes of .eh_frame and their search table, for 32 bytes of code."""
    search = struct.pack("<4BiIii", 1, 0x1B, 0x03, 0x3B, -52, 1, -80 + shift, -24)
    tables = search + frames if header_first else frames + search
    return record(4, struct.pack("<QQQ", 68, header_size, mapped) + tables)
