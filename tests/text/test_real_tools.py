"""The text that the installed perf and bpftrace print."""

import re
from collections import Counter

from support.reports import flame, parse_folded
from support.scenario import TEST_BIN, Scenario
from support.tools import perf_record, perf_samples

SPIN = TEST_BIN / "text_spin"


def by_leaf(stacks):
    leaves = Counter()
    for stack, weight in stacks.items():
        leaves[stack[-1]] += weight
    return leaves


class RealTools(Scenario):
    def script(self, data, *options):
        text = self.run_command("perf", "script", "--no-inline", "-i", data, *options).stdout
        result = flame(self, text)
        self.assertNotIn("not understood", result.stderr)
        return parse_folded(result.stdout)

    def test_perf_script_with_and_without_call_chains(self):
        data = perf_record(self, SPIN, "100", options=("-g", "-c", "500000"))
        samples = perf_samples(self, data)
        spinning = sum(sample.frames[0].symbol == "spin" for sample in samples if sample.frames)
        self.assertGreater(spinning, 20)

        stacks = self.script(data)
        self.assertEqual(sum(stacks.values()), len(samples) * 500000)
        self.assertEqual(by_leaf(stacks)["spin"], spinning * 500000)
        hottest = max(stacks, key=stacks.get)
        self.assertEqual((hottest[0], *hottest[-2:]), ("spin 1", "main", "spin"))

        self.assertEqual(self.script(data, "--header", "--show-task-events", "--ns"), stacks)
        self.assertEqual(self.script(data, "-F", "+pid,+misc"), stacks)
        self.assertEqual(self.script(data, "-G")["spin 1", "spin"], spinning * 500000)
        self.assertEqual(by_leaf(self.script(data, "-F", "comm,pid,ip,sym"))["spin"], spinning)

    def test_perf_data_from_a_file_and_from_a_pipe(self):
        data = perf_record(self, SPIN, "50", options=("-g", "-c", "500000"))
        direct = self.stubscope("flame", data, "-o", "-").stdout
        self.assertEqual(by_leaf(parse_folded(direct))["spin"], by_leaf(self.script(data))["spin"])
        pipe = self.start("cat", data).stdout
        self.assertEqual(self.stubscope("flame", "-", "-o", "-", stdin=pipe).stdout, direct)

    def test_bpftrace_stacks(self):
        self.need_tools("bpftrace")
        self.need_root("bpftrace")
        target = self.start(SPIN, "60000")
        program = f"""profile:hz:499 /pid == {target.pid}/ {{
            @plain[ustack] = count(); @full[kstack, ustack(perf), comm] = count();
            @seen++; if (@seen >= 30) {{ exit(); }} }}"""
        text = self.run_command("bpftrace", "-p", target.pid, "-e", program).stdout
        for name, root in (("@plain", ()), ("@full", ("spin 1",))):
            result = flame(self, text, "--event", name)
            self.assertNotIn("not understood", result.stderr)
            stacks = parse_folded(result.stdout)
            counts = re.findall(rf"^{name}\[.*?\]: (\d+)$", text, re.M | re.S)
            self.assertEqual(sum(stacks.values()), sum(map(int, counts)))
            hottest = max(stacks, key=stacks.get)
            self.assertEqual(hottest[: len(root)] + hottest[-2:], root + ("main", "spin"))
