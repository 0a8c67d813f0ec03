"""JVMs that a command starts, and to which record attaches."""

import os
import re
import shlex
import shutil
import signal
import struct
from pathlib import Path

from jdks import CLASSES, JvmScenario, Puppet, on_every_jdk, on_one_jdk, version_of
from support.recording import RecordingScenario
from support.scenario import NOBODY, TEST_BIN

RATIO = ("Ratio", 4000, "wait")
IN_ATTACH = f"-agentpath:{TEST_BIN}/libjvm_in_attach.so"
BEFORE_THE_AGENT = r"Ratio\..*: (generated code has no unwind rules|a JVM did not describe)"
LOAD, FUNCTION = 1, 9


class Scripted(JvmScenario, RecordingScenario):
    def script(self, *arguments, **options):
        return shlex.join(map(str, self.java(*arguments, **options)))

    def finish_record(self, recorder, status=0):
        self.wait_until_attached(recorder, "Ratio")
        return super().finish_record(recorder, status)

    def assert_named(self, report):
        self.assertGreater(report.weight(r"JavaMain.*Ratio\.main;Ratio\.three"), 0, report.stderr)
        self.assertNotIn("went unnamed", report.stderr)
        self.assertEqual(list(self.dir.iterdir()), [])

    @on_every_jdk
    def test_three_to_one_from_the_first_sample(self):
        report = self.record("-F", 3989, "--", "sh", "-c", self.script(*RATIO) + "; true")
        self.assert_named(report)
        # It takes 7 ms, all of which a full buffer may lose.
        self.assertGreater(report.weight(r"JavaMain.*Ratio\.main.*;Ratio\.first") + report.summary.lost, 0)
        three, one = report.weight(r"Ratio\.three"), report.weight(r"Ratio\.one")
        self.assertAlmostEqual(three / (three + one), 0.75, delta=0.08)
        stripped = re.findall(r"(\d+) unnamed in .*: the file has no symbol", report.stderr)
        unnamed = report.summary.unnamed - sum(map(int, stripped))
        self.assertLess(unnamed, report.summary.samples / 100, report.stderr)
        self.assertEqual(report.weight(r"incomplete.*Ratio\."), 0, report.stderr)
        self.assertLessEqual(report.stderr.count("has been loaded dynamically"), 1)

    @on_one_jdk
    def test_more_samples_wait_for_a_slow_attach_than_whole_copies_would_fit(self):
        script = self.script(f"{IN_ATTACH}=delay", *RATIO) + "; true"
        report = self.record("-F", 3989, "--", "sh", "-c", script)
        self.assert_named(report)
        self.assertNotRegex(report.stderr, BEFORE_THE_AGENT)

    @on_one_jdk
    def test_samples_wait_for_an_attach_that_begins_late(self):
        java = self.script("Ratio", 1000, "wait")
        stall = f"kill -STOP $PPID; (sleep 2; kill -CONT $PPID) & {java}; true"
        report = self.record("-F", 199, "--", "sh", "-c", stall)
        self.assertGreater(report.weight(r"JavaMain.*Ratio\.main;"), 0, report.stderr)
        self.assertNotRegex(report.stderr, BEFORE_THE_AGENT)

    @on_every_jdk
    def test_a_jvm_that_ends_during_the_attach(self):
        remedies = {(): "start it with -agentpath"}
        if version_of(self.jdk) == 25:  # an archive at its end rules out -agentpath
            remedies[("-XX:-AutoCreateSharedArchive",)] = "record a longer run"
        for flags, remedy in remedies.items():
            script = self.script(f"{IN_ATTACH}=end", *flags, *RATIO) + "; true"
            report = self.record("-F", 99, "--", "sh", "-c", script)
            self.assertIn(f"ended before the agent was in place; {remedy}", report.stderr)
            self.assertEqual(list(self.dir.iterdir()), [])

    @on_one_jdk
    def test_a_jvm_that_outlives_the_command_is_detached(self):
        has_files = f'until [ -n "$(ls {self.dir})" ]; do sleep 0.01; done'
        jvm = self.script("Ratio", 2**31 - 1)
        script = f"{jvm} >/dev/null 2>&1 & echo $!; {has_files}"
        pid = int(self.record("--", "sh", "-c", script).stdout)
        self.addCleanup(os.kill, pid, signal.SIGTERM)
        self.assertEqual(list(self.dir.iterdir()), [])
        self.assertNotIn(str(self.dir), Path(f"/proc/{pid}/maps").read_text())

    @on_one_jdk
    def test_a_jvm_that_is_born_under_a_running_process(self):
        shell = self.start("sh", "-c", f"read go; {self.script(*RATIO)}; true")
        recorder = self.start_record("-p", shell.pid)
        self.wait_until_sampling(recorder)
        print(file=shell.stdin, flush=True)
        self.wait_until_attached(recorder, "Ratio")
        shell.communicate()
        self.assert_named(self.finish_record(recorder))

    @on_one_jdk
    def test_another_users_jvm_though_our_folder_is_private(self):
        self.need_root("becoming another user")
        self.need_tools("setpriv")
        build = self.private_build()
        build.chmod(0o700)
        self.dir.chmod(0o1777)
        become = ("setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups")
        java = self.java(*RATIO, classes=shutil.copytree(CLASSES, self.scratch / "classes"))
        self.assert_named(self.record("--", *become, *java, program=build / "bin/stubscope"))


