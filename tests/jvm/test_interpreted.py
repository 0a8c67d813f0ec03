"""Interpreted frames show their methods and lines, whatever becomes of their classes."""

import re
import struct
from zipfile import ZipFile

from jdks import C1_ALONE, JDKS, JvmScenario, agent, version_of
from support.recording import RecordingScenario
from support.tools import perf_record

FAST = ("-F", 4000)
MANIFEST = "Premain-Class: Interpreted\nCan-Redefine-Classes: true\nCan-Retransform-Classes: true\n"
FUNCTION, FUNCTION_MOVE = 9, 10  # types of the journal's records
MAIN = "Interpreted.main"


def live_functions(journal):
    """The (name, lines) that a journal leaves published, and how many it has ever held."""
    data, live, count = journal.read_bytes(), {}, 0
    (at,) = struct.unpack_from("<I", data, 12)
    while at < len(data):
        size, kind = struct.unpack_from("<II", data, at)
        if kind == FUNCTION:
            first, _, length, _, line_count, strings = struct.unpack_from("<QIIQII", data, at + 24)
            lines = [struct.unpack_from("<II", data, at + 56 + 12 * i) for i in range(line_count)]
            name = at + 56 + 12 * line_count + strings
            live[first], count = (data[name : name + length].decode(), lines), count + 1
        elif kind == FUNCTION_MOVE:
            del live[struct.unpack_from("<Q", data, at + 24)[0]]
        at += size
    return list(live.values()), count


