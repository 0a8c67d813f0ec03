"""One method is one frame, overloads are not, and a thread has its whole name of the time."""

import re

from jdks import JvmScenario, on_every_jdk, on_one_jdk
from support.recording import RecordingScenario
from support.scenario import PATIENCE_SECONDS, SOURCE

ENOUGH = 10
FIRST = ("Namesakes.date(java.util.Date)", "Namesakes.mix(int)")
SECOND = ("Namesakes.date(java.sql.Date)", "Namesakes.mix(long, String[])")
THREADS = {
    "long-named-worker-0": FIRST,
    "long-named-worker-1": FIRST,
    "long-named-worker-é😀-renamed": SECOND,
}
PROGRAM = (SOURCE / "tests/jvm/programs/Namesakes.java").read_text()
CALL_LINE = PROGRAM.count("\n", 0, PROGRAM.index("// calls mix(int)")) + 1


class Namesakes(JvmScenario, RecordingScenario):
    def started(self, *options, flags=()):
        java = self.with_agent_from_start(self.java("-Xbatch", *flags, "Namesakes"))
        recorder = self.start_record(*options, "--", *java)
        print(file=recorder.stdin, flush=True)
        report = self.finish_record(recorder)
        self.assertEqual(report.stdout, "ready\n")
        return report

    def check(self, report):
        found = dict.fromkeys(THREADS, 0)
        for stack, weight in report.stacks.items():
            self.assertNotRegex(";".join(stack), r"\[tier|Lambda\w*(\$\w*)?/")
            calls = tuple(frame for frame in stack if re.match(r"Namesakes\.(date|mix)", frame))
            if len(calls) == 2:
                self.assertEqual(calls, THREADS.get(stack[0]), stack)
                found[stack[0]] += weight
        self.assertGreater(min(found.values()), ENOUGH, (found, report.stderr))
        self.assertGreater(report.weight(r";Namesakes\$\$Lambda\.run;"), ENOUGH)

    @on_every_jdk
    def test_started(self):
        self.check(self.started(flags=["-Xcheck:jni"]))

    @on_every_jdk
    def test_attached(self):
        jvm = self.start(*self.java("Namesakes"))
        self.assertEqual(jvm.stdout.readline(), "ready\n")
        self.stubscope("attach", jvm.pid)
        recorder = self.start_record("-p", jvm.pid)
        self.wait_until_sampling(recorder)
        self.assertEqual(jvm.communicate("\n", timeout=PATIENCE_SECONDS)[0], "")
        self.check(self.finish_record(recorder))

    @on_one_jdk
    def test_the_caller_of_an_inlined_method_has_its_line(self):
        report = self.started("--lines", "--tiers")
        inlined = rf"{re.escape(FIRST[0])}[^;]*;{re.escape(FIRST[1])} \[inlined\]"
        self.assertGreater(report.weight(inlined), ENOUGH)
        with_lines = inlined.replace("[^;]*", f"[^;]*:{CALL_LINE}") + r":\d+"
        self.assertEqual(report.weight(with_lines), report.weight(inlined))
