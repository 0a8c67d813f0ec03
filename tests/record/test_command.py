"""`stubscope record -- COMMAND`: what it samples, how it ends, and what it refuses."""

import fcntl
import os
import platform
import pty
import resource
import shutil
import signal
import termios
from pathlib import Path

from support.recording import RecordingScenario, Report
from support.scenario import NOBODY, STUBSCOPE, TEST_BIN, as_user
from workloads import ENOUGH, JIT_FUNCTION, REUSING_JIT, WORK, assert_named_right, judge

PARANOID = "/proc/sys/kernel/perf_event_paranoid"
# A user's recordings share one allowance of locked memory, so no other test may be this one.
LONE_USER = NOBODY - 9


def processor_ticks(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()
    return int(fields[11]) + int(fields[12])


def has_ended(pid):
    try:
        return ") Z " in Path(f"/proc/{pid}/stat").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return True


class Stacks(RecordingScenario):
    def test_threads_and_short_lived_children_under_the_name_of_the_moment(self):
        script = f"{WORK} thread children renaming; true"
        report = self.record("--", "sh", "-c", script)
        for stack in (
            "^worker;.*spin_in_thread",
            "^sampled_work;.*main;.*spin_in_child",
            "^first name;.*main;.*spin_long",
            "^second:name;.*main;.*spin_short",
        ):
            self.assertGreater(report.weight(stack), ENOUGH, stack)
        self.assertEqual(report.weight("^first name;.*spin_short|^second:name;.*spin_long"), 0)
        self.assertEqual(report.summary.samples, report.weight())
        self.assertNotRegex(report.stderr, "\r|runs on")

    def test_frequency(self):
        report = self.record("-F", 200, "--", WORK, "shares")
        self.assertTrue(40 < report.weight() < 200, report.weight())

    def test_frameless_functions_keep_their_callers_and_a_last_call_its_function(self):
        if platform.machine() != "x86_64":
            self.skipTest("the workload is x86-64 assembly")
        report = self.record("--", WORK, "frameless", "last-call")
        self.assertGreater(report.weight("frameless_leaf"), ENOUGH)
        whole = "main;call_frameless;framed_by_rsp;frameless_middle;frameless_leaf"
        self.assertEqual(report.weight("frameless_leaf"), report.weight(whole))
        self.assertGreater(report.weight("ends_in_a_call;spin_and_exit;spin_short"), ENOUGH)
        self.assertEqual(report.weight("never_called"), 0)

    def test_kernel_frames_lie_on_the_user_stack(self):
        self.need_root("sampling the kernel")
        copy = ("dd", "if=/dev/zero", "of=/dev/null", "count=4000", "bs=1M")
        report = self.record("--mark-kinds", "--", *copy)
        self.assertGreater(report.weight(r"read;.*vfs_read_\[k\]"), report.weight() / 2)

    def test_samples_that_the_kernel_dropped_are_counted(self):
        recorder = self.start_record(
            "-F", 2000, "--", "sh", "-c", f"echo $$; exec {WORK} await forever"
        )
        pid = int(recorder.stdout.readline())
        os.sched_setaffinity(pid, [min(os.sched_getaffinity(0))])
        recorder.send_signal(signal.SIGSTOP)
        self.addCleanup(recorder.send_signal, signal.SIGCONT)
        recorder.stdin.write("\n")
        recorder.stdin.flush()
        self.wait_until(lambda: processor_ticks(pid) > 180, "the ring has overflowed")
        os.kill(pid, signal.SIGTERM)
        self.wait_until(lambda: has_ended(pid), "the command has ended")
        recorder.send_signal(signal.SIGCONT)
        report = self.finish_record(recorder, status=128 + signal.SIGTERM)
        self.assertGreater(report.summary.lost, 0)
        self.assertGreater(report.summary.lost + report.summary.samples, 2500)
        self.assertIn("lower -F", report.stderr)

    def test_waiting_samples_leave_the_last_of_a_disk_to_the_command(self):
        self.need_root("a small file system")
        fill = "fallocate -l $(($(stat -f -c %a $TMPDIR) * $(stat -f -c %S $TMPDIR) - 500000))"
        script = f"""mkdir small; mount -t tmpfs -o size=10m tmpfs small; export TMPDIR=small
            {STUBSCOPE} record -F 5000 -o {self.output} -- \\
                sh -c '{fill} small/own; {WORK} shares; stat -f -c "%a %S" small'"""
        result = self.run_command("unshare", "-m", "sh", "-ec", script)
        report = Report(self.output, result.stdout, result.stderr)
        blocks, block_size = map(int, report.stdout.split())
        self.assertGreater(blocks * block_size, 499999 - block_size)
        self.assertGreater(min(report.summary.samples, report.summary.lost), ENOUGH)
        self.assertIn("the disk is nearly full", report.stderr)


class ReusedAddresses(RecordingScenario):
    def record_jit(self, sinks):
        report = self.record("--", REUSING_JIT, env={"STUBSCOPE_SINKS": sinks})
        self.perf_map = Path(f"/tmp/perf-{int(report.stdout)}.map")
        self.addCleanup(self.perf_map.unlink, missing_ok=True)
        return report

    def test_named_by_time_from_the_journal(self):
        assert_named_right(self, self.record_jit("journal,perfmap"), JIT_FUNCTION)
        self.assertTrue(self.perf_map.exists(), "the program publishes of its own accord")

    def test_named_by_time_from_the_jitdump(self):
        assert_named_right(self, self.record_jit("jitdump"), JIT_FUNCTION)

    def test_a_perf_map_alone_is_ambiguous_and_the_summary_says_so(self):
        report = self.record_jit("perfmap")
        self.assertEqual(judge(report, JIT_FUNCTION)["misnamed"], 0)
        self.assertGreater(report.summary.ambiguous, report.summary.samples / 2)
        self.assertRegex(report.stderr, rf"{report.summary.ambiguous} ambiguous in .*jitdump")

    def test_unpublished_code_is_unnamed_and_the_summary_says_so(self):
        report = self.record_jit("none")
        self.assertGreater(report.summary.unnamed, report.summary.samples / 2)
        self.assertRegex(report.stderr, r"\d+ unnamed: .*turn on the runtime")


class Ending(RecordingScenario):
    def start_spinning(self, script=f"echo $$; exec {WORK} forever", **options):
        recorder = self.start_record("--", "sh", "-c", script, **options)
        pid = int(recorder.stdout.readline())
        self.wait_until(lambda: processor_ticks(pid) >= 10, "the command has run a while")
        return recorder, pid

    def test_exit_status_input_and_output_are_the_commands(self):
        recorder = self.start_record(
            *("--", "sh", "-c", "cat; ulimit -n; exit 7"),
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (99, 999)),
        )
        recorder.stdin.write("typed\n")
        self.assertEqual(self.finish_record(recorder, status=7).stdout, "typed\n99\n")
        self.record("--", "sh", "-c", "kill -USR1 $$", status=128 + signal.SIGUSR1)

    def test_a_command_that_takes_no_samples_gets_a_report_and_a_reason(self):
        report = self.record("-F", 1, "--", "true")
        if report.summary.samples == 0:  # hardware counters fire early whatever the frequency
            self.assertIn("nothing ran for long enough", report.stderr)

    def test_duration_ends_the_command_and_its_children(self):
        script = f"{WORK} forever & echo $!; wait"
        report = self.record("--duration", 0.4, "--", "sh", "-c", script)
        self.assertGreater(report.weight("spin_long"), 0)
        self.wait_until(lambda: has_ended(int(report.stdout)), "the command's child has ended")

    def test_a_child_that_outlives_the_command_is_named_and_left_alone(self):
        report = self.record("--", "sh", "-c", "sleep 100 >/dev/null 2>&1 & echo $!")
        survivor = int(report.stdout)
        self.addCleanup(os.kill, survivor, signal.SIGKILL)
        self.assertIn(f"use -p {survivor},", report.stderr)
        self.assertFalse(has_ended(survivor))

    def test_a_signal_ends_the_command_and_still_gives_a_report(self):
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            recorder, pid = self.start_spinning(
                preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)
            )
            recorder.send_signal(number)
            self.assertGreater(self.finish_record(recorder).weight("spin_long"), ENOUGH)
            self.assertTrue(has_ended(pid))

    def test_a_second_signal_kills_a_command_that_ignores_the_first(self):
        recorder, _ = self.start_spinning(f"trap '' TERM; echo $$; exec {WORK} forever")

        def insist():
            recorder.terminate()
            return recorder.poll() is not None

        self.wait_until(insist, "the recording has ended")
        report = self.finish_record(recorder, status=128 + signal.SIGKILL)
        self.assertIn("was killed", report.stderr)

    def test_a_terminal_shows_progress_and_ctrl_c_ends_it(self):
        keyboard, terminal = pty.openpty()
        self.addCleanup(os.close, keyboard)

        def take_terminal():
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            fcntl.ioctl(2, termios.TIOCSCTTY, 0)

        recorder = self.start_record(
            "--", WORK, "forever", stderr=terminal, start_new_session=True, preexec_fn=take_terminal
        )
        os.close(terminal)
        screen = b""
        while b"samples (Ctrl-C ends it)" not in screen:
            screen += os.read(keyboard, 4096)
        os.write(keyboard, b"\x03")
        while b"ambiguous" not in screen:
            screen += os.read(keyboard, 4096)
        self.assertEqual(recorder.wait(), 0)
        self.assertGreater(Report(self.output, "", screen.decode()).weight("spin_long"), 0)


