"""Whole stacks through HotSpot's code, with no frame pointers."""

import re
from collections import Counter
from zipfile import ZipFile

from jdks import C1_ALONE, JvmScenario, agent, on_every_jdk
from support.recording import RecordingScenario
from support.scenario import TEST_BIN
from support.tools import perf_record

# Each method of programs/Calls.java, and those that it calls.
CALLS = {
    "main": "repeat victim",
    "victim": "invalidate value",
    "invalidate": "repeat",
    "repeat": "round",
    "round": "dispatch adapt recover intrinsics down throughHandle",
    "dispatch": "take",
    "take": "leaf",
    "adapt": "interpreted",
    "interpreted": "wide",
    "wide": "leaf",
    "recover": "fail",
    "fail": "leaf",
    "down": "up",
    "up": "dispatch",
    "throughHandle": "target",
    "target": "leaf",
}
EDGES = {(caller, callee) for caller, callees in CALLS.items() for callee in callees.split()}
NO_CALLER = (
    # Native frames of the JVM's start hold untouched pages, where the kernel's copy ends.
    r"Threads::create_vm;(?!.*call_stub)|Cgroup\w+::",
    # These stubs overwrite their return address before they leave. What they call still counts.
    r"(OptoRuntime::ExceptionBlob|Runtime1::handle_exception_from_callee_blob)$",
)
IS_CUT = re.compile(rf"\[incomplete\];(?!{'|'.join(NO_CALLER)})")
# A loop that C2 has compiled before its method makes C1's code deoptimize in every call.
NO_LOOPS_FOR_C2 = "-XX:Tier4BackEdgeThreshold=2000000000"
CALLS_FLAGS = (
    f"-Djava.library.path={TEST_BIN}",
    "-XX:CompileCommand=quiet",
    "-XX:CompileCommand=dontinline,Calls*::*",
    "-XX:CompileCommand=inline,Calls*::value",
    "-XX:CompileCommand=exclude,Calls::interpreted",
)


def methods_of(frames):
    found = (re.match(r"Calls(?:\$\w+)?\.(\w+)", frame) for frame in frames)
    return [match[1] for match in found if match]


class StackScenario(JvmScenario, RecordingScenario):
    def calls(self, *flags, milliseconds=400):
        return self.java(*CALLS_FLAGS, *flags, "Calls", milliseconds)

    def record_calls(self, *flags):
        java = self.with_agent_from_start(self.calls(NO_LOOPS_FOR_C2, *flags))
        recorder = self.start_record("--tiers", "--", *java)
        print(file=recorder.stdin, flush=True)
        return self.finish_record(recorder)

    def assert_whole(self, report):
        """Returns the main thread's stacks, and the few of them that are cut."""
        stacks = Counter({s: n for s, n in report.stacks.items() if s[0] == "main"})
        cut = Counter({s: n for s, n in stacks.items() if IS_CUT.search(";".join(s))})
        # A short run has too few samples for a share: one in a deoptimization would exceed it.
        self.assertLessEqual(sum(cut.values()), 3 + sum(stacks.values()) / 200, cut)
        return stacks, cut

    def assert_whole_and_true(self, report):
        stacks, cut = self.assert_whole(report)
        seen = set()
        for stack in stacks:
            methods = methods_of(stack)
            edges = set(zip(methods, methods[1:]))
            self.assertLessEqual(edges, EDGES, stack)
            if methods and stack not in cut:
                self.assertEqual((methods[0], "JavaMain" in stack), ("main", True), stack)
            seen |= edges
        hot = {("down", "up"), ("adapt", "interpreted"), ("round", "recover")}
        self.assertLessEqual(hot, seen)
        self.assertGreater(report.weight(r"Calls\.down.*;Java_Calls_down;.*call_stub;Calls\.up"), 0)


