"""The stacks of test_stacks.py in other kinds of JVM. scripts/compat runs these."""

from jdks import version_of
from support.scenario import SOURCE
from test_stacks import StackScenario

COLLECTORS = {"G1": 8, "Parallel": 8, "Serial": 8, "Z": 17, "Shenandoah": 17}  # and the oldest JDK


class Variants(StackScenario):
    def test_attached(self):
        jvm = self.start(*self.calls(milliseconds=200_000))
        self.assertEqual(jvm.stdout.readline(), "ready\n")
        print(file=jvm.stdin, flush=True)
        self.assert_whole_and_true(self.record("-d", 2, "-p", jvm.pid))

    def test_c1_alone(self):
        self.assert_whole_and_true(self.record_calls("-XX:TieredStopAtLevel=3"))

    def test_with_frame_pointers(self):
        self.assert_whole_and_true(self.record_calls("-XX:+PreserveFramePointer"))

    def test_each_collector(self):
        for name, oldest in COLLECTORS.items():
            if version_of(self.jdk) >= oldest:
                with self.subTest(collector=name):
                    self.assert_whole_and_true(self.record_calls(f"-XX:+Use{name}GC"))

    def test_upcalls_from_a_foreign_function(self):
        self.need_jdk(22, "foreign functions")
        source = SOURCE / "tests/jvm/programs/foreign/Upcalls.java"
        self.run_command(self.jdk / "bin/javac", "-J-XX:-UsePerfData", "-d", self.scratch, source)
        java = self.java("--enable-native-access=ALL-UNNAMED", "Upcalls", classes=self.scratch)
        report = self.record("--", *self.with_agent_from_start(java))
        self.assert_whole(report)
        through = report.weight(r"JavaMain;.*;Upcalls\.main;.*qsort.*upcall_stub;.*Upcalls\.compare")
        self.assertGreater(through, 20)
        cut = report.weight(r"\[incomplete\].*Upcalls\.compare")
        self.assertEqual(through + cut, report.weight(r"Upcalls\.compare"))