class Refusals(RecordingScenario):
    def refusal(self, *arguments, status=1, prefix=()):
        result = self.run_command(*prefix, STUBSCOPE, "record", *arguments, status=status)
        self.assertEqual(result.stderr.count("\n"), 1, result.stderr)
        self.assertEqual(os.listdir(self.scratch), ["published"])
        return result.stderr

    def test_nothing_runs_when_the_request_is_wrong(self):
        touch = ("--", "touch", "ran")
        out = ("-o", self.output)
        self.assertIn("No such file", self.refusal("-o", "missing/out.folded", *touch))
        self.assertIn(".html", self.refusal("-o", "out.txt", *touch, status=2))
        self.assertIn("-p PID or", self.refusal(*out, status=2))
        self.assertIn("-p PID or", self.refusal(*out, "-p", os.getpid(), *touch, status=2))
        for option in (("-F", "0"), ("-F", "fast"), ("--duration", "-1"), ("--duration", "nan")):
            self.assertIn(f"'{option[1]}'", self.refusal(*out, *option, *touch, status=2))
        self.assertIn("max_sample_rate", self.refusal(*out, "-F", 10**9, *touch))
        self.assertIn("set TMPDIR", self.refusal(*out, *touch, prefix=("env", "TMPDIR=missing")))

    def test_missing_command(self):
        message = self.refusal("-o", self.output, "--", "no-such-program")
        self.assertIn("cannot run 'no-such-program': No such file", message)

    def test_a_sandbox_that_forbids_sampling_is_named(self):
        sandbox = [TEST_BIN / "without_perf_events"]
        message = self.refusal("-o", self.output, "--", "touch", "ran", prefix=sandbox)
        self.assertRegex(message, "seccomp.*CAP_PERFMON|sysctl kernel.perf_event_paranoid=2")

    def test_perf_event_paranoid_gets_its_remedy(self):
        self.need_root("a mount namespace")
        (self.dir / "paranoid").write_text("3\n")
        script = f'mount --bind {self.dir}/paranoid {PARANOID} && exec "$@"'
        debian = ["unshare", "-m", "sh", "-c", script, "sh", TEST_BIN / "without_perf_events"]
        message = self.refusal("-o", self.output, "--", "touch", "ran", prefix=debian)
        self.assertRegex(message, "is 3.*sudo sysctl kernel.perf_event_paranoid=2")


class Unprivileged(RecordingScenario):
    def test_without_root_and_with_no_locked_memory_to_spare(self):
        self.need_root("becoming a user with no other recording")
        paranoid = int(Path(PARANOID).read_text())
        if paranoid > 2:
            self.skipTest(f"kernel.perf_event_paranoid is {paranoid}")
        self.scratch.chmod(0o777)
        build = self.private_build()
        report = self.record(
            *("-F", 4000, "--", shutil.copy(WORK, build), "thread"),
            program=build / "bin/stubscope",
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_MEMLOCK, (0, 0)),
            **as_user(LONE_USER),
        )
        self.assertGreater(report.weight("^worker;.*spin_in_thread$"), ENOUGH)
        self.assertEqual("time in the kernel is left out" in report.stderr, paranoid == 2)
