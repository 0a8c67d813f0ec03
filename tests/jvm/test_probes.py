"""bpftrace on a JVM's stubs and bytecodes."""

from hashlib import sha256

from jdks import C1_ALONE, LATE_STUB, JvmScenario, Puppet, agent, on_every_jdk, version_of
from support.tools import Bpftrace

COPY = "StubRoutines::jbyte_disjoint_arraycopy"
WEAK_GET = "Interpreter::method_entry_point_java_lang_ref_reference_get"


class Probes(JvmScenario):
    @on_every_jdk
    def test_bpftrace_counts_calls_and_reads_arguments(self):
        self.need_root("bpftrace")
        jvm = Puppet(self, "-Xbatch")
        for _ in range(2):
            jvm.do("copy", 50_000, 500)
            jvm.do("checksum", 50_000, 500)
            jvm.do("add", 1)
        self.stubscope("attach", "--probes", jvm.pid)
        jvm.probe(LATE_STUB)
        tracer = Bpftrace(
            self,
            jvm.pid,
            f"{jvm.probe(COPY)} {{ @copies[arg2] = count(); }}"
            f"{jvm.probe('StubRoutines::updateBytesCRC32')} {{ @checksums[arg2] = count(); }}"
            f"{jvm.probe('Interpreter::iadd')} {{ @additions = count(); }}"
            f"{jvm.probe('StubRoutines::call_stub')} {{ @calls = count(); }}",
        )
        jvm.do("copy", 5000, 7777)
        jvm.do("checksum", 700, 4321)
        jvm.do("add", 40_000)
        self.assertEqual(jvm.finish(), [])
        maps = tracer.finish()
        self.assertEqual(maps["@copies"]["7777"], 5000)
        self.assertEqual(maps["@checksums"], {"4321": 700})
        self.assertAlmostEqual(maps["@additions"], 40_000, delta=400)
        self.assertGreater(maps["@calls"], 0)

    @on_every_jdk
    def test_a_probe_point_is_the_entry_though_other_bytes_precede_it(self):
        self.need_root("bpftrace")
        for command, flags, names in (
            ("untyped", ("-Xbatch", C1_ALONE), ["StubRoutines::generic_arraycopy"]),
            ("indirect", ("-Xint", "-XX:+UseG1GC"), ["MethodHandles::_linkToInterface", WEAK_GET]),
        ):
            jvm = Puppet(self, *flags)
            jvm.do(command, 2000)
            self.stubscope("attach", "--probes", jvm.pid)
            program = "".join(f"{jvm.probe(name)} {{ @[{i}] = count(); }}" for i, name in enumerate(names))
            tracer = Bpftrace(self, jvm.pid, program)
            jvm.do(command, 5000)
            jvm.finish()
            counts = tracer.finish().get("@", {})
            for i, name in enumerate(names):
                self.assertAlmostEqual(counts.get(str(i), 0), 5000, delta=100, msg=name)

    @on_every_jdk
    def test_a_wildcard_spares_the_tables_among_the_stubs(self):
        self.need_root("bpftrace")
        self.need_jdk(11, "stub for SHA-256")
        jvm = Puppet(self, agent("probes"), "-Xbatch")
        image = jvm.probe("StubRoutines::sha256_implCompress").split(':"')[0]
        jvm.wait_for("StubRoutines::pshuffle_byte_flip_mask")
        probes = f'{image}:"StubRoutines::*sh*"'
        tracer = Bpftrace(self, jvm.pid, f"{probes} {{ @calls = count(); }}")
        self.assertEqual(jvm.ask("hash", 50_000), sha256(bytes(50_000 * 64)).hexdigest())
        jvm.finish()
        self.assertGreater(tracer.finish()["@calls"], 0)

    @on_every_jdk
    def test_a_write_to_a_moved_page_costs_only_its_probes(self):
        jvm = Puppet(self, agent("probes"))
        jvm.probe(LATE_STUB)
        jvm.probe("Interpreter::iadd")
        jvm.do("poke", jvm.wait_for("Interpreter::iadd")[0]["address"])
        jvm.do("add", 1000)
        jvm.do("fault")
        jvm.do("unicode")
        self.wait_until(
            lambda: self.stubscope("probe", "-p", jvm.pid, "Interpreter::iadd", status=None).returncode,
            "the probe point is withdrawn",
        )
        jvm.probe(COPY)
        self.assertEqual(sum("wrote to a page" in message for message in jvm.finish()), 1)

    @on_every_jdk
    def test_says_which_stubs_zgc_patches(self):
        self.need_jdk(11, "ZGC")
        jvm = Puppet(self, "-XX:+UnlockExperimentalVMOptions", "-XX:+UseZGC", "-Xmx64m")
        said = self.stubscope("attach", "--probes", jvm.pid).stderr
        self.assertNotRegex(said, "_mask|_stub\\b", "these take no probes on any page")
        patched = [line.split() for line in said.splitlines() if "ZGC patches" in line]
        if version_of(self.jdk) < 21:
            self.assertEqual(patched, [])
        else:
            self.assertIn("checkcast_arraycopy", patched[0])
            self.stubscope("probe", "-p", jvm.pid, "StubRoutines::checkcast_arraycopy", status=1)
        jvm.do("collect")
        self.assertEqual([message for message in jvm.finish() if "wrote to" in message], [])
