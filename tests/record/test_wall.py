"""`record --wall`, against programs that time their own waits."""

import gzip
import os
import re
import resource
import subprocess
from pathlib import Path

from jvm.jdks import JvmScenario
from push.receiver import fields, varints
from support.recording import RecordingScenario
from support.scenario import NOBODY, TEST_BIN, as_user

WORK = TEST_BIN / "waiting_work"
SECOND = 10**9


def own_times(report):
    return {step: int(ns) for step, ns in map(str.split, report.stdout.splitlines()[1:])}


def switches_of(task):
    return [line for line in (task / "status").read_text().splitlines() if "ctxt_switches" in line]


class WallScenario(RecordingScenario):
    def setUp(self):
        super().setUp()
        self.need_root("BPF")

    def record_command(self, *command):
        return self.record("--wall", "--", *command, stdin=subprocess.DEVNULL)

    def record_when_ready(self, target, *options):
        self.assertEqual(target.stdout.readline(), "ready\n")
        return self.record("--wall", "-p", target.pid, "--duration", 0.3, *options)


class Native(WallScenario):
    def test_a_known_mix_within_three_points(self):
        report = self.record_command(WORK, 80, 0)
        times = own_times(report)
        total = report.weight("^waiting_work;_start;.*;main;(" + "|".join(times) + ")")
        self.assertAlmostEqual(total / sum(times.values()), 1, delta=0.2)
        for step, ns in times.items():
            share = report.weight(f"^waiting_work;_start;.*;main;{step}") / total
            self.assertAlmostEqual(share, ns / sum(times.values()), delta=0.03, msg=step)
        self.assertGreater(report.weight(";take_lock;.*mutex_lock.*;do_futex"), 0)
        self.assertGreater(report.weight("^sleeper;.*;sleep_forever;"), 0.99 * sum(times.values()))

    def test_a_storm_of_switches_keeps_its_time_in_few_samples(self):
        trips = 50_000
        report = self.record_command(WORK, 1, trips)
        elapsed = sum(own_times(report).values())
        self.assertAlmostEqual(report.weight("^server;") / elapsed, 1, delta=0.25)
        self.assertGreater(report.weight(";main;chatter;"), report.weight("^waiting_work;") / 2)
        self.assertLess(report.summary.samples, trips)
        whole = float(re.search(r"whole \(([\d.]+)% of the time", report.stderr)[1])
        self.assertAlmostEqual(whole / 100, 1 - report.weight(r";\[incomplete\]") / report.weight(), delta=0.001)

    def test_many_deep_stacks_that_end_at_once_are_all_kept(self):
        threads = 1500  # more than the usual queue of samples holds
        if 2 * threads * os.cpu_count() > resource.getrlimit(resource.RLIMIT_NOFILE)[1] - 1000:
            self.skipTest("too few descriptors for so many threads")
        report = self.record_when_ready(self.start(WORK, 0, 0, threads))
        self.assertEqual(report.summary.lost, 0)
        self.assertGreater(report.weight("^deep;.*start_thread;sleep_deeply;"), threads * 0.3 * SECOND * 0.95)

    def test_time_without_a_processor_is_marked(self):
        spin = "timeout 0.4 sh -c 'while :; do :; done'"
        cpu = min(os.sched_getaffinity(0))
        report = self.record_command("taskset", "-c", cpu, "sh", "-c", f"{spin} & {spin}; wait")
        spinning = report.weight("^sh;") - report.weight("^sh;.*;(kernel_wait4|\\w*sigsuspend)")
        self.assertGreater(report.weight(r"^sh;.*;\[preempted\]$"), spinning / 3)

    def test_a_sleeping_thread_is_not_woken_and_fills_any_range(self):
        target = self.start(WORK, 0, 0)

        def asleep():
            for task in Path(f"/proc/{target.pid}/task").iterdir():
                if "(sleeper) S" in (task / "stat").read_text():
                    return "pause" in (task / "stack").read_text() and task

        sleeper = self.wait_until(asleep, "the thread sleeps")
        before = switches_of(sleeper)
        stored = self.scratch / "wall.pb.gz"
        report = self.record_when_ready(target, "-o", stored)
        self.assertEqual(switches_of(sleeper), before)
        stack = "^sleeper;.*start_thread;sleep_forever;.*pause"
        waited = report.weight(stack)
        self.assertGreater(waited, 0.3 * SECOND)
        # Other readers of pprof take the time from each sample's last value.
        values = (list(varints(fields(row)[2][0])) for row in fields(gzip.decompress(stored.read_bytes()))[2])
        self.assertEqual(sum(each[-1][0] for each in values), report.weight(""))
        # It was found some time after the start, so only the end of the recording is known.
        early = self.flame(stored, "--to", waited / SECOND).weight(stack)
        later = self.flame(stored, "--to", waited / SECOND - 0.01).weight(stack)
        self.assertAlmostEqual(early - later, min(early, 0.01 * SECOND), delta=1000)

    def test_without_privilege_it_names_what_it_needs_and_runs_nothing(self):
        self.scratch.chmod(0o777)
        program = self.private_build() / "bin/stubscope"
        command = ("record", "--wall", "-o", self.output, "--", "echo", "ran")
        result = self.run_command(program, *command, status=1, **as_user(NOBODY))
        self.assertIn("needs root, or both CAP_BPF and CAP_PERFMON", result.stderr)
        self.assertEqual(result.stdout, "")

    def test_node_waits_in_javascript_and_in_its_event_loop(self):
        self.need_tools("node")
        script = """function nap() { Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 150) }
                    nap(); setTimeout(() => {}, 300)"""
        report = self.record_command("node", "-e", script)
        self.assertGreater(report.weight(r"^\w+;_start;.*;nap .*;do_futex"), 0.075 * SECOND)
        self.assertGreater(report.weight(r"^\w+;_start;.*;uv_run;.*epoll"), 0)


class Java(WallScenario, JvmScenario):
    def test_threads_that_were_asleep_from_the_start(self):
        report = self.record_when_ready(self.start(*self.java("IdlePool")))
        parked = report.weight(r"^idle;.*Thread\.run;.*IdlePool\.awaitWork;.*LockSupport\.park\b")
        self.assertGreater(parked, 200 * 0.3 * SECOND * 0.95)
        self.assertGreater(report.weight(r"^locked;.*IdlePool\.enterMonitor;"), 0.15 * SECOND)
        self.assertGreater(report.weight(r"IdlePool\.main;.*FileInputStream\.read"), 0.15 * SECOND)
