"""JVMs that come and go while their cgroup is recorded in windows."""

import os
import signal
import time
from pathlib import Path

from jdks import JvmScenario, on_one_jdk
from support import cgroups
from support.recording import RecordingScenario
from support.scenario import STUBSCOPE

FOREVER = 2_000_000_000


class Cgroup(JvmScenario, RecordingScenario):
    @on_one_jdk
    def test_each_gets_the_agent_and_an_ended_one_leaves_no_file(self):
        cgroup, folder = self.new_slice(), self.scratch / "windows"

        def start_jvm(unit):
            def as_systemd():
                cgroups.move(os.getpid(), cgroup / unit)
                Path("/proc/self/comm").write_text("(java)")

            jvm = self.start(*self.java("Ratio", FOREVER), preexec_fn=as_systemd)
            self.wait_until(lambda: "/libjvm.so" in Path(f"/proc/{jvm.pid}/maps").read_text(), "it is a JVM")
            return jvm

        def is_named(unit):
            report = self.stubscope("flame", folder, "--unit", unit, "-o", self.output, status=None)
            return report.returncode == 0 and "Ratio.main;Ratio.three" in self.output.read_text()

        def has_journal(jvm):
            return any(self.dir.glob(f"stubscope-{jvm.pid}-*.journal"))

        old = start_jvm("old.service")
        recorder = self.start(STUBSCOPE, "record", "--cgroup", cgroup, "--every", 0.2, "-o", folder)
        self.wait_until_sampling(recorder)
        recorder.send_signal(signal.SIGSTOP)  # so that it first hears of the process once that is a JVM
        new = start_jvm("new.service")
        recorder.send_signal(signal.SIGCONT)
        for unit in "old.service", "new.service":
            self.wait_until(lambda: is_named(unit) or time.sleep(0.2), f"{unit} is named")
        self.assertTrue(has_journal(new))
        new.kill()
        self.wait_until(lambda: not has_journal(new), "the ended JVM's journal is removed")
        self.assertTrue(has_journal(old))
        recorder.send_signal(signal.SIGINT)
        self.assertEqual(recorder.wait(), 0)
        self.assertEqual((old.poll(), list(self.dir.iterdir())), (None, []))
