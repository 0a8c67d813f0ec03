"""The agent's tracing of Java methods. tests/trace tests the commands, tests/classfile the rewriter."""

import re
import struct
import sys
import zipfile
from pathlib import Path

from jdks import CLASSES, JvmScenario, Puppet, on_every_jdk, on_one_jdk, version_of
from support.recording import RecordingScenario
from support.scenario import SOURCE, json_lines
from support.tools import Bpftrace

sys.path.append(str(SOURCE / "tests/trace"))
from tracing import Trace

STORE = "Traced$Store."
PUT = STORE + "put(int)"
THREADS = 100


class MethodScenario(JvmScenario):
    def traced(self, *flags):
        if version_of(self.jdk) < 11:
            refusal = self.stubscope("trace", "-d", 0.01, "-p", Puppet(self).pid, "A.b", status=1)
            self.assertIn("needs JDK 11 or later", refusal.stderr)
        self.need_jdk(11, "tracing of methods")
        return Puppet(self, "-XX:+UseSerialGC", *flags, main="Traced", classes=CLASSES / "methods")

    def refusals(self, trace):
        return {name: row["obstacle"] for name, row in trace.rows.items() if row.get("obstacle")}


class Counts(MethodScenario):
    @on_every_jdk
    def test_two_tracers_count_exactly_and_leave_nothing(self):
        jvm = self.traced()
        index, view = jvm.ask("index"), jvm.ask("view")
        jvm.do("work", 1000)
        first = Trace(self, jvm.pid, STORE + "*", "java.util.BitSet.flip(int)")
        jvm.do("work", 5000)
        second = Trace(self, jvm.pid, "--latency", PUT, STORE + "descend", STORE + "await")
        jvm.do("work", 2000)
        self.assertEqual(jvm.ask("view"), view)
        self.assertNotEqual(jvm.ask("index"), index)
        jvm.do("enter")

        counts, calls = first.finish(), THREADS * 7000
        self.assertEqual(
            {name.removeprefix(STORE): count for name, count in counts.items()},
            {
                **dict.fromkeys(("put(int)", "put(long)", "compareTo(Traced$Store)"), calls),
                **dict.fromkeys(("put(java.util.Date[])", "put(java.sql.Date[])", "nap"), 0),
                "java.util.BitSet.flip(int)": calls,
                "<init>": 2 * THREADS,
                "view": 2 * THREADS + 1,
                "descend": 3 * (2 * THREADS + 1),
                "bytecodeIndex": 1,
                "lambda$bytecodeIndex$0": 1,
                "await": 1,
                "mix": 0,
                "elsewhere": None,
            },
        )
        self.assertEqual(jvm.ask("index"), index)

        jvm.do("work", 1000)
        second.finish()
        timed = {name: (row["count"], row["latency"]["calls"]) for name, row in second.rows.items()}
        self.assertEqual(
            timed,
            {
                PUT: (THREADS * 3000,) * 2,
                STORE + "descend": (3 * (2 * THREADS + 1),) * 2,
                STORE + "await": (1, 0),
            },
        )
        jvm.do("leave")
        self.assertEqual(jvm.finish(), [])

    @on_every_jdk
    def test_loaders_refusals_and_a_virtual_threads_slow_call(self):
        jvm = self.traced()
        refused = ("Math.max(int, int)", "Object.<init>", "misc.Unsafe.getInt(long)", "List.size")
        patterns = ("Traced$Plugin.run", "Traced$Unlinked.run", *refused)
        trace = Trace(self, jvm.pid, *patterns)
        slow = Trace(self, jvm.pid, "--slower-than", "1ms", STORE + "nap")
        for command in ("plugin plain", "plugin strict", "plugin plain", "link", "nap"):
            jvm.do(command)

        counts = {name: count for name, count in trace.finish().items() if count is not None}
        self.assertEqual(counts, {"Traced$Plugin.run": 2, "Traced$Unlinked.run": 1})
        self.assertTrue(trace.rows["Traced$Plugin.run"]["lower_bound"])
        for name, reason in (
            ("Traced$Plugin.run", "its class loader hides"),
            ("java.lang.Math.max(int, int)", "intrinsic"),
            ("java.lang.Object.<init>", "intrinsic"),
            ("jdk.internal.misc.Unsafe.getInt(long)", "the probe itself needs it"),
            ("java.util.List.size", "abstract"),
        ):
            self.assertIn(reason, self.refusals(trace)[name])

        self.assertEqual(jvm.finish(), [])
        call, row = json_lines(slow.output())
        self.assertEqual((call["thread"], row["count"]), ("sleeper", 1))
        bucket = {"from_ns": 1 << call["duration_ns"].bit_length() - 1, "count": 1}
        self.assertIn(bucket, row["latency"]["buckets"])
        self.assertEqual(row["latency"]["total_ns"], call["duration_ns"])
        lines = (SOURCE / "tests/jvm/programs/methods/Traced.java").read_text().splitlines()
        line = 1 + next(i for i, text in enumerate(lines) if "void nap()" in text)
        self.assertEqual(call["stack"][0], f"{STORE}nap(Traced.java:{line})")
        self.assertRegex(call["stack"][1], r"^Traced\.lambda\$obey")

    @on_one_jdk
    def test_a_killed_tracer_and_one_past_the_limit_leave_nothing(self):
        jvm = self.traced()
        index = jvm.ask("index")
        result = self.stubscope("trace", "-p", jvm.pid, "*.*", status=1)
        self.assertIn("more than 4096 Java methods match", result.stderr)
        trace = Trace(self, jvm.pid, STORE + "*")
        self.assertNotEqual(jvm.ask("index"), index)
        trace.process.kill()
        self.wait_until(lambda: jvm.ask("index") == index, "the class is restored")
        descriptors = lambda: self.run_command("ls", "-l", f"/proc/{jvm.pid}/fd", status=None).stdout
        self.wait_until(lambda: "memfd:stubscope" not in descriptors(), "its memory is freed")
        self.assertEqual(jvm.finish(), [])

    @on_every_jdk
    def test_a_class_that_is_loading_when_the_trace_ends_is_restored(self):
        jvm = self.traced()
        jvm.do("stall", "java.lang.Object")
        index = jvm.ask("late")
        # The first stops it within the agent, and the second behind it.
        for awaited in ("java.lang.StubscopeProbe", "java.lang.Object"):
            trace = Trace(self, jvm.pid, "Traced$Late.index")
            jvm.do("stall", awaited)
            trace.finish()
            self.assertEqual(jvm.ask("late"), index)
        self.stubscope("probe", "-p", jvm.pid, "Traced$Late.index")
        jvm.do("stall", "java.lang.StubscopeProbe")
        self.stubscope("detach", jvm.pid)
        self.assertEqual(jvm.ask("late"), index)
        self.assertEqual(jvm.finish(), [])

    @on_one_jdk
    def test_takes_few_addresses_and_passes_over_a_broken_class(self):
        jvm = self.traced()
        trace = Trace(self, jvm.pid, "--latency", STORE + "*", "Traced$Broken.*")
        maps = Path(f"/proc/{jvm.pid}/maps").read_text()
        ranges = re.findall(r"^(\w+)-(\w+) .*memfd:stubscope", maps, re.M)
        self.assertEqual(sum(int(end, 16) - int(start, 16) for start, end in ranges) >> 20, 18)
        jvm.do("break")
        self.assertEqual(trace.finish()["Traced$Broken.<clinit>"], 1)
        self.assertNotIn("did not restore", trace.said)

    @on_every_jdk
    def test_a_security_manager_does_not_recurse(self):
        if version_of(self.jdk) >= 24:
            return  # it has none
        jvm = self.traced(*["-Djava.security.manager=allow"] * (version_of(self.jdk) > 11))
        jvm.do("guard")
        trace = Trace(self, jvm.pid, "Traced$Guard.check*", PUT)
        jvm.do("work", 1)
        self.assertEqual(trace.finish()[PUT], THREADS)
        self.assertEqual(jvm.finish(), [])

    @on_one_jdk
    def test_a_detach_restores_what_a_full_heap_did_not(self):
        jvm = self.traced("-Xmx8m")
        index = jvm.ask("index")
        trace = Trace(self, jvm.pid, STORE + "*")
        jvm.do("fill")
        trace.finish()
        jvm.do("")
        self.assertEqual("did not restore" in trace.said, jvm.ask("index") != index)
        self.stubscope("detach", jvm.pid)
        self.assertEqual(jvm.ask("index"), index)