class Interpreted(JvmScenario, RecordingScenario):
    """On the newest JDK. scripts/compat brings the others."""

    jdk = JDKS[-1] if JDKS else None

    def program(self, *parts, flags=()):
        return self.java("-Xint", *flags, "Interpreted", *parts)

    def assert_whole(self, report):
        self.assertEqual(report.weight(r"\[unknown[^;]*;Interpreter"), 0)
        self.assertEqual(report.weight("return_entry_points;.*Interpreter::"), 0)
        cut = report.weight(r"\[incomplete\].*Interpreter::")
        self.assertLessEqual(cut, report.weight("Interpreter::") / 200, report.stderr)
        # JDK 8's launcher is from an old linker, and its entry code has no table.
        self.assertEqual(report.weight(r"\[incomplete\];_start;"), 0)
        self.assertNotRegex(report.stderr, "stubscope-jvmti: |had not published")

    def assert_split(self, report):
        thrice, once = (
            report.weight(f";JavaMain;.*;{MAIN};.*split;Interpreted.{caller};Interpreted.divide;")
            for caller in ("thrice", "once")
        )
        self.assertAlmostEqual(thrice / (thrice + once), 0.75, delta=0.07)
        self.assertGreater(report.weight(";Interpreted.divide;Interpreter::ldiv(;|$)"), 0)

    def test_each_kind_of_method_and_call(self):
        java = self.program("split", "deep", "empty", "locked", "native", "calls", "indirect")
        report = self.record(*FAST, "--", *self.with_agent_from_start(java))
        self.assert_whole(report)
        self.assert_split(report)
        deep = report.weight(f";{MAIN}(;Interpreted.descend){{500}};Interpreted.repeat;")
        self.assertGreater(deep, 0.9 * report.weight("Interpreted.descend"))
        for pattern in (
            "emptyCalls;Interpreted.empty;Interpreter::method_entry_point_(zerolocals|empty)$",
            "lockedCalls;Interpreted.locked;Interpreter::method_entry_point_zerolocals_synchronized$",
            "nativeCalls;java.lang.Object.hashCode;Interpreter::method_entry_point_native$",
            "nativeCalls;java.lang.Object.hashCode;JVM_IHashCode",
            "calls;Interpreted.fail;java.lang.IllegalStateException.<init>[^;]*;",
            r"repeat;Interpreted\$\$Lambda[^;]*\.run;Interpreted.split;",
            r";java.lang.invoke.[^;]*\.invokeStatic[^;]*;Interpreted.divide;",
            # It has returned before the JVM sends its first event.
            ";java.lang.System.(initPhase1|initializeSystemClass);",
        ):
            self.assertGreater(report.weight(pattern), 0, pattern)

    def test_perf_gives_the_same_stacks(self):
        options = ("-F", 2000, "--all-user", "--call-graph", "dwarf,32768")
        report = self.flame(
            perf_record(self, *self.program("split", flags=[agent()]), options=options)
        )
        self.assert_whole(report)
        self.assert_split(report)

    def test_a_class_that_takes_an_unloaded_ones_memory(self):
        java = self.java("-Xint", "-Xmx32m", "Churn", 45)
        report = self.record(*FAST, "--", *self.with_agent_from_start(java))
        self.assert_whole(report)
        # Its thread has the name of the class that runs.
        right = report.weight(r"^(Hot\d+);.*;\1\.applyAsLong;")
        self.assertEqual(right, report.weight(r"\.applyAsLong;"))
        # Loading is a fixed amount of work, so its share depends on the processor.
        self.assertGreater(right, 0.85 * report.weight(r"^Hot(?!.*;Churn\$Loader)"))

    def test_unloaded_methods_are_retired(self):
        command = self.java(agent("sinks=journal"), "-Xcheck:jni", "Interpreted", "load")
        # JDK 8 has a warning of its own.
        alone = self.run_command(*self.java("-Xcheck:jni", "Interpreted", "load")).stdout
        self.assertEqual(self.run_command(*command).stdout, alone)
        (journal,) = self.dir.glob("*.journal")
        functions, count = live_functions(journal)
        self.assertGreater(count, 6000)
        self.assertLess(sum(name.startswith("Hot") for name, _ in functions), 2000)
        self.assertIn("Interpreted.load", dict(functions))

    def test_lines_are_those_of_the_class_file(self):
        self.run_command(*self.java(agent("sinks=journal"), "Interpreted"))
        (journal,) = self.dir.glob("*.journal")
        functions, _ = live_functions(journal)
        # Its tables have long steps, and steps back.
        name = "java.util.concurrent.ConcurrentHashMap"
        javap = (self.jdk / "bin/javap",)
        if version_of(self.jdk) > 8:  # where a JDK of a newer system has only java prepared
            javap = self.java(C1_ALONE, "-m", "jdk.jdeps/com.sun.tools.javap.Main")
        listing = self.run_command(*javap, "-p", "-c", "-l", name).stdout
        expected = [
            sorted((int(at), int(line)) for line, at in re.findall(r"line (\d+): (\d+)", part))
            for part in listing.split("LineNumberTable")[1:]
        ]
        self.assertGreater(len(expected), 50)
        own = [lines for method, lines in functions if method.rsplit(".", 1)[0] == name and lines]
        self.assertEqual(sorted(sorted(lines[:-1]) for lines in own), sorted(expected))

    def redefiner(self):
        with ZipFile(self.scratch / "redefiner.jar", "w") as jar:
            jar.writestr("META-INF/MANIFEST.MF", MANIFEST)
        return ("-javaagent:redefiner.jar", "-XX:+UseSerialGC")

    def record_after_pause(self, command):
        jvm = self.start(*command)
        self.assertEqual(jvm.stdout.readline(), "ready\n")
        recorder = self.start_record(*FAST, "-p", jvm.pid)
        self.wait_until_sampling(recorder)
        self.assertEqual((jvm.communicate("\n")[0], jvm.returncode), ("", 0))
        return self.finish_record(recorder)

    def test_overlapping_redefinitions_give_no_wrong_name(self):
        java = self.program("storm", flags=self.redefiner())
        report = self.record(*FAST, "--", *self.with_agent_from_start(java))
        for side in ("Left", "Right"):
            divides = report.weight(f"via{side};.*;Interpreted.divide;")
            self.assertGreater(divides, 100)
            callers = {
                stack[stack.index("Interpreted.divide") - 1]
                for stack in report.stacks
                if {f"Interpreted.via{side}", "Interpreted.divide"} <= set(stack)
            }
            self.assertLessEqual(callers, {f"{side}.{side.lower()}", "[unknown]"})

    def test_detached_during_redefinitions(self):
        jvm = self.start(*self.java(*self.redefiner(), "Interpreted", "storm", "pause"))
        self.assertEqual(jvm.stdout.readline(), "ready\n")
        for _ in range(5):
            self.stubscope("attach", jvm.pid)
            self.assertEqual(self.stubscope("detach", jvm.pid).stderr, "")
            self.assertEqual(list(self.dir.iterdir()), [])
        output, errors = jvm.communicate("\n")
        self.assertEqual((output, jvm.returncode), ("", 0), errors)

    def test_attached_during_a_redefinition(self):
        only = ("-XX:CompileCommand=quiet", "-XX:CompileCommand=compileonly,Right::compiled")
        report = self.record_after_pause(self.java(*self.redefiner(), *only, "Interpreted", "midway"))
        self.assertGreater(report.weight("viaRight;.*;Right.right;Interpreted.divide;"), 0)

    def test_attached_after_a_redefinition_and_before_more(self):
        report = self.record_after_pause(self.program("obsolete", "turns", flags=self.redefiner()))
        self.assert_whole(report)
        self.assertGreater(report.weight(f";{MAIN};Left.outlive;Interpreted.repeat;"), 0)
        for side in ("Left", "Right"):
            divides = report.weight(f"via{side};.*;Interpreted.divide;")
            self.assertGreater(divides, 0)
            right = report.weight(f"via{side};.*;{side}.{side.lower()};Interpreted.divide;")
            self.assertEqual(right, divides)
