"""Random programs whose call graph is known, in interpreted, compiled, inlined and native frames.

scripts/compat runs this. FIRST_SEED and SEED_COUNT choose the programs, and GRAPH_MILLISECONDS how
long each runs.
"""

import os
from collections import Counter
from subprocess import DEVNULL

from call_graphs import FRAME, Graph
from jdks import JDKS, JvmScenario, version_of
from support.recording import RecordingScenario
from support.scenario import PATIENCE_SECONDS, TEST_BIN

FIRST_SEED = int(os.environ.get("FIRST_SEED", 1))
SEEDS = range(FIRST_SEED, FIRST_SEED + int(os.environ.get("SEED_COUNT", 1)))
MILLISECONDS = int(os.environ.get("GRAPH_MILLISECONDS", 1300))
FAST = ("-F", 10_000)


class CallGraphs(JvmScenario, RecordingScenario):
    def build(self, graph):
        """Returns the command that runs it."""
        (self.scratch / "Graph.java").write_text(graph.source)
        (self.scratch / "commands").write_text("quiet\n" + graph.compile_commands())
        (self.scratch / "directives").write_text(graph.directives())
        self.run_command(self.jdk / "bin/javac", "-J-XX:TieredStopAtLevel=1", "Graph.java")
        flags = ["-XX:+UnlockDiagnosticVMOptions", "-XX:-DisplayVMOutput"]
        flags.append("-XX:CompileCommandFile=commands")
        if version_of(self.jdk) > 8:
            flags.append("-XX:CompilerDirectivesFile=directives")
        natives = TEST_BIN / "libjvm_graph_natives.so"
        return self.java(*flags, "Graph", natives, MILLISECONDS, classes=self.scratch)

    def started(self, command):
        return self.record(*FAST, "--", *self.with_agent_from_start(command), stdin=DEVNULL)

    def attached(self, command):
        jvm = self.start(*command)
        self.assertEqual(jvm.stdout.readline(), "ready\n")
        recorder = self.start_record(*FAST, "-p", jvm.pid)
        self.wait_until_sampling(recorder)
        jvm.communicate("\n", timeout=PATIENCE_SECONDS)
        self.assertEqual(jvm.returncode, 0)
        return self.finish_record(recorder)

    def check(self, graph, report):
        stacks = Counter({stack: n for stack, n in report.stacks.items() if stack[0] == "main"})
        false = Counter({stack: n for stack, n in stacks.items() if graph.false_calls(stack)})
        cut = Counter({stack: n for stack, n in stacks.items() if "[incomplete]" in stack})
        self.assertLess(false.total(), stacks.total() / 10_000, false.most_common(5))
        self.assertLessEqual(cut.total(), stacks.total() / 200, (report.stderr, cut.most_common(5)))

        seen = {match[0] for stack in stacks for match in map(FRAME.match, stack) if match}
        reached = {"Graph.main"}
        for _ in graph.calls:
            reached |= {callee for caller, callee in graph.calls if caller in reached}
        self.assertGreater(len(seen), 0.9 * len(reached), reached - seen)

    def check_each_program(self, record):
        for seed in SEEDS:
            # Over the seeds, each way of recording meets each JDK.
            self.jdk = JDKS[(seed + (record == self.attached)) % len(JDKS)]
            with self.subTest(seed=seed, jdk=self.jdk.name):
                graph = Graph(seed)
                self.check(graph, record(self.build(graph)))

    def test_started(self):
        self.check_each_program(self.started)

    def test_attached(self):
        self.check_each_program(self.attached)