class History(JvmScenario, RecordingScenario):
    def dated_back(self, jvm):
        """Whether a recording's attach dates code, and methods, to before the agent came."""
        recorder = self.start_record("-p", jvm.pid)
        self.wait_until_sampling(recorder)
        (journal,) = (path.read_bytes() for path in self.dir.glob("*.journal"))
        self.stop(recorder)
        (offset,), (opened,) = struct.unpack_from("I", journal, 12), struct.unpack_from("Q", journal, 56)
        (end,), early = struct.unpack_from("Q", journal, 176), set()
        while offset + 24 <= (end or len(journal)):
            size, kind, _, time = struct.unpack_from("IIQQ", journal, offset)
            early |= {kind} if time < opened else set()
            offset += size
        return LOAD in early, FUNCTION in early

    @on_every_jdk
    def test_a_collection_ends_it(self):
        collectors = ["Serial", "Parallel", "G1"] + ["Z"] * (version_of(self.jdk) >= 17)
        for collector in collectors:
            with self.subTest(collector):
                jvm = Puppet(self, f"-XX:+Use{collector}GC", "-Xms512m")
                self.assertEqual(self.dated_back(jvm), (True, True))
                jvm.do("collect")
                self.assertEqual(self.dated_back(jvm), (False, False))

    @on_every_jdk
    def test_the_sweeper_ends_it_for_code(self):
        if version_of(self.jdk) >= 20:
            self.skipTest("the sweeper is gone")
        no_collection = ("-XX:+UseSerialGC", "-Xmn256m", "-XX:MetaspaceSize=256m")
        sweeping = {
            8: "-XX:ReservedCodeCacheSize=8m -XX:NmethodSweepFraction=1 -XX:CompileThreshold=10 "
            "-XX:-TieredCompilation -XX:BiasedLockingStartupDelay=0",
            11: "-XX:StartAggressiveSweepingAt=100",
        }.get(version_of(self.jdk), "-XX:SweeperThreshold=0.0001").split()
        jvm = Puppet(self, *no_collection, *sweeping, "-Xbatch")
        for work in ("indirect", "inline", "checksum"):  # each replaces code, which wakes the sweeper
            jvm.do(work, 50_000)
            jvm.wait_until_idle()
        self.assertEqual(self.dated_back(jvm), (False, True))

    @on_every_jdk
    def test_nothing_is_dated_back_over_reused_addresses(self):
        """The recorder is stopped until classes have been unloaded and their memory used again."""
        java = self.java("-XX:ReservedCodeCacheSize=4m", "-Xmx32m", "Churn", 80_000)
        script = f"echo $$; read go; exec {shlex.join(map(str, java))}"
        recorder = self.start_record("-F", 199, "--", "sh", "-c", script)
        tasks = Path(f"/proc/{int(recorder.stdout.readline())}/task")

        def classes_run():
            try:
                names = "".join(comm.read_text() for comm in tasks.glob("*/comm"))
            except OSError:
                return 0
            return max(map(int, re.findall(r"Hot(\d+)", names)), default=10_000) - 10_000

        recorder.send_signal(signal.SIGSTOP)
        self.addCleanup(recorder.send_signal, signal.SIGCONT)
        print(file=recorder.stdin, flush=True)
        self.wait_until(lambda: classes_run() >= 50, "50 classes have run")
        recorder.send_signal(signal.SIGCONT)
        self.wait_until_attached(recorder, "Churn")
        attached_at = self.wait_until(classes_run, "a class runs")
        self.wait_until(lambda: classes_run() >= attached_at + 40, "40 more have run")
        recorder.terminate()
        stacks = self.finish_record(recorder).stacks
        named = {(s[0], f.split(".")[0]) for s in stacks for f in s[1:] if f.startswith("Hot1")}
        self.assertNotEqual(named, set())
        self.assertEqual({pair for pair in named if pair[0] < "Hot10050" and pair[0] != pair[1]}, set())