class OtherAgents(MethodScenario):
    @on_every_jdk
    def test_keeps_their_changes_and_counts_on(self):
        jar = self.scratch / "agent.jar"
        with zipfile.ZipFile(jar, "w") as archive:
            abilities = "Can-Redefine-Classes: true\nCan-Retransform-Classes: true\n"
            archive.writestr("META-INF/MANIFEST.MF", f"Premain-Class: Traced\n{abilities}")
        jvm = self.traced(f"-javaagent:{jar}")
        self.assertEqual(jvm.ask("version"), "code-1 agent-1")
        trace = Trace(self, jvm.pid, "Traced$Version.get")
        jvm.do("retransform")
        self.assertEqual(jvm.ask("version"), "code-1 agent-1")
        jvm.do("redefine", "code-2")
        self.assertEqual(jvm.ask("version"), "code-2 agent-1")
        self.assertEqual(trace.finish(), {"Traced$Version.get": 2})
        self.assertEqual(jvm.ask("version"), "code-2 agent-1")

        jvm.do("redefine", "code-3")
        trace = Trace(self, jvm.pid, "Traced$Version.get", STORE + "nap")
        self.assertEqual(jvm.ask("version"), "code-3 agent-1")
        trace.finish()
        self.assertEqual(jvm.ask("version"), "code-3 agent-1")
        self.assertEqual(jvm.finish(), [])


