"""node's agent names each kind of code, under `record` and alone."""

import re

from nodes import AGENT, ENOUGH, HOT, PROGRAMS, Journal, assert_three_to_one, frame
from support.recording import RecordingScenario
from support.scenario import TEST_BIN, perf_map_of


class NodeScenario(RecordingScenario):
    def setUp(self):
        super().setUp()
        self.need_tools("node")


class UnderRecord(NodeScenario):
    def test_inlined_functions_have_their_true_shares(self):
        command = ("node", "--allow-natives-syntax", PROGRAMS / "inlined.js")
        report = self.record("-F", 1999, "--", *command)
        assert_three_to_one(self, report)

    def test_regular_expressions_webassembly_workers_and_children(self):
        report = self.record("--", "node", PROGRAMS / "kinds.js")
        for pattern in (r"RegExp[^;]*\(a\|b\)\*c", "countDown", frame("inWorker"), frame("inChild")):
            self.assertGreater(report.weight(pattern), ENOUGH, f"{pattern}\n{report.stderr}")
        self.assertLessEqual(report.weight(r"\[unknown\]|\[incomplete\]"), report.weight() / 50)
        self.assertLessEqual(report.weight(r"\[incomplete\];RegExp"), 1)
        self.assertEqual(list(self.dir.iterdir()), [])

    def test_interpreted_frames_are_named_as_their_compiled_code_is(self):
        script = self.scratch / "día 😀.js"
        script.write_text(f"const holder = {{ get 'a b'() {{ {HOT} }} }}; holder['a b']")
        report = self.record("--", "node", "--jitless", script)
        name = re.escape(script.name)
        self.assertGreater(report.weight(rf";get a b {name}:1;hot {name}:2;"), ENOUGH)

    def test_a_frame_that_the_end_of_the_copy_cuts_is_not_unnamed(self):
        script = f"(function down(n) {{ if (n) return 1 + down(n - 1); {HOT} }})(2000)"
        report = self.record("--", "node", "--jitless", "-e", script)
        self.assertGreater(report.weight(frame("hot")), ENOUGH)
        self.assertEqual(report.weight(r"\[incomplete\];\[unknown\]"), 0, report.stderr)


class Alone(NodeScenario):
    def test_a_running_node_is_named_and_its_files_are_not_in_its_folder(self):
        self.assertEqual(self.stubscope("agent", "node").stdout, f"{AGENT.resolve()}\n")
        work = self.scratch / "work"
        work.mkdir()
        script = f"{HOT}; console.log('hot'); for (;;) hot()"
        node = self.start("node", "--require", AGENT, "-e", script, cwd=work)
        node.stdout.readline()
        report = self.record_running(node.pid, 0.3)
        self.assertGreater(report.weight(frame("hot")), report.weight() * 0.8, report.stderr)
        self.assertRegex(perf_map_of(node.pid).read_text(), frame("hot"))
        self.assertIn("Builtin:ArrayPrototypePush\n", perf_map_of(node.pid).read_text())
        self.assertTrue((self.dir / f"jit-{node.pid}.dump").exists())
        self.assertEqual(list(work.iterdir()), [])

    def test_lines(self):
        script = self.scratch / "día 😀.js"
        program = (PROGRAMS / "inlined.js").read_text()
        script.write_text(program[: program.index('require("./spin')])
        self.run_command("node", "-r", AGENT, "--allow-natives-syntax", script)
        journal = Journal(self.dir)

        def of(table, pattern):
            [found] = [value for name, value in table.items() if re.search(pattern, name)]
            return found

        lines = of(journal.lines, r"\*'?outer ")
        self.assertEqual({file for file, line in lines}, {str(script)})
        self.assertLessEqual({5, 10}, {line for file, line in lines})
        self.assertLessEqual({line for file, line in lines}, set(range(3, 19)))
        inlines = of(journal.inlines, r"\*'?outer ")
        calls = {(depth, re.search(r"\*(\w+)|$", name)[1], line) for depth, name, line in inlines}
        self.assertLessEqual({(1, "middle", 14), (2, "three", 0), (1, "one", 0)}, calls)
        self.assertIn((0, None, 17), calls)
        self.assertEqual({line for file, line in of(journal.lines, "~three ")}, {4, 5, 6})

    def test_it_leaves_v8s_own_files_to_v8(self):
        command = ("node", "-r", AGENT, "--perf_basic_prof", "--perf-prof", "-p", "1")
        by_default = self.run_command(*command)
        self.assertEqual(by_default.stderr, "")
        self.assertEqual([path.suffix for path in self.dir.iterdir()], [".journal"])
        without_sinks = self.run_command(*command, env={"STUBSCOPE_SINKS": "none"})
        maps = (perf_map_of(run.pid).read_bytes() for run in (by_default, without_sinks))
        self.assertEqual(*(map.count(b" Builtin:ArrayPrototypePush\n") for map in maps))

    def test_on_an_unknown_v8_it_does_nothing_and_says_so(self):
        result = self.run_command(TEST_BIN / "other_v8", AGENT)
        self.assertEqual(result.stdout, "")
        self.assertIn("does not know this V8 (99.1.2), so it does nothing", result.stderr)
        self.assertEqual(list(self.dir.iterdir()), [])
