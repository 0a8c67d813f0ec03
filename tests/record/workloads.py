"""The programs that these scenarios sample, and how to judge names against their own record."""

import re
from collections import Counter
from pathlib import Path

from support.scenario import TEST_BIN

WORK = TEST_BIN / "sampled_work"
REUSING_JIT = TEST_BIN / "reusing_jit"
CHURN = ("node", "--expose-gc", "--always-sparkplug", Path(__file__).parent / "programs/churn.js")
# sampled_work spins for 100 ms a step, which at 999 Hz is about 100 samples.
ENOUGH = 50


def judge(report, function):
    """Weighs the stacks under each thread name turn_N. `function` matches a frame, and its group
    is the N that the frame claims. Also counts the stacks that end in a frame without a name."""
    verdicts = Counter()
    for stack, weight in report.stacks.items():
        turn = re.fullmatch(r"turn_(\d+)", stack[0])
        if not turn:
            continue
        claims = {match[1] for frame in stack[1:] if (match := re.match(function, frame))}
        if any(frame.startswith("[ambiguous") for frame in stack):
            verdicts["ambiguous"] += weight
        elif claims - {turn[1]}:
            verdicts["misnamed"] += weight
        elif stack[-1] == "[unknown]":
            verdicts["unnamed"] += weight
        elif claims:
            verdicts["right"] += weight
    return verdicts


def assert_named_right(test, report, function):
    verdicts = judge(report, function)
    total = sum(verdicts.values())
    test.assertGreater(total, report.weight() / 10, report.stderr)
    test.assertLessEqual(verdicts["misnamed"], total * 0.001, verdicts)
    test.assertLessEqual(verdicts["unnamed"] + verdicts["ambiguous"], total * 0.01, verdicts)


JIT_FUNCTION = r"function_(\d+)$"
NODE_FUNCTION = r"churn_(\d+)\b"