def bits(form, value):
    return int.from_bytes(struct.pack(form, value), "little", signed=form == "<d")


class Points(MethodScenario):
    @on_every_jdk
    def test_values_arrive_until_a_detach(self):
        jvm = self.traced("-Xcheck:jni")
        index = jvm.ask("index")
        point = lambda *words: self.stubscope("probe", "-p", jvm.pid, *words).stdout.strip()
        entry, exit = point(STORE + "mix"), point("--exit", STORE + "mix")
        waiting = point("--exit", STORE + "await")
        point(STORE + "bytecodeIndex")
        trace = Trace(self, jvm.pid, "--latency", STORE + "mix")
        jvm.do("mix")
        bpftrace = Bpftrace(
            self,
            jvm.pid,
            f"""{entry} {{ printf("%ld %ld %x %ld %ld %d:%s", arg0, arg1, arg2 ? *(uint32 *)arg2 : 0,
                                  arg3, arg4, arg5 != 0, str(arg5, 8)); }}
                {entry} /arg0 == 1/ {{ printf("%s", str(arg2 + 1020, 8)); }}
                {exit} {{ printf("%ld %ld", arg0, arg1); }} {waiting} {{ printf("left"); }}""",
        )
        jvm.do("mix")
        self.assertEqual(list(trace.finish().values()), [6])
        jvm.do("enter")
        self.assertNotEqual(jvm.ask("index"), index)
        self.stubscope("detach", jvm.pid)
        self.assertEqual(jvm.ask("index"), index)
        self.assertNotIn(str(self.dir), Path(f"/proc/{jvm.pid}/maps").read_text())
        jvm.do("leave")
        jvm.do("mix")
        self.assertEqual(jvm.finish(), [])
        bpftrace.finish()
        self.assertCountEqual(
            bpftrace.printed,
            [
                # The third is the first four bytes of the String's UTF-8.
                f"-3 {bits('<f', 1.5)} b3929df0 {bits('<d', -2)} {1 << 40} 1:",
                f"{(1 << 40) - 3} 0",
                f"1 {bits('<f', -1)} 78787878 0 2 0:",
                "xx",
                "3 0",
                "0 0 0 0 0 1:other",
                "0 1",
            ],
        )


class Recording(MethodScenario, RecordingScenario):
    @on_one_jdk
    def test_has_whole_stacks_through_the_helpers(self):
        jvm = self.traced()
        trace = Trace(self, jvm.pid, "--latency", STORE + "*")
        recorder = self.start_record("-p", jvm.pid)
        self.wait_until_sampling(recorder)
        jvm.do("work", 10_000)
        jvm.finish()
        profile = self.finish_record(recorder)
        self.assertEqual(trace.finish(interrupt=False)[PUT], THREADS * 10_000)
        in_helpers = profile.weight("StubscopeProbe")
        self.assertGreater(in_helpers, 0)
        self.assertGreater(profile.weight(r"Traced\.work.*Store.*StubscopeProbe"), 0.9 * in_helpers)
