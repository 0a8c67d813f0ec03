"""javac's output is the same with probes attached, under every collector."""

from jdks import JvmScenario, Puppet, agent, on_every_jdk
from support.tools import Bpftrace

CLASS_COUNT = 2000
# C1 alone is quicker, and lays the code cache out as one heap.
QUICK = "-XX:TieredStopAtLevel=1"
FULL = "-XX:TieredStopAtLevel=4"
COLLECTORS = dict(G1=FULL, Z=FULL, Shenandoah=QUICK, Serial=QUICK, Parallel=QUICK, Epsilon=QUICK)


class Collectors(JvmScenario):
    def can_run(self, *flags):
        return self.run_command(*self.java(*flags, "-version"), status=None).returncode == 0

    def compile(self, jvm, name):
        jvm.do("collect")
        jvm.do("javac", "-proc:none", "-d", name, "Generated.java")
        jvm.do("collect")
        return {path.name: path.read_bytes() for path in (self.scratch / name).iterdir()}

    @on_every_jdk
    def test_javac_gives_the_same_bytes(self):
        self.need_root("bpftrace")
        (self.scratch / "Generated.java").write_text(
            "".join(f"interface C{i} {{ int N = {i} * 7; }}\n" for i in range(CLASS_COUNT))
        )
        expected = self.compile(Puppet(self, QUICK), "plain")
        self.assertEqual(len(expected), CLASS_COUNT)
        for collector, compilers in COLLECTORS.items():
            flags = ("-XX:+UnlockExperimentalVMOptions", f"-XX:+Use{collector}GC", "-Xmx512m")
            if collector == "Shenandoah" and not self.can_run(*flags):
                continue  # some vendors leave it out
            with self.subTest(collector=collector):
                jvm = Puppet(self, agent("probes"), "-Xlog:disable", compilers, *flags)
                probes = (
                    "StubRoutines::call_stub",
                    "StubRoutines::jbyte_disjoint_arraycopy",
                    "Interpreter::imul",
                )
                program = "".join(
                    f"{jvm.probe(name)} {{ @hits[{i}] = count(); }}" for i, name in enumerate(probes)
                )
                tracer = Bpftrace(self, jvm.pid, program)
                self.assertTrue(self.compile(jvm, collector) == expected)
                messages = jvm.finish()
                self.assertEqual(len(tracer.finish()["@hits"]), len(probes))
                self.assertEqual([each for each in messages if "stayed behind" not in each], [])
