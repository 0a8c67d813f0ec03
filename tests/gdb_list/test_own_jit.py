"""Code that is registered only with gdb is named from outside, and never wrongly."""

import os
import re

from support.recording import RecordingScenario
from support.scenario import STUBSCOPE, TEST_BIN, perf_map_of

JIT = TEST_BIN / "registering_jit"
OBJECTS = TEST_BIN / "jit-objects"


class Jit(RecordingScenario):
    def setUp(self):
        super().setUp()
        # The list is polled. On one processor, whatever holds its reader up holds the JIT up too.
        processors = os.sched_getaffinity(0)
        os.sched_setaffinity(0, [max(processors)])
        self.addCleanup(os.sched_setaffinity, 0, processors)

    def record_steps(self, *steps, form="relocatable"):
        return self.record("--", JIT, OBJECTS / form, *steps)

    def start_jit(self, *steps, **options):
        jit = self.start(JIT, OBJECTS / "relocatable", *steps, "tell", "run=60000", **options)
        return jit, jit.stdout.readline().split()[0]

    def assert_named(self, report, *names, share=0.8):
        """Each name has whole stacks, under the caller that ran it and under no other."""
        whole = [report.weight(rf";main;.*run_{name};{name}_entry;{name}_") for name in names]
        self.assertTrue(all(whole), report.stacks)
        self.assertGreater(sum(whole), share * report.weight(), report.stacks)
        self.assert_no_wrong_name(report)

    def assert_no_wrong_name(self, report):
        self.assertEqual(report.weight(r"run_first;(.*;)?other_|run_other;(.*;)?first_"), 0)

    def test_each_form_of_object(self):
        for form in ("relocatable", "debug_frame", "bare", "linked"):
            with self.subTest(form):
                self.assert_named(self.record_steps("first", "run=250", form=form), "first")

    def test_a_list_in_the_program_and_one_in_a_library(self):
        library = f"library={TEST_BIN}/libregistering_library.so"
        report = self.record_steps("first", "run=200", library, "other", "run=200")
        self.assert_named(report, "first", "other")

    def test_a_child_has_its_own_list(self):
        report = self.record_steps("first", "run=100", "fork", "other", "run=300")
        self.assert_named(report, "first", "other", share=0.7)

    def test_an_entry_and_its_address_are_reused(self):
        report = self.record_steps("first", "run=350", "other", "run=350")
        self.assert_named(report, "first", "other", share=0.55)

    def test_reuse_between_reads_gives_no_name(self):
        report = self.record_steps("churn=300")
        self.assert_no_wrong_name(report)
        self.assertIn("between two reads of gdb's JIT list", report.stderr)

    def test_a_damaged_list(self):
        report = self.record_steps("first", "damage", "run=250")
        self.assert_named(report, "first")
        self.assertRegex(report.stderr, r"__jit_debug_descriptor of process \d+: left out")

    def test_a_perf_map_keeps_its_names(self):
        report = self.record_steps("first", "map", "tell", "run=150")
        self.addCleanup(perf_map_of(report.stdout.split()[1]).unlink, missing_ok=True)
        self.assertGreater(report.weight("from_the_map$"), 0.8 * report.weight(), report.stacks)
        self.assertEqual(report.weight("first_(entry|three|one)"), 0)

    def test_a_running_process(self):
        jit, address = self.start_jit("first")
        listed = self.stubscope("list", "-p", jit.pid).stdout
        self.assertCountEqual(re.findall(r"first_\w+", listed), ["first_three", "first_one", "first_entry"])
        resolved = self.stubscope("resolve", "-p", jit.pid, f"{int(address, 16) + 1:x}").stdout
        self.assertIn("first_entry+0x1", resolved)
        self.assert_named(self.record_running(jit.pid, 0.4), "first")

    def test_memory_that_may_not_be_read(self):
        # As under Yama, the process can be sampled and seen in /proc, but not read.
        refusing = [TEST_BIN / "without_memory_reads", STUBSCOPE]
        jit, _ = self.start_jit("first")
        listed = self.run_command(*refusing, "list", "-p", jit.pid, status=1)
        recorded = self.run_command(*refusing, "record", "-p", jit.pid, "-d", "0.2", "-o", self.output)
        for result in listed, recorded:
            self.assertRegex(result.stderr, "may not read its memory.*kernel.yama.ptrace_scope=0")
