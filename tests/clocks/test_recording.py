"""Names in a recording when the producer, perf or stubscope is in a time namespace."""

import re
from collections import Counter

from namespaces import AHEAD, BEHIND, FRACTION, need_time_namespaces, shifted, spelled
from support.recording import RecordingScenario, wait_until_held
from support.scenario import STUBSCOPE, TEST_BIN
from support.tools import perf_inject, perf_record, perf_samples

JIT = TEST_BIN / "clocks-jit"
ROUNDS, FOR_EVER = 60, 10**6
SOURCES = (("library", "journal"), ("library", "jitdump"), ("jitdump", "journal"))
HOT_JS = """
function hot(n) { let sum = 0; for (let i = 0; i < n; i++) sum = (sum + i * i) % 1009; return sum; }
for (let i = 0; i < 100; i++) hot(100000);"""
HOT_JAVA = """
class Hot {
    static long hot(long sum) {
        for (int i = 0; i < 10000; i++) sum = (sum + i) % 1009;
        return sum;
    }
    public static void main(String[] arguments) {
        long sum = 0;
        for (int i = 0; i < 5000; i++) sum = hot(sum);
        System.out.println(sum);
    }
}"""


def verdicts(stacks):
    """Counts the samples in generated code, whose callers say which name is right."""
    counts = Counter()
    for stack, weight in stacks.items():
        if len(stack) > 1 and stack[-2].startswith("via_") and not stack[-1].endswith("_[k]"):
            if stack[-1] == stack[-2].replace("via", "gen"):
                counts["right"] += weight
            elif re.match(r"gen_|\[unknown|\[ambiguous", stack[-1]):
                counts["wrong" if stack[-1].startswith("gen_") else "unnamed"] += weight
    return counts


class Recording(RecordingScenario):
    def setUp(self):
        super().setUp()
        need_time_namespaces(self)

    def assert_right(self, stacks):
        self.assertEqual(set(verdicts(stacks)), {"right"}, stacks)

    def record_in(self, offset, *arguments, **options):
        command = (*shifted(offset), STUBSCOPE, "record", "-o", self.output, *arguments)
        return self.start(*command, **options)

    def perf_in(self, offset, *command):
        self.need_tools("perf")
        data = self.scratch / "perf.data"
        perf = ("perf", "record", "-qgNB", "--no-bpf-event", "-e", "cpu-clock", "-k", "mono")
        self.run_command(*shifted(offset), *perf, "-o", data, *command)
        return data

    def test_a_command_or_record_itself(self):
        for writer, sinks in SOURCES:
            for ours, theirs in ((0, BEHIND), (BEHIND, FRACTION), (FRACTION, 0)):
                with self.subTest(writer=writer, sinks=sinks, ours=ours, theirs=theirs):
                    command = ("--", *shifted(theirs), JIT, writer, ROUNDS)
                    recorder = self.record_in(ours, *command, env={"STUBSCOPE_SINKS": sinks})
                    wait_until_held(self, recorder, ".journal", ".dump")
                    report = self.finish_record(recorder)
                    self.assert_right(report.stacks)
                    self.assertTrue(report.weight("__libc_start.*;main;via_"))

    def test_a_running_process(self):
        for (writer, sinks), ours, theirs in zip(SOURCES, (0, AHEAD, BEHIND), (BEHIND, 0, FRACTION)):
            with self.subTest(writer=writer, sinks=sinks):
                env = {"STUBSCOPE_SINKS": sinks}
                jit = self.start(*shifted(theirs), JIT, writer, FOR_EVER, env=env)
                jit.stdout.readline()
                recorder = self.record_in(ours, "-p", jit.pid, "--duration", 0.3)
                self.assert_right(self.finish_record(recorder).stacks)
                self.stop(jit)

    def test_a_child_born_into_another_namespace(self):
        for offset in (BEHIND, AHEAD):
            with self.subTest(offset=offset):
                data = perf_record(self, JIT, "library", ROUNDS, spelled(offset))
                self.assert_right(self.flame(data).stacks)

    def test_perf_data_of_a_process_that_has_ended(self):
        for ours, theirs in ((0, BEHIND), (BEHIND, FRACTION), (AHEAD, 0)):
            for sinks in ("journal", "jitdump"):
                with self.subTest(sinks=sinks, ours=ours, theirs=theirs):
                    self.env["STUBSCOPE_SINKS"] = sinks
                    data = self.perf_in(ours, "--", *shifted(theirs), JIT, "library", ROUNDS)
                    self.assert_right(self.flame(data).stacks)

    def test_an_offset_that_cannot_be_known_gives_no_wrong_name(self):
        """Of another producer's jitdump: its mapping was not recorded, or tells only roughly."""
        reports = [self.flame(self.perf_in(0, "--", *shifted(FRACTION), JIT, "jitdump", ROUNDS))]
        for offset in (BEHIND, AHEAD):
            jit = self.start(*shifted(offset), JIT, "jitdump", FOR_EVER)
            jit.stdout.readline()
            data = self.perf_in(0, "-p", jit.pid, "--", "sleep", 0.2)
            self.assert_right(self.flame(data).stacks)
            self.stop(jit)
            reports.append(self.flame(data))
        for report in reports:
            self.assertEqual(set(verdicts(report.stacks)), {"unnamed"})
            self.assertIn("time namespace", report.stderr)

    def test_perf_inject_reads_our_jitdump(self):
        env = {"STUBSCOPE_SINKS": "jitdump"}
        data = perf_record(self, *shifted(BEHIND), JIT, "library", ROUNDS, env=env)
        samples = perf_samples(self, perf_inject(self, data))
        self.assert_right(Counter(tuple(f.symbol for f in s.frames[::-1]) for s in samples))

    def test_node_by_its_jitdump_or_its_perf_map(self):
        self.need_tools("node")
        for flag, ours, theirs in (
            ("--perf-prof", 0, AHEAD),
            ("--perf-prof", 0, BEHIND),
            ("--perf-basic-prof", AHEAD, 0),
            ("--perf-basic-prof", BEHIND, 0),
        ):
            with self.subTest(flag=flag, ours=ours, theirs=theirs):
                data = self.perf_in(ours, "--", *shifted(theirs), "node", flag, "-e", HOT_JS)
                pids = self.run_command("perf", "script", "-i", data, "-G", "-F", "pid").stdout
                self.addCleanup(self.remove_perf_map, pids.split()[-1])
                report = self.flame(data)
                self.assertGreater(report.weight(r"hot[^;]*$"), report.weight(r"\[unknown\]$"))

    def test_a_jvm(self):
        self.need_tools("java", "javac")
        (self.scratch / "Hot.java").write_text(HOT_JAVA)
        self.run_command("javac", "Hot.java")
        report = self.record("--", *shifted(BEHIND), "java", "Hot")
        self.assertGreater(report.weight(r"Hot\.hot"), report.weight(r"\[unknown\]$"))
