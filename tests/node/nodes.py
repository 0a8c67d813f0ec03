"""What the scenarios of node's agent share."""

import re
import struct
from collections import Counter
from pathlib import Path

from support.scenario import BUILD

PROGRAMS = Path(__file__).parent / "programs"
AGENT = BUILD / "lib/stubscope-v8.node"
ENOUGH = 20
HOT = """
function hot() { let sum = 0; for (let i = 0; i < 1e5; i++) sum = (sum * 31 + i) | 0; return sum; }
for (const start = process.cpuUsage(); process.cpuUsage(start).user < 80000; ) hot();
"""


def frame(function):
    """A pattern for a function's frame in any tier."""
    return rf"\b{function} [^;]*"


def assert_three_to_one(test, report):
    """For inlined.js."""
    shares = Counter()
    for stack, weight in report.stacks.items():
        if match := re.search(frame("work") + ";(.*)", ";".join(stack)):
            shares[tuple(re.findall(r"(\w+) inlined\.js", match[1]))] += weight
    total = sum(shares.values())
    test.assertGreater(total, 300, report.stderr)
    test.assertAlmostEqual(shares["outer", "middle", "three"] / total, 0.75, msg=shares, delta=0.05)
    test.assertAlmostEqual(shares["outer", "one"] / total, 0.25, msg=shares, delta=0.05)


class Journal:
    """The folder's one journal: (file, line) and (depth, name, line) by name, and names by id."""

    LOAD, SOURCE, FUNCTION, FUNCTION_MOVE = 1, 3, 9, 10

    def __init__(self, folder):
        [path] = folder.glob("*.journal")
        data = path.read_bytes()
        self.lines, self.inlines, self.live_functions = {}, {}, {}
        (at,) = struct.unpack_from("I", data, 12)
        while at < len(data):
            size, kind = struct.unpack_from("II", data, at)
            body, at = data[at + 24 : at + size], at + size
            if kind == self.LOAD:
                name = text_at(body, 24)
            elif kind == self.SOURCE:
                self.read_tables(name, body[24:], *struct.unpack_from("II", body, 8))
            elif kind == self.FUNCTION:
                id, _, _, _, line_count, strings_size = struct.unpack_from("QIIQII", body)
                self.live_functions[id] = text_at(body, 32 + 12 * line_count + strings_size)
                self.read_tables(self.live_functions[id], body[32:], line_count, 0)
            elif kind == self.FUNCTION_MOVE:
                old, new = struct.unpack_from("QQ", body)
                moved = self.live_functions.pop(old)
                self.live_functions.update({new: moved} if new else {})

    def read_tables(self, name, tables, line_count, inline_count):
        strings = 12 * line_count + 24 * inline_count
        lines = struct.iter_unpack("3I", tables[: 12 * line_count])
        inlines = struct.iter_unpack("6I", tables[12 * line_count : strings])
        self.lines[name] = [(text_at(tables, strings + file), line) for _, line, file in lines]
        self.inlines[name] = [(e[2], text_at(tables, strings + e[4]), e[3]) for e in inlines]


def text_at(data, start):
    return data[start:].split(b"\0", 1)[0].decode(errors="replace")
