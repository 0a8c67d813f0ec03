"""Go's pprof and flame read each other's files, and agree on each function. For scripts/compat."""

import re
from collections import Counter

from support.reports import parse_folded, work_with_lines
from support.scenario import SOURCE, Scenario


class Go(Scenario):
    def setUp(self):
        super().setUp()
        self.need_tools("go")
        self.env.update(GOTOOLCHAIN="local", CGO_ENABLED="0")

    def pprof(self, *arguments):
        return self.run_command("go", "tool", "pprof", "-symbolize=none", *arguments).stdout

    def assert_agreement(self, file, sample_type, unit, *options):
        """On self and total weights."""
        top = self.pprof("-top", "-nodefraction=0", f"-sample_index={sample_type}", f"-unit={unit}", file)
        rows = re.findall(r"(?m)^ *(\d+)\w* +\S+% +\S+% +(\d+)\w* +\S+% +(.*?)(?: \(\S*inline\))?$", top)
        self.assertGreater(len(rows), 2)
        own, total = Counter(), Counter()
        for stack, weight in parse_folded(self.stubscope("flame", file, "-o", "-", *options).stdout).items():
            own[stack[-1]] += weight
            total.update(dict.fromkeys(stack, weight))
        self.assertEqual(
            {name: (own[name], total[name]) for name in total},
            {name: (int(flat), int(cumulative)) for flat, cumulative, name in rows},
        )

    def test_gos_own_profiles(self):
        self.run_command("go", "run", SOURCE / "tests/report/profiled.go")
        self.assert_agreement("cpu.pb.gz", "cpu", "ns")
        self.assert_agreement("cpu.pb.gz", "samples", "", "--event", "samples")
        self.assert_agreement("heap.pb.gz", "inuse_space", "B")
        self.assert_agreement("heap.pb.gz", "alloc_objects", "", "--event", "alloc_objects")

    def test_a_recording_and_what_pprof_makes_of_it(self):
        self.need_sampling()
        self.stubscope("record", "-o", "ours.pb.gz", "--", *work_with_lines(self))
        self.assert_agreement("ours.pb.gz", "samples", "")
        self.assertRegex(self.pprof("-top", "-lines", "ours.pb.gz"), r"sampled_work\.c:\d+")
        self.assertIn("thread:", self.pprof("-tags", "ours.pb.gz"))
        self.pprof("-proto", "-output=again.pb.gz", "ours.pb.gz")
        self.assert_agreement("again.pb.gz", "cpu", "ns")
