"""What the agent publishes when it is named at the JVM's start."""

import re
import struct
from collections import Counter
from zipfile import ZipFile

from jdks import AGENT, C1_ALONE, CLASSES, LATE_STUB, JvmScenario, Puppet, agent, on_every_jdk, on_one_jdk
from support.scenario import SOURCE, TEST_BIN, json_lines, perf_map_of


def jitdump_lines(path):
    """Maps each function's name to the set of its (file, line)."""
    data = path.read_bytes()
    load, debug_info = 0, 2
    functions, lines, at = {}, set(), 40
    while at < len(data):
        kind, size = struct.unpack_from("II", data, at)
        if kind == debug_info:
            entry = at + 32
            for _ in range(struct.unpack_from("Q", data, at + 24)[0]):
                end = data.index(0, entry + 16)
                lines.add((data[entry + 16 : end].decode(), *struct.unpack_from("I", data, entry + 8)))
                entry = end + 1
        elif kind == load:
            functions[data[at + 56 : data.index(0, at + 56)].decode()] = lines
            lines = set()
        at += size
    return functions


class Names(JvmScenario):
    @on_every_jdk
    def test_stubs_bytecodes_and_methods(self):
        jvm = Puppet(self, agent(), "-Xbatch")
        jvm.do("inline", 20_000)
        jvm.do("unicode")
        jvm.wait_for("Puppet.größe𝒳 [tier ")
        jvm.wait_for("Work.outer [tier 4]")
        jvm.wait_for(LATE_STUB)
        jvm.wait_for("OptoRuntime::rethrow_blob")
        symbols = jvm.symbols()
        names = {symbol["symbol"] for symbol in symbols}
        self.assertLessEqual(
            {
                "StubRoutines::call_stub",
                "StubRoutines::forward_exception",
                "StubRoutines::updateBytesCRC32",
                "StubRoutines::jbyte_disjoint_arraycopy",
                "StubRoutines::jbyte_arraycopy",
                "StubRoutines::dsin",
                "Interpreter::method_entry_point_native",
                "Runtime1::new_instance_blob",
                "SharedRuntime::ic_miss_blob",
                "SharedRuntime::throw_StackOverflowError_blob",
                "Adapters::I2C_C2I_adapters",
                "Interpreter::iadd",
                "InterpreterLeadIn::iadd",
                "Interpreter::fast_iload",
                "Interpreter::method_entry_point_zerolocals",
                "MethodHandles::_invokeBasic",
                "SharedRuntime::DeoptimizationBlob",
                "OptoRuntime::ExceptionBlob",
                "JNI::native_signature_handlers",
            },
            names,
        )
        shared = "Adapters::|VtableStubs::|JNI::native_sig|.*::SafepointBlob|.*::j(int|long)_.*_avx3"
        shared += "|.*::counter_mask_addr"  # a table that JDK 17 generates twice where there is VAES
        uses = Counter(symbol["symbol"] for symbol in symbols if "::" in symbol["symbol"])
        self.assertEqual([name for name in uses if uses[name] > 1 and not re.match(shared, name)], [])
        unknown = {name for name in names if name.startswith("CodeBlob::")}
        self.assertLessEqual(unknown, {"CodeBlob::InlineCacheBuffer"})
        self.assertGreater(sum(symbol["group"] == "Interpreter" for symbol in symbols), 250)
        self.assertEqual([name for name in names if "temp" in name.lower() and "::" in name], [])
        self.assertEqual(jvm.finish(), [])

        (report,) = json_lines(self.stubscope("check", "--json", perf_map_of(jvm.pid)).stdout)
        self.assertGreaterEqual(report["entries"], len(symbols))
        self.assertEqual(report["overlaps"], 0)
        source = (SOURCE / "tests/jvm/programs/Work.java").read_text().splitlines()
        (line,) = (n for n, text in enumerate(source, 1) if text.endswith("// the line of inner"))
        functions = jitdump_lines(self.dir / f"jit-{jvm.pid}.dump")
        self.assertIn(("Work.java", line), functions["Work.outer [tier 4]"])
        # The JVM gives no place for the stubs behind a method's body.
        self.assertIn(("Work.java", 0), functions["Work.outer [tier 4]"])

    @on_every_jdk
    def test_a_redefined_class_has_its_new_source(self):
        with ZipFile(self.scratch / "redefiner.jar", "w") as jar:
            manifest = "Premain-Class: Puppet\nCan-Redefine-Classes: true\n"
            jar.writestr("META-INF/MANIFEST.MF", manifest)
        edited = (CLASSES / "Work.class").read_bytes().replace(b"Work.java", b"Edit.java")
        (self.scratch / "edited").write_bytes(edited)
        jvm = Puppet(self, agent(), "-javaagent:redefiner.jar", "-Xbatch", C1_ALONE)
        jvm.do("inline", 1000)
        jvm.wait_for("Work.outer")
        jvm.do("redefine", "edited")
        jvm.do("inline", 1000)
        jvm.do("unicode")
        jvm.wait_for("Puppet.größe")
        jvm.finish()
        lines = jitdump_lines(self.dir / f"jit-{jvm.pid}.dump")["Work.outer [tier 1]"]
        self.assertEqual({file for file, _ in lines}, {"Edit.java"})

    @on_every_jdk
    def test_without_the_tables_the_interpreter_is_one_symbol(self):
        jvm = Puppet(self, f"-agentpath:{TEST_BIN}/libjvm_hide_tables.so", agent(), "-Xbatch")
        jvm.do("inline", 1000)
        self.assertEqual({each["symbol"] for each in jvm.wait_for("Work.outer")}, {"Work.outer"})
        self.assertEqual([each["symbol"] for each in jvm.wait_for("Interpreter")], ["Interpreter"])
        jvm.wait_for("StubRoutines::call_stub")
        self.assertIn("tables", self.stubscope("attach", "--probes", jvm.pid, status=1).stderr)
        (message,) = jvm.finish()
        self.assertIn("one symbol", message)

    @on_every_jdk
    def test_each_fault_gets_one_message_and_the_jvm_runs(self):
        (self.scratch / "file").touch()
        for options, words in (
            ("probe", "bad option 'probe'"),
            ("sinks=journal+pigeon", "bad option 'sinks=journal+pigeon'"),
            (f"dir={self.scratch}/file/folder", "file/folder"),
            (f"probes,dir={self.scratch}/missing", "missing"),
        ):
            messages = Puppet(self, agent(options), "-Xint").finish()
            self.assertEqual(len(messages), 1, messages)
            self.assertIn(words, messages[0])

    @on_one_jdk
    def test_later_loads_publish_nothing_twice_and_keep_the_folder(self):
        copy = self.scratch / AGENT.name
        copy.write_bytes(AGENT.read_bytes())
        second = f"-agentpath:{copy}=sinks=perfmap,dir={self.dir}"
        third = agent(f"sinks=journal,dir={self.scratch}")
        jvm = Puppet(self, agent("sinks=journal"), second, third, "-Xint")
        [message] = jvm.finish()
        self.assertIn(f"the folder {self.scratch} is not used", message)
        self.assertIn(f"its files stay in {self.dir}", message)
        self.assertEqual(len(list(self.dir.glob("*.journal"))), 1)
        self.assertEqual(perf_map_of(jvm.pid).read_text().count("StubRoutines::call_stub\n"), 1)
