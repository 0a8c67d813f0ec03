"""trace on the template interpreter, on every JDK, and on node."""

import platform
import re
import sys
from pathlib import Path

from support.daemon import Producer
from support.scenario import SOURCE, STUBSCOPE, TEST_BIN, json_lines, perf_map_of
from support.tools import node_version
from tracing import Trace, TraceScenario

sys.path.append(str(SOURCE / "tests/jvm"))
from jdks import JvmScenario, on_every_jdk, version_of

PROGRAMS = Path(__file__).resolve().parent / "programs"
CLASSES = TEST_BIN / "trace-classes"
CRC = "StubRoutines::updateBytesCRC32"


class Interpreter(TraceScenario):
    # fib(12) makes 465 calls. Of them 232 add, and 233 end the recursion.
    FIB_12 = {"Fib.fib": 465, "Interpreter::iadd": 232, "Interpreter::iload_0": 465 + 233 + 2 * 232}

    def count(self, cache):
        if platform.machine() != "x86_64":
            self.skipTest("the interpreter has templates only for x86-64")
        if not CLASSES.exists():
            self.missing_package("openjdk-17-jdk-headless")
        process = self.start(
            STUBSCOPE, "exec", "--wait", "--code-cache", cache, CLASSES / "Fib.class", "fib", 12
        )
        self.assertIn("waits", process.stderr.readline())
        trace = Trace(self, process.pid, "Fib.fib", "iadd", "iload_0")
        self.assertEqual(process.communicate("\n")[0], "144\n")
        self.assertEqual(trace.finish(interrupt=False), self.FIB_12)
        return {row["by"] for row in trace.rows.values()}

    def test_calls_and_bytecodes_in_an_image(self):
        self.need_uprobes()
        self.assertEqual(self.count("image"), {"uprobe"})

    def test_calls_and_bytecodes_in_anonymous_memory(self):
        self.need_sampling()
        self.assertEqual(self.count("anonymous"), {"breakpoint"})


class HotSpot(JvmScenario, TraceScenario):
    def start_jvm(self, *flags):
        self.need_sampling()
        command = self.java("-Xbatch", "-XX:+UseSerialGC", *flags, classes=CLASSES)
        return Producer(self, wrapper=command, program="Calls")

    def wait_for(self, jvm, symbols):
        def are_published():
            items = json_lines(self.stubscope("list", "-p", jvm.pid, "--json").stdout)
            return set(symbols) <= {item["symbol"] for item in items}

        self.wait_until(are_published, f"{symbols} are published")

    @on_every_jdk
    def test_methods_across_recompilation(self):
        jvm = self.start_jvm(
            *("-XX:CompileCommand=quiet", "-XX:CompileCommand=exclude,Calls.repeat"),
            *("-XX:Tier4InvocationThreshold=2000", "-XX:-UseDynamicNumberOfCompilerThreads"),
            "-XX:+IgnoreUnrecognizedVMOptions",  # JDK 8 lacks the last
        )
        # Threads that race lose updates of the JVM's counters. And one that has entered a copy just
        # as that is replaced enters the new one too, so that both count the call.
        jvm.do("warm 200")
        self.stubscope("attach", jvm.pid)
        tier_3 = ["Calls.shared [tier 3]", "Calls.own [tier 3]"]
        tier_4 = [name.replace("3", "4") for name in tier_3]
        self.wait_for(jvm, tier_3)

        throughout = Trace(self, jvm.pid, "Calls.shared [tier ?]")
        early = Trace(self, jvm.pid, "Calls.own [tier 3]")
        jvm.do("call 50")
        self.assertEqual(early.finish(), {"Calls.own [tier 3]": 200})
        jvm.do("warm 1000")
        self.wait_for(jvm, tier_4)
        throughout.catch_up()
        late = Trace(self, jvm.pid, "Calls.own [tier 4]")
        jvm.do("call 300")
        self.assertEqual(late.finish(), {"Calls.own [tier 4]": 1200})

        counts = throughout.finish()
        self.assertEqual(set(counts), {tier_3[0], tier_4[0]})
        self.assertGreater(counts[tier_3[0]], 200)
        self.assertGreaterEqual(counts[tier_4[0]], 1200)
        self.assertLessEqual(sum(counts.values()), 4 * 1350)
        self.assertGreater(throughout.rows[tier_4[0]]["uncounted_ns"], 0)

    @on_every_jdk
    def test_pages_move_only_with_probes(self):
        self.need_uprobes()
        # JDK 8's interpreter skips the stub while a safepoint begins, and biased locking makes some.
        jvm = self.start_jvm(*["-XX:-UseBiasedLocking"] * (version_of(self.jdk) < 17))
        jvm.do("checksum 1")

        def count(*arguments):
            trace = Trace(self, jvm.pid, *arguments)
            jvm.do("checksum 25")
            trace.finish()
            return trace.rows

        row = count(CRC)[CRC]
        self.assertEqual((row["count"], row["by"]), (100, "breakpoint"))
        self.assertNotIn(".elf", Path(f"/proc/{jvm.pid}/maps").read_text())
        refused = self.stubscope("trace", "-p", jvm.pid, "Interpreter::*", status=1)
        self.assertIn("add --probes", refused.stderr)

        row = count("--latency", CRC)[CRC]
        self.assertEqual((row["count"], row["latency"]["calls"]), (100, 100))

        rows = count("--probes", "StubRoutines::*", "Interpreter::iadd", "exception_handling")
        self.assertEqual((rows[CRC]["count"], rows[CRC]["by"]), (100, "uprobe"))
        self.assertEqual(rows["Interpreter::iadd"]["by"], "uprobe")
        for name in ("StubRoutines::jbyte_arraycopy", "Interpreter::exception_handling"):
            self.assertTrue(rows[name]["lower_bound"], name)
        if platform.machine() == "x86_64":
            table = rows["StubRoutines::float_sign_mask"]
            self.assertNotEqual(table["by"], "uprobe")


