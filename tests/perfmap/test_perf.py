"""The real perf names and unwinds generated code by each route alone."""

import signal
from collections import Counter

from support.scenario import TEST_BIN, Scenario
from support.tools import perf_inject, perf_record, perf_samples

GUEST = TEST_BIN / "perfmap_guest"
IMAGE = {"STUBSCOPE_SINKS": "none"}
PERF_MAP = {"STUBSCOPE_SINKS": "perfmap", "STUBSCOPE_CODE_CACHE": "anonymous"}
JITDUMP = {"STUBSCOPE_SINKS": "jitdump", "STUBSCOPE_CODE_CACHE": "anonymous"}
DEFAULT = {}
CHAIN = ["busy_leaf", "inner", "Chain::middle", "Chain::outer"]


class Perf(Scenario):
    def record(self, mode, env, graph="fp", **options):
        data = perf_record(
            self, GUEST, mode, options=("-F", "1000", "--call-graph", graph), env=env, **options
        )
        return perf_inject(self, data) if env in (JITDUMP, DEFAULT) else data

    def places(self):
        """How the files that perf gives for generated code begin."""
        return ("/tmp/perf-", str(self.dir), "//anon", "/dev/zero")

    def generated_leaves(self, data):
        """How often each name was sampled in generated code."""
        leaves = (sample.frames[0] for sample in perf_samples(self, data) if sample.frames)
        return Counter(leaf.symbol for leaf in leaves if leaf.file.startswith(self.places()))

    def assert_chain(self, data, chain=CHAIN):
        stacks = [[frame.symbol for frame in sample.frames] for sample in perf_samples(self, data)]
        busy = [stack for stack in stacks if stack[:1] == chain[:1]]
        whole = [stack for stack in busy if stack[: len(chain)] == chain and "main" in stack]
        self.assertGreater(len(whole), max(10, 0.95 * len(busy)), busy[:3])

    def test_dwarf_unwinds_without_frame_pointers(self):
        for env in (IMAGE, JITDUMP, DEFAULT):
            with self.subTest(env):
                self.assert_chain(self.record("chain", env, graph="dwarf,2048"))

    def test_frame_pointers_lead_through_the_chain(self):
        self.assert_chain(self.record("framed-chain", PERF_MAP))

    def test_live_code_keeps_name_and_frames_when_history_goes(self):
        self.need_tools("readelf")
        data = self.record("capped", {**IMAGE, "STUBSCOPE_DISK_LIMIT": "2M"}, graph="dwarf,2048")
        self.assert_chain(data, ["busy_leaf", "late", "early"])
        listing = self.run_command("readelf", "-Ws", "-wfL", *self.dir.glob("*-1.elf"))
        self.assertEqual(listing.stderr, "")
        self.assertNotIn("short_lived", listing.stdout)

    def test_lines_reach_perf(self):
        for env in (IMAGE, JITDUMP):
            with self.subTest(env):
                data = self.record("chain", env, "dwarf,2048")
                script = self.run_command("perf", "script", "-i", data, "-F", "ip,sym,srcline")
                self.assertIn("chain.src:42", script.stdout)

    def test_after_kill_9_any_name_is_told_apart(self):
        names = {"a", "b", r"new\x0aline", "semi;colon", r"\xff\xfe", "n" * 4000}
        for env in (IMAGE, PERF_MAP, JITDUMP):
            with self.subTest(env):
                leaves = self.generated_leaves(self.record("killed", env, status=-signal.SIGKILL))
                self.assertEqual({name.strip() for name in leaves}, names)

    def test_the_jitdump_names_a_reused_address_by_time_despite_a_later_mprotect(self):
        leaves = self.generated_leaves(self.record("reuse", JITDUMP))
        self.assertEqual(set(leaves), {"first", "second"})
        self.assertGreater(leaves["second"], leaves["first"])

    def test_with_every_sink_on_a_function_is_one_entry_from_its_first_sample(self):
        samples = perf_samples(self, self.record("reuse", DEFAULT))
        leaves = {(leaf.symbol, leaf.file) for sample in samples for leaf in sample.frames[:1]}
        generated = [symbol for symbol, file in leaves if file.startswith(self.places())]
        self.assertCountEqual(generated, ["first", "second"])

    def test_the_perf_map_never_gives_new_code_the_old_name(self):
        self.assertEqual(
            set(self.generated_leaves(self.record("reuse", PERF_MAP))), {"[unknown]", "second"}
        )

    def test_a_childs_own_and_inherited_code_is_named(self):
        for env in (IMAGE, PERF_MAP, JITDUMP):
            with self.subTest(env):
                leaves = self.generated_leaves(self.record("forked", env))
                self.assertEqual(set(leaves), {"inherited", "of_the_child"})

    def test_adopted_and_released_pages_keep_their_names(self):
        leaves = self.generated_leaves(self.record("adopted", PERF_MAP))
        self.assertEqual(set(leaves), {"straddling#1", "adopted", "released"})
