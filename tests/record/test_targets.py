"""`stubscope record` with --cgroup, --unit and several -p. tests/vm has --all."""

import os
import signal
from pathlib import Path

from support import cgroups
from support.recording import RecordingScenario, open_files
from support.scenario import NOBODY, STUBSCOPE, as_user
from workloads import ENOUGH, JIT_FUNCTION, REUSING_JIT, WORK, assert_named_right


class Targets(RecordingScenario):
    def start_ready(self, *command, **options):
        target = self.start(*command, **options)
        self.assertTrue(target.stdout.readline())
        return target

    def start_sampling(self, *arguments):
        recorder = self.start_record(*arguments)
        self.wait_until_sampling(recorder)
        return recorder

    def end(self, recorder):
        recorder.send_signal(signal.SIGINT)
        return self.finish_record(recorder)


class Processes(Targets):
    def test_each_is_sampled_once_until_the_last_exits(self):
        first = self.start_ready(WORK, "ready", "await", "thread")
        second = self.start_ready(WORK, "ready", "await", "shares")
        recorder = self.start_sampling("-p", first.pid, "-p", second.pid, "-p", first.pid)
        self.wait_until(lambda: self.open_events(recorder) == 3 * os.cpu_count(), "both are sampled")
        first.communicate()
        second.communicate()
        report = self.finish_record(recorder)
        self.assertGreater(report.weight("spin_in_thread"), ENOUGH)
        self.assertGreater(report.weight("spin_long"), ENOUGH)

    def test_wrong_usage(self):
        for arguments, message in (
            (["--unit", "a", "--unit", "b"], "only -p may be repeated"),
            (["--unit", "a", "-p", os.getpid()], "record takes one of"),
            (["--unit", "a", "--", "true"], "record needs one of"),
            (["--unit", "a", "--wall"], "--wall needs -p or a command"),
            (["--unit", ""], "the value of --unit is empty"),
        ):
            self.assertIn(message, self.stubscope("record", *arguments, status=2).stderr)


class Cgroups(Targets):
    def setUp(self):
        super().setUp()
        self.slice = self.new_slice()

    def test_whatever_runs_there_and_nothing_else(self):
        below = self.slice / "below"
        old = self.start_ready(WORK, "family", **cgroups.inside(self.slice))
        moved_in = self.start_ready(WORK, "ready", "await", "thread", "ready", "await")
        moved_out = self.start_ready(WORK, "ready", "await", "renaming", **cgroups.inside(below))
        recorder = self.start_sampling("--cgroup", self.slice.name)
        cgroups.move(moved_in.pid, below)
        cgroups.move(moved_out.pid, self.new_slice())
        print(file=moved_in.stdin, flush=True)
        moved_in.stdout.readline()
        moved_out.communicate()
        old.communicate()
        self.run_command(WORK, "children", **cgroups.inside(below))
        report = self.end(recorder)
        for stack in (
            "^old thread;.*spin_in_thread",
            "^old child;.*main;.*spin_in_child",
            "^worker;.*spin_in_thread",
            "^sampled_work;.*main;.*spin_in_child",
        ):
            self.assertGreater(report.weight(stack), ENOUGH / 2, stack)
        self.assertEqual(report.weight("^first name|^second:name"), 0)

    def test_a_container_is_named_and_labelled_and_leaves_nothing_open(self):
        folder = self.scratch / "windows"
        recorder = self.start(STUBSCOPE, "record", "--cgroup", self.slice, "-F", 999, "--every", 0.1, "-o", folder)
        self.wait_until_sampling(recorder)
        script = 'exec 3<"$0" && mount -t tmpfs none /tmp && exec /proc/self/fd/3 await'
        container = self.start_ready(
            *("unshare", "--pid", "--mount-proc", "--kill-child", "sh", "-c", script, REUSING_JIT),
            env={"STUBSCOPE_DIR": "/tmp", "STUBSCOPE_SINKS": "jitdump"},
            **cgroups.inside(self.slice / f"docker-{'c0ffee42' * 8}.scope"),
        )
        holds_dump = lambda: any("jit-1.dump" in path for path in open_files(recorder.pid))
        self.wait_until(holds_dump, "it has found the jitdump")
        container.communicate()
        self.run_command(WORK, "thread", **cgroups.inside(self.slice / "work.service"))
        self.wait_until(lambda: not holds_dump(), "it has closed the jitdump")
        recorder.send_signal(signal.SIGINT)
        self.assertEqual(recorder.wait(), 0)

        in_container = self.flame(folder, "--container", "c0ffee42c0ff")
        assert_named_right(self, in_container, JIT_FUNCTION)
        self.assertEqual(in_container.weight("^worker;"), 0)
        in_unit = self.flame(folder, "--unit", "work.service", "--process", "sampled_work")
        self.assertGreater(in_unit.weight("^worker;"), ENOUGH / 2)
        self.assertEqual(in_unit.weight("^turn_"), 0)

    def test_a_unit_that_starts_later_and_restarts(self):
        name = f"test-{self.scratch.name}"
        unit = self.slice / f"{name}.service"
        recorder = self.start_record("--unit", name)
        idle = os.cpu_count()
        for step in ("thread", "shares"):
            self.wait_until(lambda: self.open_events(recorder) == idle, "it waits for the unit")
            service = self.start_ready(WORK, "ready", "await", step, **cgroups.inside(unit))
            self.wait_until_sampling(recorder)
            service.communicate()
            cgroups.remove(unit)
        report = self.end(recorder)
        self.assertGreater(report.weight("^worker;.*spin_in_thread"), ENOUGH / 2)
        self.assertGreater(report.weight("main;.*spin_long"), ENOUGH)

    def test_a_unit_that_never_runs(self):
        report = self.record("--unit", self.scratch.name, "--duration", 0.01)
        self.assertIn(f"{self.scratch.name}.service did not run", report.stderr)

    def test_refusals(self):
        missing = self.stubscope("record", "--cgroup", self.slice / "missing", status=1)
        self.assertIn("missing is no cgroup of processes", missing.stderr)
        if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) in (1, 2):
            program = self.private_build() / "bin/stubscope"
            command = (program, "record", "-o", "-", "--cgroup", self.slice)
            refused = self.run_command(*command, status=1, **as_user(NOBODY))
            self.assertIn("may not sample a cgroup", refused.stderr)
