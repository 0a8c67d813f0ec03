"""stubscope detach, and the recordings that share an agent."""

import signal
from pathlib import Path

from jdks import JvmScenario, Puppet, agent, on_every_jdk, on_one_jdk
from support.recording import RecordingScenario, open_files
from support.scenario import perf_map_of
from support.tools import Bpftrace


class Detach(JvmScenario, RecordingScenario):
    def assert_no_files(self, jvm):
        self.assertEqual(list(self.dir.iterdir()), [])
        self.assertFalse(perf_map_of(jvm.pid).exists())
        self.assertNotIn(str(self.dir), Path(f"/proc/{jvm.pid}/maps").read_text())
        self.assertNotIn(str(self.dir), str(open_files(jvm.pid)))

    @on_every_jdk
    def test_undoes_an_attach_with_probes_and_allows_another(self):
        jvm = Puppet(self)
        self.assertIn("has no agent", self.stubscope("detach", jvm.pid).stderr)
        for _ in range(2):
            self.stubscope("attach", "--probes", jvm.pid)
            jvm.probe("Interpreter::iadd")
            self.assertEqual(self.stubscope("detach", jvm.pid).stderr, "")
            self.assert_no_files(jvm)
            jvm.do("fault")
        self.stubscope("detach", jvm.pid)
        self.assertEqual(jvm.finish(), [])

    @on_one_jdk
    def test_while_a_probe_fires(self):
        self.need_root("bpftrace")
        jvm = Puppet(self, "-Xint", agent("probes"))
        action = '{ @hits = count(); if (!@fired) { @fired = 1; printf("fired"); } }'
        tracer = Bpftrace(self, jvm.pid, f"{jvm.probe('Interpreter::iadd')} {action}")
        additions = 5_000_000
        print("add", additions, file=jvm.process.stdin, flush=True)
        self.assertIn("fired", tracer.process.stdout.readline())
        self.stubscope("detach", jvm.pid)
        self.assertEqual(jvm.answer(), "done")
        self.assertEqual(jvm.finish(), [])
        self.assertIn(tracer.finish()["@hits"], range(1, additions))

    @on_one_jdk
    def test_stops_an_agent_from_the_command_line_but_a_recording_does_not(self):
        jvm = Puppet(self, agent())
        self.record("-d", 0.05, "-p", jvm.pid)
        jvm.wait_for("Interpreter::iadd")
        self.stubscope("detach", jvm.pid)
        self.assert_no_files(jvm)
        self.assertEqual(jvm.finish(), [])

    @on_one_jdk
    def test_the_last_of_two_recordings_detaches(self):
        jvm = Puppet(self)
        first = self.start_record("-p", jvm.pid)
        self.wait_until_sampling(first)
        second = self.start_record("-p", jvm.pid)
        self.wait_until_sampling(second)
        self.assertIn("is using the agent", self.stubscope("detach", jvm.pid, status=1).stderr)
        first.send_signal(signal.SIGINT)
        self.finish_record(first)
        jvm.do("inline", 100_000)
        jvm.wait_for("Work.outer [tier")
        second.send_signal(signal.SIGINT)
        self.assertGreater(self.finish_record(second).weight(r"Puppet\.main.*Work\.outer"), 0)
        self.assert_no_files(jvm)
        self.assertEqual(jvm.finish(), [])

    @on_one_jdk
    def test_the_next_recording_detaches_for_one_that_was_killed(self):
        jvm = Puppet(self)
        killed = self.start_record("-p", jvm.pid)
        self.wait_until_sampling(killed)
        killed.kill()
        killed.wait()
        jvm.do("inline", 1000)
        self.record("-d", 0.05, "-p", jvm.pid)
        self.assert_no_files(jvm)
        self.assertEqual(jvm.finish(), [])

    @on_one_jdk
    def test_a_jvm_that_ends_under_a_recording_leaves_no_files(self):
        jvm = Puppet(self)
        recorder = self.start_record("-p", jvm.pid)
        self.wait_until_sampling(recorder)
        jvm.finish()
        self.finish_record(recorder)
        self.assertEqual(list(self.dir.iterdir()), [])


class UnderLoad(JvmScenario):
    @on_every_jdk
    def test_while_classes_and_code_come_and_go(self):
        jvm = self.start(*self.java("-XX:ReservedCodeCacheSize=4m", "-Xmx32m", "Churn", 80_000))
        self.wait_until(lambda: "libjvm" in Path(f"/proc/{jvm.pid}/maps").read_text(), "it starts")
        for _ in range(10):
            self.stubscope("attach", "--probes", jvm.pid)
            self.stubscope("detach", jvm.pid)
            self.assertEqual(list(self.dir.iterdir()), [])
        jvm.terminate()
        self.assertEqual((jvm.stdout.read(), jvm.wait()), ("", 128 + signal.SIGTERM))