class Node(TraceScenario):
    def start_node(self, *flags):
        self.need_tools("node")
        self.need_sampling()
        command = ("node", "--allow-natives-syntax", "--no-sparkplug", "--perf-basic-prof", *flags)
        return Producer(self, wrapper=command, program=PROGRAMS / "calls.js")

    def test_a_function_before_and_after_it_is_optimized(self):
        node = self.start_node("--perf-prof", "--interpreted-frames-native-stack")
        trace = Trace(self, node.pid, "work")
        node.do("call 100")
        node.do("optimize")
        trace.catch_up()
        node.do("call 3000")
        interpreted, optimized = sorted(trace.finish(figure="hits").items(), key=lambda item: item[1])
        self.assertRegex(interpreted[0], r":~work .*calls.js:2")
        self.assertRegex(optimized[0], r":\*'?work .*calls.js:2")
        # The call that optimizes it comes through the one until node 24, and may be in time for
        # the other.
        self.assertEqual(interpreted[1], 101 if node_version(self) < 24 else 100)
        self.assertIn(optimized[1], (3000, 3001))
        # V8 lists its bytecode too, under the same name.
        row = trace.rows[interpreted[0]]
        self.assertEqual((row["uncounted_ns"], row.get("obstacle")), (0, None))

    def test_optimized_code_that_the_agent_publishes(self):
        self.need_tools("node")
        self.need_sampling()
        agent = self.stubscope("agent", "node").stdout.strip()
        command = ("node", "--allow-natives-syntax", "--no-sparkplug", "--require", agent)
        node = Producer(self, wrapper=command, program=PROGRAMS / "calls.js")
        node.do("call 100")
        node.do("optimize")
        published = perf_map_of(node.pid)
        self.wait_until(lambda: re.search(r"\*'?work ", published.read_text()), "it is published")
        trace = Trace(self, node.pid, "work */calls.js:*")
        node.do("call 3000")
        [(name, hits)] = trace.finish(figure="hits").items()
        self.assertRegex(name, r":\*'?work .*calls.js:2")
        self.assertEqual(hits, 3000)

    def test_the_resumptions_of_one_call_are_no_count(self):
        node = self.start_node("--interpreted-frames-native-stack")
        trace = Trace(self, node.pid, "pause */calls.js:*")
        node.do("await 10")
        trace.finish()
        [row] = trace.rows.values()
        self.assertEqual((row["count"], row["lower_bound"], row["hits"]), (None, False, 11))

    def test_bytecode_is_not_reported_as_never_called(self):
        node = self.start_node()
        trace = Trace(self, node.pid, "work")
        node.do("call 10")
        self.assertEqual(list(trace.finish(status=1).values()), [None])
        self.assertIn("--interpreted-frames-native-stack", trace.said)
        [name] = trace.rows
        self.assertIn("it is bytecode", self.stubscope("probe", "-p", node.pid, name, status=1).stderr)


class Ruby(TraceScenario):
    def test_blocks_of_one_name_give_no_count(self):
        self.need_tools("ruby")
        if self.run_command("ruby", "-e", "exit RUBY_VERSION >= '3.3'", status=None).returncode:
            self.skipTest("YJIT names its code from 3.3")
        ruby = Producer(self, wrapper=("ruby", "--yjit", "--yjit-perf"), program=PROGRAMS / "calls.rb")
        trace = Trace(self, ruby.pid, "*work*")
        ruby.do("go")
        self.assertEqual(set(trace.finish(status=1).values()), {None})
        self.assertIn("nothing was counted: YJIT gives each block", trace.said)
