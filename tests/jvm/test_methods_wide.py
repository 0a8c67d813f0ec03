"""Thousands of traced methods at once, in javac and in the JDK's own classes."""

import signal

from jdks import Puppet, on_every_jdk, on_one_jdk
from support.scenario import SOURCE, STUBSCOPE
from test_methods import PUT, THREADS, MethodScenario, Trace

CORE = (
    ("java.lang.Thread*.*", "java.lang.System*.*", "java.lang.Virtual*.*", "jdk.internal.vm.*.*"),
    ("java.lang.Object.*", "java.lang.Class*.*", "java.lang.String*.*", "java.lang.Throwable.*"),
    ("java.util.concurrent.*.*", "java.lang.ref.*.*", "java.lang.Long.*", "java.lang.Integer.*"),
    ("java.lang.invoke.M*.*", "java.lang.invoke.*Holder.*", "jdk.internal.misc.*.*"),
)


class Wide(MethodScenario):
    def compile(self, *flags):
        jvm = Puppet(self, *flags)
        trace = Trace(self, jvm.pid, "--latency", "javac.parser.*.*", "javac.jvm.Gen*.*", "javac.comp.Attr*.*")
        classes = jvm.ask("javac", SOURCE / "tests/jvm/programs/Interpreted.java")
        counts = trace.finish()
        for row in trace.rows.values():
            if row["count"]:
                self.assertEqual(row["latency"]["calls"], row["count"], row["symbol"])
        self.assertEqual(jvm.finish(), [])
        return classes, {name: count for name, count in counts.items() if count}

    @on_one_jdk
    def test_javac_gives_the_same_bytes_and_counts_in_every_tier(self):
        expected = Puppet(self).ask("javac", SOURCE / "tests/jvm/programs/Interpreted.java")
        classes, counts = self.compile("-Xint", "-Xverify:all")
        self.assertEqual(classes, expected)
        self.assertGreater(len(counts), 300)
        self.assertEqual(self.compile("-XX:CompileThresholdScaling=0.02"), (classes, counts))

    @on_every_jdk
    def test_the_jdks_core_runs_on_while_its_stacks_are_taken(self):
        jvm = self.traced("-Xcheck:jni")
        jvm.do("work", 100)
        view, said = jvm.ask("view"), self.scratch / "said"
        for patterns in CORE:
            with open(said, "w") as output:
                command = (STUBSCOPE, "trace", "-p", jvm.pid, "--slower-than", "1ns", *patterns)
                tracer = self.start(*command, "Traced.obey", stdout=output, stderr=output)
            self.wait_until(lambda: "tracing" in said.read_text(errors="replace"), "it counts")
            other = Trace(self, jvm.pid, PUT)
            for command in ("work 2000", "plugin plain", "nap", "mix"):
                jvm.do(command)
            self.assertEqual(jvm.ask("view"), view)
            self.assertEqual(other.finish(), {PUT: THREADS * 2000})
            tracer.send_signal(signal.SIGINT)
            self.assertEqual(tracer.wait(), 0)
        self.assertEqual(jvm.finish(), [])
