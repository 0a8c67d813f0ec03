"""`stubscope record -- COMMAND`: what it samples, and what it refuses."""

import os
import platform
import re
import resource
import shutil
import signal
import struct
from pathlib import Path

from support.recording import RecordingScenario
from support.scenario import NOBODY, STUBSCOPE, TEST_BIN, as_user
from processes import has_ended, processor_ticks
from workloads import ENOUGH, JIT_FUNCTION, REUSING_JIT, WORK, assert_named_right, judge

ONLINE = "/sys/devices/system/cpu/online"
PARANOID = "/proc/sys/kernel/perf_event_paranoid"
# A user's recordings share one allowance of locked memory, so no other test may be this one.
LONE_USER = NOBODY - 9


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
        self.assertRegex(report.stderr, r"\d+ unnamed in \S+ \(pid \d+\): .*turn on the runtime")
        self.assertNotIn("stubscope record", report.stderr)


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
        self.assertIn(".html", self.refusal("-o", "out.png", *touch, status=2))
        self.assertIn("--all or -- COMMAND", self.refusal(*out, status=2))
        self.assertIn("--all or -- COMMAND", self.refusal(*out, "-p", os.getpid(), *touch, status=2))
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


class Processors(RecordingScenario):
    def test_one_that_comes_online_is_named(self):
        self.need_root("a mount namespace")
        real = Path(ONLINE).read_text().strip()
        (self.dir / "online").write_text(real)
        script = f'mount --bind {self.dir}/online {ONLINE} && exec "$@"'
        record = ("unshare", "-m", "sh", "-c", script, "sh", STUBSCOPE, "record", "-o", self.output)
        self.assertNotIn("online", self.run_command(*record, "--", "true").stderr)
        result = self.run_command(*record, "--", "sh", "-c", f"echo ,4095 >>{self.dir}/online")
        self.assertRegex(result.stderr, "processor 4095 came online .* not sampled")


class Unprivileged(RecordingScenario):
    def setUp(self):
        super().setUp()
        self.need_root("becoming a user with no other recording")
        self.paranoid = int(Path(PARANOID).read_text())
        if self.paranoid > 2:
            self.skipTest(f"kernel.perf_event_paranoid is {self.paranoid}")
        self.scratch.chmod(0o777)
        self.build = self.private_build()

    def test_programs_that_gain_privileges_are_named_as_unsampled(self):
        if os.statvfs(self.scratch).f_flag & os.ST_NOSUID:
            self.skipTest(f"{self.scratch} is mounted nosuid")
        for name, mode in (("uid", 0o4755), ("gid", 0o2755), ("caps", 0o755), ("plain", 0o755)):
            program = shutil.copy(shutil.which("true"), self.scratch / name)
            os.chown(program, NOBODY, NOBODY)
            os.chmod(program, mode)
        # Revision 2, with CAP_WAKE_ALARM permitted.
        capability = struct.pack("<5I", 0x02000000, 0, 0, 1 << 3, 0)
        os.setxattr(self.scratch / "caps", "security.capability", capability)
        for command, unsampled in (
            (["./uid"], {"uid"}),
            (["sh", "-c", "./uid; ./plain; ./gid; ./caps; true"], {"uid", "gid", "caps"}),
        ):
            program = self.build / "bin/stubscope"
            said = self.record("--", *command, program=program, **as_user(LONE_USER)).stderr
            named = re.findall(r"(\w+) and its children were not sampled.*set-user-id", said)
            self.assertEqual(set(named), unsampled, said)
            self.assertNotIn("nothing ran", said)

    def test_without_root_and_with_no_locked_memory_to_spare(self):
        report = self.record(
            *("-F", 4000, "--", shutil.copy(WORK, self.build), "thread"),
            program=self.build / "bin/stubscope",
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_MEMLOCK, (0, 0)),
            **as_user(LONE_USER),
        )
        self.assertGreater(report.weight("^worker;.*spin_in_thread$"), ENOUGH)
        self.assertEqual("time in the kernel is left out" in report.stderr, self.paranoid == 2)
