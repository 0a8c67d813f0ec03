"""Generated code in real recordings: of children, of containers, and past the disk limit."""

from collections import defaultdict

from support.scenario import TEST_BIN
from support.tools import perf_record
from symbolizer.recordings import RecordingScenario

JIT = TEST_BIN / "symbolizer_jit"
RIGHT = {"first": {"first"}, "second": {"second"}}
EITHER = {"[ambiguous: retired code | second]"}
SMALL_DISK = {"STUBSCOPE_DISK_LIMIT": 1 << 20}
PUBLISHED = (".journal", ".dump", ".map")


class Processes(RecordingScenario):
    def names(self):
        """For each name that would be right, those that the generated code got."""
        names = defaultdict(set)
        for stack in self.stacks:
            for caller, callee in zip(stack, stack[1:]):
                if caller.startswith("call_") and callee.startswith(
                    ("first", "second", "third", "churn", "[ambiguous", "[unknown")
                ):
                    names[caller.removeprefix("call_")].add(callee)
        return names

    def test_each_file_of_a_container_that_has_gone(self):
        self.need_root("a mount namespace")
        for sink, expected in (
            ("journal", RIGHT),
            ("jitdump", RIGHT),
            ("perfmap", {"first": EITHER, "second": EITHER}),
        ):
            with self.subTest(sink):
                settings = {"STUBSCOPE_SINKS": sink, "STUBSCOPE_DIR": "/tmp"}
                self.record(*self.in_container(f"{JIT} reuse"), env=settings, held=PUBLISHED)
                self.assertEqual(self.names(), expected)

    def test_a_child_and_its_parent_at_one_address(self):
        self.flame(perf_record(self, JIT, "fork"))
        self.assertEqual(self.names(), {**RIGHT, "third": {"third"}})

    def test_record_keeps_the_history_that_the_disk_limit_drops(self):
        settings = {**SMALL_DISK, "STUBSCOPE_SINKS": "journal,jitdump"}
        self.record(JIT, "churn", env=settings, held=[".journal"])
        self.assertEqual(self.names(), RIGHT)

    def test_a_saved_recording_says_that_history_was_dropped(self):
        self.flame(perf_record(self, JIT, "churn", env=SMALL_DISK))
        self.assertEqual(self.names(), {**RIGHT, "first": {"[unknown]"}})
        self.assertIn("dropped its history at the disk limit", self.summary)
