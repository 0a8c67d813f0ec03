"""Text that a program has copied into anonymous memory, as for huge pages."""

from support.recording import RecordingScenario
from support.scenario import TEST_BIN

REMAPPING = TEST_BIN / "remapping"
MODULE = TEST_BIN / "libremapped_module.so"
PERF = ("perf", "record", "-q", "-N", "--no-bpf-event", "-e", "cpu-clock:u", "-o", "perf.data")
PARSE = "const t = JSON.stringify(Array.from({length: 2e4}, (_, id) => ({id})));"
PARSE += "for (let i = 0; i < 100; i++) JSON.parse(t);"


class RemappedText(RecordingScenario):
    def assert_named(self, report, what):
        if what == "unloaded":
            self.assertEqual(report.weight("spin_in_copy"), 0)
            self.assertGreater(report.leaves()["[unknown]"], report.weight() / 2)
        else:
            function = "rand48" if what == "library" else "spin_in_copy"
            self.assertGreater(report.weight(function), report.weight() / 3, report.stacks)
            self.assertLess(report.leaves()["[unknown]"], report.weight() / 50, report.stderr)

    def waiting(self, what):
        process = self.start(REMAPPING, what, MODULE, "await")
        self.assertEqual(process.stdout.readline(), "ready\n")
        return process

    def test_in_a_command(self):
        for what in ("program", "part", "child", "library", "module", "unloaded"):
            with self.subTest(what):
                self.assert_named(self.record("--", REMAPPING, what, MODULE), what)

    def test_in_a_running_process(self):
        for what in ("program", "part", "library", "module", "unloaded"):
            with self.subTest(what):
                process = self.waiting(what)
                recorder = self.start_record("-p", process.pid)
                self.wait_until_sampling(recorder)
                process.communicate()
                self.assert_named(self.finish_record(recorder), what)

    def test_in_perf_data(self):
        self.need_tools("perf")
        for what in ("program", "part", "child", "library", "unloaded"):
            with self.subTest(what):
                self.run_command(*PERF, "--", REMAPPING, what, MODULE)
                self.assert_named(self.flame("perf.data"), what)

    def test_in_perf_data_of_a_running_process(self):
        self.need_tools("perf")
        process = self.waiting("part")
        release = f"echo >/proc/{process.pid}/fd/0; tail --pid={process.pid} -s0.05 -f /dev/null"
        perf = self.start(*PERF, "-p", process.pid, "--", "sh", "-c", release)
        process.wait()
        perf.communicate()
        self.assert_named(self.flame("perf.data"), "part")

    def test_node_with_large_pages(self):
        self.need_tools("node")
        report = self.record("--", "node", "--use-largepages=on", "-e", PARSE)
        self.assertLess(report.leaves()["[unknown]"], report.weight() / 50, report.stderr)
