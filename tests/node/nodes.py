"""What the scenarios of node's agent share."""

import re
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
    return rf"\w+:o?[*~^+]?'?{function} [^;]*"


def assert_three_to_one(test, report):
    """For inlined.js."""
    shares = Counter()
    for stack, weight in report.stacks.items():
        if match := re.search(frame("work") + ";(.*)", ";".join(stack)):
            shares[tuple(re.findall(r"[*+]'?(\w+) [^;]*inlined\.js", match[1]))] += weight
    total = sum(shares.values())
    test.assertGreater(total, 300, report.stderr)
    test.assertAlmostEqual(shares["outer", "middle", "three"] / total, 0.75, msg=shares, delta=0.05)
    test.assertAlmostEqual(shares["outer", "one"] / total, 0.25, msg=shares, delta=0.05)
