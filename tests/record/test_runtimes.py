"""`stubscope record` makes real runtimes publish, keeps the user's settings, and tidies up."""

import contextlib
import os
import re
import signal
from collections import Counter
from pathlib import Path

from support.recording import RecordingScenario
from support.scenario import IS_ROOT, NOBODY, as_user, perf_map_of
from workloads import CHURN, ENOUGH, NODE_FUNCTION, assert_named_right

HOT_SCRIPT = """
function hot() { let sum = 0; for (let i = 0; i < 1e5; i++) sum = (sum * 31 + i) | 0; return sum; }
for (const start = process.cpuUsage(); process.cpuUsage(start).user < 150000; ) hot();
console.log(process.pid);
"""


class RuntimeScenario(RecordingScenario):
    def files_of(self, pid):
        """What runtimes left, in the working folder and in /tmp."""
        in_tmp = [Path(f"/tmp/jit-{pid}.dump"), perf_map_of(pid)]
        for path in in_tmp:
            self.addCleanup(path.unlink, missing_ok=True)
        paths = [*self.scratch.rglob(f"*-{pid}[-.]*"), *filter(Path.exists, in_tmp)]
        return sorted(path.name.split("-")[0] for path in paths)


class Environment(RuntimeScenario):
    def environment(self, *options, **variables):
        report = self.record(*options, "--", "env", "-0", env=variables)
        return dict(entry.split("=", 1) for entry in report.stdout.split("\0") if entry)

    def test_publishing_is_added_to_what_the_user_set(self):
        seen = self.environment(NODE_OPTIONS="--max-old-space-size=99")
        self.assertEqual(seen["NODE_OPTIONS"], "--max-old-space-size=99")
        self.assertRegex(seen["LD_PRELOAD"], "^/[^:]*/stubscope-v8-[^:/]*$")
        self.assertEqual(int(seen["DOTNET_PerfMapEnabled"]), 1)

    def test_the_users_own_choice_of_publishing_stands(self):
        chosen = dict(ERL_FLAGS="+JPperf map", PYTHONPERFSUPPORT="0", DOTNET_PerfMapEnabled="3")
        seen = self.environment(**chosen)
        self.assertEqual({name: seen[name] for name in chosen}, chosen)

    def test_no_publish_changes_nothing(self):
        self.assertEqual(self.environment("--no-publish"), self.env)


class Node(RuntimeScenario):
    def setUp(self):
        super().setUp()
        self.need_tools("node")

    def test_function_churn_is_named_right(self):
        report = self.record("--", *CHURN, 300, 400000, env={"NODE_OPTIONS": "--perf-basic-prof"})
        assert_named_right(self, report, NODE_FUNCTION)
        pid = int(report.stdout)
        self.assertEqual(self.files_of(pid), ["isolate", "perf"], "the user asked for these")
        lines = perf_map_of(pid).read_text(errors="replace").splitlines()
        addresses = Counter(line.split()[0] for line in lines if "churn_" in line)
        self.assertGreater(max(addresses.values()), 1, "V8 did reuse addresses")

    def test_names_outlive_a_signal(self):
        recorder = self.start_record("--", *CHURN, 150, 400000, "forever")
        pid = int(recorder.stdout.readline())
        recorder.send_signal(signal.SIGTERM)
        report = self.finish_record(recorder)
        assert_named_right(self, report, NODE_FUNCTION)
        self.assertNotIn("ends inside", report.stderr)
        self.assertEqual(self.files_of(pid), [])

    def test_a_child_in_another_folder_leaves_only_what_its_script_asked_for(self):
        (self.scratch / "sub").mkdir()
        (self.scratch / "hot.js").write_text(HOT_SCRIPT)
        (self.scratch / "run.sh").write_text("cd sub; node ../hot.js; node --perf-prof ../hot.js")
        report = self.record("--", "sh", "run.sh")
        self.assertGreater(report.weight(";hot "), ENOUGH)
        plain, asking = map(int, report.stdout.split())
        self.assertEqual((self.files_of(plain), self.files_of(asking)), ([], ["isolate", "jit"]))

    def make_closed_folder(self):
        """Returns the options for a record that cannot write to the folder `closed`."""
        if IS_ROOT and int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2:
            self.skipTest("kernel.perf_event_paranoid lets only root sample")
        self.scratch.chmod(0o777)
        self.dir.chmod(0o777)
        (self.scratch / "closed").mkdir(mode=0o555)
        return {
            "program": self.private_build() / "bin/stubscope",
            **(as_user(NOBODY) if IS_ROOT else {}),
        }

    def test_a_folder_that_it_cannot_write_to_costs_neither_names_nor_its_output(self):
        options = self.make_closed_folder()
        report = self.record("--", "node", "-e", HOT_SCRIPT, cwd=self.scratch / "closed", **options)
        self.assertGreater(report.weight(";hot "), ENOUGH)
        self.assertEqual(self.files_of(int(report.stdout)), [])

    def test_a_child_that_moves_to_such_a_folder(self):
        options = self.make_closed_folder()
        report = self.record("--", "sh", "-c", 'cd closed; node -e "$0"', HOT_SCRIPT, **options)
        self.assertGreater(report.weight(";hot "), ENOUGH)
        self.assertEqual(self.files_of(int(report.stdout)), [])

    def test_stacks_past_the_kernels_limit_are_whole(self):
        deep = f"function deep(n) {{ if (n) deep(n - 1); else {{ {HOT_SCRIPT} }} }} deep(300)"
        report = self.record("--", "node", "-e", deep)
        self.assertGreater(report.weight(r";node::Start.*(;[^;]*deep [^;]*){301};.*hot "), ENOUGH)

    def test_a_running_node_that_does_not_publish_gets_advice(self):
        node = self.start("node", "-e", "console.log(1); setInterval(() => {}, 1000)")
        node.stdout.readline()
        with contextlib.suppress(PermissionError):  # then another user has left one
            perf_map_of(node.pid).write_text("1000 10 of an earlier process with this pid\n")
            os.utime(perf_map_of(node.pid), (1, 1))
        report = self.record("-p", node.pid, "--duration", 0.1)
        self.assertIn('start it with --require "$(stubscope agent node)"', report.stderr)
