"""javac's output is the same with probes attached, under every collector."""

from jdks import C1_ALONE, JvmScenario, Puppet, agent, on_every_jdk, version_of
from support.tools import Bpftrace

CLASS_COUNT = 2000
COLLECTORS = ("G1", "Z", "Shenandoah", "Serial", "Parallel", "Epsilon", "ConcMarkSweep")
IN_EVERY_JDK = ("G1", "Serial", "Parallel")
QUICK = (C1_ALONE, "-XX:+UnlockDiagnosticVMOptions", "-XX:-BytecodeVerificationRemote")
# ZGC patches stubs, so it runs with C2 and all of its stubs as well.
WITH_C2 = "-XX:TieredStopAtLevel=4"
PROBES = ("StubRoutines::call_stub", "Interpreter::idiv")
# From JDK 21 it may share a page with the copies of references, which ZGC patches.
COPY = "StubRoutines::jbyte_disjoint_arraycopy"


def source_of(n):
    """Code costs javac the most, so only some classes have any."""
    body = f"int N = {n} * 7; static int f(int x) {{ return x / N; }}" if n % 50 == 1 else ""
    return f"interface C{n} {{ {body} }}\n"


class Collectors(JvmScenario):
    def can_run(self, *flags):
        return self.run_command(*self.java(*flags, "-version"), status=None).returncode == 0

    def compile(self, jvm):
        jvm.do("collect")
        classes = jvm.ask("javac", "Generated.java")
        jvm.do("collect")
        return classes

    @on_every_jdk
    def test_javac_gives_the_same_bytes(self):
        self.need_root("bpftrace")
        (self.scratch / "Generated.java").write_text("".join(map(source_of, range(CLASS_COUNT))))
        expected = self.compile(Puppet(self, *QUICK))
        self.assertRegex(expected, f"^{CLASS_COUNT} [0-9a-f]{{64}}$")
        quiet = ("-Xlog:disable",) if version_of(self.jdk) > 8 else ()
        for collector in COLLECTORS:
            flags = ("-XX:+UnlockExperimentalVMOptions", f"-XX:+Use{collector}GC", "-Xmx512m")
            if collector not in IN_EVERY_JDK and not self.can_run(*flags):
                continue
            with self.subTest(collector=collector):
                compilers = (*QUICK, WITH_C2) if collector == "Z" else QUICK
                loading = agent("probes,sinks=journal")
                jvm = Puppet(self, loading, *quiet, *compilers, *flags)
                is_patched = collector == "Z" and version_of(self.jdk) >= 21
                probes = PROBES if is_patched else (*PROBES, COPY)
                program = "".join(
                    f"{jvm.probe(name)} {{ @hits[{i}] = count(); }}" for i, name in enumerate(probes)
                )
                tracer = Bpftrace(self, jvm.pid, program)
                self.assertEqual(self.compile(jvm), expected)
                messages = jvm.finish()
                self.assertEqual(len(tracer.finish()["@hits"]), len(probes))
                self.assertEqual([each for each in messages if "stubs, because" not in each], [])