class Stacks(StackScenario):
    @on_every_jdk
    def test_calls_of_every_kind(self):
        report = self.record_calls()
        self.assert_whole_and_true(report)
        # All the while, the frame of this compiled method was deoptimized.
        self.assertGreater(report.weight(r"main;Calls\.victim \[tier \d\];Calls\.invalidate"), 0)

    def test_code_that_ran_long_before_the_first_event(self):
        self.need_jdk(11, "compiler until its agents have started")
        with ZipFile(self.scratch / "slow.jar", "w") as jar:
            jar.writestr("META-INF/MANIFEST.MF", "Premain-Class: SlowAgent\n")
        frees_nothing = ("-Xmn64m", "-XX:ReservedCodeCacheSize=1g")
        # With the variable, that agent's start comes before ours.
        java = self.with_agent_from_start(self.java("-Xbatch", C1_ALONE, *frees_nothing, "SlowAgent"))
        report = self.record("--tiers", "--", *java, env={"JAVA_TOOL_OPTIONS": "-javaagent:slow.jar"})
        self.assertGreater(report.weight(r"SlowAgent\.premain.*;Work\.outer \[tier 1"), 0)

    def test_gdb_walks_through_compiled_code(self):
        self.need_tools("gdb")
        flags = (agent("sinks=gdb"), "-Xbatch", "-XX:CompileCommand=compileonly,Calls::*")
        # A caller that is compiled later could be running before it is published.
        jvm = self.start(*self.calls(*flags, "-XX:-UseOnStackReplacement", milliseconds=200_000))
        self.assertEqual(jvm.stdout.readline(), "ready\n")
        print(file=jvm.stdin, flush=True)
        commands = ("handle SIGSEGV SIGILL nostop noprint", "break Java_Calls_down", "continue", "bt")

        def backtrace():
            result = self.run_command(
                *("gdb", "-nx", "-batch", "-p", jvm.pid, *(f"-ex={each}" for each in commands)),
                status=None,
            )
            if "ptrace: Operation not permitted" in result.stderr:
                self.skipTest("this machine does not allow ptrace")
            return re.search(r"Calls\.round \[tier", result.stdout) and result.stdout

        output = self.wait_until(backtrace, "Calls.round is compiled")
        self.assertRegex(
            output,
            r"(?s)#0 [^\n]*Java_Calls_down.*Calls\.down \[native\].*Calls\.round \[tier"
            r".*call_stub.*JavaMain",
        )
        self.assertNotIn("Backtrace stopped", output)

    @on_every_jdk
    def test_a_virtual_thread_lies_on_its_carrier(self):
        self.need_jdk(21, "virtual threads")
        report = self.record("--", *self.with_agent_from_start(self.java("Parking")))
        work = report.weight(r"Parking\.work")
        parked = report.weight(r"ForkJoinWorkerThread\.run.*;\[outer frames parked\];.*Parking\.work")
        whole = report.weight(r"ForkJoinWorkerThread\.run.*;Parking\.run.*;Parking\.work")
        self.assertGreater(parked, 0)
        self.assertEqual(parked + whole, work)
        self.assertEqual(report.weight(r"\[unknown\]|\[incomplete\];start_thread"), 0)


class WithoutAgent(StackScenario):
    def test_perfs_command_line_tells_of_frame_pointers(self):
        def calls_under_main(flag):
            options = ("-F", 999, "--all-user", "--call-graph", "dwarf,32768")
            data = perf_record(self, *self.calls(flag, milliseconds=100), options=options, input="\n")
            return self.flame(data).weight(r";JavaMain;.*;\[unknown\];\[unknown\]")

        self.assertGreater(calls_under_main("-XX:+PreserveFramePointer"), 0)
        self.assertEqual(calls_under_main("-XX:-PreserveFramePointer"), 0)


class Audit(StackScenario):
    """frames/audit.c checks the steps of all the code that a JVM makes."""

    @on_every_jdk
    def test_steps_agree_with_the_jvm_and_instructions_with_zydis(self):
        audit = f"-agentpath:{TEST_BIN}/libjvm_audit.so=audit"
        result = self.run_command(*self.calls(audit, milliseconds=200), input="\n")
        lines = (self.scratch / "audit").read_text().split("\n")[:-1]  # the exit may cut the last
        rows = [line.split("\t") for line in lines]
        self.assertEqual([row for row in rows if row[4] != "0"], [], result.stderr)
        self.assertGreater(sum(int(row[3]) for row in rows), 100, "call sites")
        dispatch = [row for row in rows if re.fullmatch(".table_stub", row[5])]
        self.assertEqual({row[1] == row[2] for row in dispatch}, {False})
        # What is left is padding, a prologue that will not run again, or the path to a crash.
        methods = [row for row in rows if row[0] != "stub" or re.match("I2C|sha", row[5])]
        self.assertEqual([row for row in methods if int(row[2]) > 64 + int(row[1]) / 20], [])
