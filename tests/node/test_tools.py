"""perf reads what node's agent writes. For scripts/compat, with the system's node."""

import re

import test_names
from nodes import AGENT, ENOUGH, HOT, PROGRAMS, assert_three_to_one, frame
from support.tools import perf_record, perf_samples


class Tools(test_names.NodeScenario):
    def test_plain_perf_reads_its_map(self):
        data = perf_record(self, "node", "--require", AGENT, "-e", HOT)
        leaves = [sample.frames[0].symbol for sample in perf_samples(self, data) if sample.frames]
        self.assertGreater(sum(bool(re.search(frame("hot"), leaf)) for leaf in leaves), ENOUGH)

    def test_flame_names_inlined_functions_in_perfs_copied_stacks(self):
        command = ("node", "-r", AGENT, "--allow-natives-syntax", PROGRAMS / "inlined.js")
        data = perf_record(self, *command, options=("-F", 1999, "--call-graph", "dwarf"))
        assert_three_to_one(self, self.flame(data))
