"""Runs `stubscope flame`, and reads reports back."""

import re
import shutil

from support.scenario import SOURCE

NODE_TESTS = SOURCE / "tests/report"
# Names that have broken other tools' reports, in pairs that other tools merge.
AWKWARD_NAMES = [
    "</script><script>document.title='owned'</script>",
    "<!--<script>",
    "a&b",
    "a&amp;b",
    "Lpkg/A;::run",
    "Lpkg/A:::run",
    "f<void(*)(int)>",
    "f<void(*)(long)>",
    "operator->() const",
    "say \"hi\" 'there' \\",
    "RegExp:\\x3b (/a|b/)",
    "RegExp:; (/a|b/)",
    "]]> %s %n ${x} /* DATA */",
    "函数 😀 é",
    "x",
    "long" * 1000,
]


def parse_folded(text):
    """Maps each stack, a tuple of names from the outermost, to its weight."""
    stacks = {}
    for line in filter(None, text.split("\n")):
        frames, weight = line.rsplit(" ", 1)
        names = (
            re.sub(r"\\x(3b|5c|23)", lambda escape: chr(int(escape[1], 16)), name)
            for name in frames.split(";")
        )
        stack = tuple(names)
        assert stack not in stacks, f"{stack} has two lines"
        stacks[stack] = float(weight)
    return stacks


def script_text(samples, event="cpu-clock"):
    """`perf script` text for samples (thread, period, (symbol, file) from the outermost)."""
    text = ""
    for second, (thread, period, *frames) in enumerate(samples, 100):
        text += f"{thread} {4242:5} {second:5}.000000: {period:10} {event}: \n"
        text += "".join(f"\t{0x1234:16x} {name}+0x1f ({file})\n" for name, file in frames[::-1])
        text += "\n"
    return text


def flame(test, text, *options, output="-", status=0):
    """Gives the text to `stubscope flame` as a file, byte for byte."""
    source = test.scratch / "input.txt"
    source.write_bytes(text if isinstance(text, bytes) else text.encode())
    return test.stubscope("flame", source.name, "-o", output, *options, status=status)


def work_with_lines(test):
    """A command that takes a tenth of a second, with its source in the test's folder."""
    shutil.copy(SOURCE / "tests/record/programs/sampled_work.c", test.scratch)
    test.run_command("cc", "-g", "-D_GNU_SOURCE", "-pthread", "sampled_work.c", "-o", "work_with_lines")
    return "./work_with_lines", "thread"


def need_node_packages(test):
    test.need_tools("node")
    if not (NODE_TESTS / "node_modules").is_dir():
        test.missing_package("tests/report/node_modules (run 'npm ci' there)")
