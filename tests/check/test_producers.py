"""`stubscope check` on the files of real runtimes."""

import re

from check.verdicts import CheckScenario, findings
from support.scenario import perf_map_of

NAME_WITH_NEWLINE = 'const o = {"two\\nlines"() { return 1; }}; o["two\\nlines"]();'


class Producers(CheckScenario):
    def test_node(self):
        self.need_tools("node")
        flags = ("--perf-basic-prof", "--perf-prof", "--interpreted-frames-native-stack")
        pid = self.run_command("node", *flags, "-e", NAME_WITH_NEWLINE).pid
        lines = perf_map_of(pid).read_bytes().splitlines()
        torn = [n for n, line in enumerate(lines, 1) if not re.match(rb"(0x)?\w+ [0-9a-f]+ ", line)]
        self.assertTrue(torn)
        verdict = self.check(perf_map_of(pid))
        self.assertEqual(verdict["entries"], len(lines) - len(torn))
        self.assertEqual([n for rule, n in findings(verdict) if rule == "malformed-line"], torn)

        dump = self.check(self.scratch / f"jit-{pid}.dump")
        self.assertGreater(dump["entries"], 1000)
        rules = {rule for rule, _ in findings(dump)}
        self.assertIn("load-name", rules)
        self.assertFalse(rules & {"truncated", "bad-header", "dump-name", "clock", "padded-load"})

    def test_hotspot(self):
        self.need_tools("java")
        flags = ("-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit", "-XX:-UsePerfData")
        path = perf_map_of(self.run_command("java", *flags, "-version").pid)
        count = len(path.read_bytes().splitlines())
        verdict = self.check(path)
        self.assertEqual((verdict["entries"], verdict["overlaps"]), (count, 0))
        self.assertEqual([found["rule"] for found in verdict["problems"]], ["hex-prefix"] * count)
