"""Rewrites real recordings into forms that the machine cannot record at will."""

import struct
import subprocess

SAMPLE, ATTR, FINISHED_ROUND = 9, 64, 68
COMPRESSED = (81, 83)
PIPE_HEADER_SIZE = 16
SAMPLE_BRANCH_STACK = 1 << 11
SAMPLE_WORDS_BEFORE_CHAIN = 0b1_0000_0011_1100_1111
BRANCH_USER, BRANCH_CALL_STACK, BRANCH_HW_INDEX = 1 << 0, 1 << 11, 1 << 17
CONTEXT_USER = 2**64 - 512
CALL_SIZE = 5


def records_of(content):
    """The place, the type and the bytes of each."""
    place, end = PIPE_HEADER_SIZE, len(content)
    if struct.unpack_from("Q", content, 8) != (PIPE_HEADER_SIZE,):
        place, size = struct.unpack_from("QQ", content, 40)
        end = place + size
    while place < end:
        kind, _, size = struct.unpack_from("IHH", content, place)
        yield place, kind, content[place : place + size]
        place += size


def record(kind, body, misc=0):
    return struct.pack("IHH", kind, misc, 8 + len(body)) + body


def recompressed(content, kind):
    """For the pipe form: the kernel's records as one stream, in blocks that end anywhere."""
    records = list(records_of(content))
    plain = b"".join(each for _, its_kind, each in records if its_kind < ATTR)
    command = ("zstd", "--target-compressed-block-size=100", "-c")
    packed = subprocess.run(command, input=plain, stdout=subprocess.PIPE, check=True).stdout
    result = content[:PIPE_HEADER_SIZE]
    result += b"".join(each for _, its_kind, each in records if its_kind >= ATTR)
    for start in range(0, len(packed), 61):
        block = packed[start : start + 61]
        if kind == COMPRESSED[1]:
            block = struct.pack("Q", len(block)) + block + bytes(-len(block) % 8)
        result += record(kind, block) + record(FINISHED_ROUND, b"")
    return result


def with_lbr_stacks(content):
    """For the pipe form, with user chains alone: the callers move into the branch stack, as
    `--call-graph lbr` has them. A branch leads from a call to the function that it called."""
    result = bytearray(content[:PIPE_HEADER_SIZE])
    for _, kind, each in records_of(content):
        if kind == ATTR:
            each = bytearray(each)
            (fields,) = struct.unpack_from("Q", each, 8 + 24)
            struct.pack_into("Q", each, 8 + 24, fields | SAMPLE_BRANCH_STACK)
            struct.pack_into("Q", each, 8 + 72, BRANCH_USER | BRANCH_CALL_STACK | BRANCH_HW_INDEX)
        elif kind == SAMPLE:
            words = struct.unpack_from(f"{len(each) // 8 - 1}Q", each, 8)
            before = bin(fields & SAMPLE_WORDS_BEFORE_CHAIN).count("1")
            chain = words[before + 2 :]
            body = [*words[:before], 2, CONTEXT_USER, chain[0], len(chain) - 1, 0]
            for callee, return_address in zip(chain, chain[1:]):
                body += (return_address - CALL_SIZE) % 2**64, callee, 0
            (misc,) = struct.unpack_from("H", each, 4)
            each = record(SAMPLE, struct.pack(f"{len(body)}Q", *body), misc)
        result += each
    return result
