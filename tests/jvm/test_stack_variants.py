"""The stacks of test_stacks.py in other kinds of JVM. scripts/compat runs these."""

from jdks import version_of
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
