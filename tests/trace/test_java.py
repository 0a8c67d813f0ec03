"""trace and probe on Java methods, and the examples of their docs. tests/jvm tests the agent."""

import os
import platform
import re
import shlex
import shutil
import signal
import sys

from support.daemon import Producer
from support.scenario import NOBODY, SOURCE, STUBSCOPE, TEST_BIN, as_user, json_lines
from support.tools import Bpftrace
from tracing import Trace, TraceScenario

sys.path.append(str(SOURCE / "tests/jvm"))
from jdks import JDKS, JvmScenario, agent, on_every_jdk, on_one_jdk

CLASSES = TEST_BIN / "trace-classes"
ADD, ADD_AT_PRICE = "com.shop.Cart.add(int)", "com.shop.Cart.add(int, long)"
CHECKOUT = "com.shop.CartService.checkout"
CRC = "StubRoutines::updateBytesCRC32"


class ShopScenario(JvmScenario, TraceScenario):
    def shop(self, *flags, classes=CLASSES, **options):
        command = self.java("-XX:+UseSerialGC", *flags, classes=classes)
        return Producer(self, wrapper=command, program="com.shop.Shop", **options)


class Methods(ShopScenario):
    @on_every_jdk
    def test_overloads_late_classes_and_refusals_beside_a_stub(self):
        self.need_jdk(11, "tracing of methods")
        self.need_sampling()
        jvm = self.shop()
        trace = Trace(self, jvm.pid, "Cart.add", "Late*.run", "Object.hashCode", "updateBytesCRC32")
        self.assertIn("cannot count java.lang.Object.hashCode", trace.said)
        self.assertIn("so far no symbol matches 'Late*.run'; no such class is loaded", trace.said)
        jvm.do("shop")
        jvm.do("late")
        exact = {ADD: 1000, ADD_AT_PRICE: 1000, "com.shop.LateService.run": 1, CRC: 1}
        self.assertEqual(trace.finish(), {**exact, "java.lang.Object.hashCode": None})
        self.assertFalse(any(row["lower_bound"] for row in trace.rows.values()))
        self.assertEqual(trace.rows[ADD]["by"], "bytecode")
        self.assertNotIn("nothing matched", trace.said)

    @on_one_jdk
    def test_slow_calls_and_a_detach_without_root(self):
        build, user = self.private_build(), {}
        if os.geteuid() == 0:
            os.chown(self.dir, NOBODY, NOBODY)
            user = as_user(NOBODY)
        program = build / "bin/stubscope"
        jvm = self.shop(classes=shutil.copytree(CLASSES, build / "classes"), **user)
        trace = Trace(self, jvm.pid, "--slower-than", "10ms", "*Service.checkout", program=program, **user)
        jvm.do("shop")
        self.run_command(program, "detach", jvm.pid, **user)
        *slow, row = json_lines(trace.output())
        self.assertIn("the agent was detached", trace.said)
        self.assertEqual((row["symbol"], row["count"], row["latency"]["calls"]), (CHECKOUT, 3, 3))
        self.assertEqual([(call["slow_call"], call["thread"]) for call in slow], [(CHECKOUT, "main")] * 3)
        for call in slow:
            self.assertGreaterEqual(call["duration_ns"], 10_000_000)
            methods = [frame.split("(")[0].rsplit(".")[-1] for frame in call["stack"]]
            self.assertEqual(methods, ["checkout", "shop", "main"])

    @on_one_jdk
    def test_a_histogram_says_what_it_leaves_out(self):
        jvm = self.shop()
        trace = Trace(self, jvm.pid, "--latency", "LateService.<init>", "shop.Order.<init>", json=False)
        jvm.do("late")
        trace.process.send_signal(signal.SIGINT)
        output = trace.output()
        self.assertRegex(output, r"LateService.<init>: 3 calls, mean .*; leaves out 1 .* super\(\)")
        self.assertRegex(output, r"Order.<init>: 4 calls, mean [^;]*?\n")

    @on_one_jdk
    def test_each_mistake_gets_its_advice(self):
        jvm = self.shop()
        for arguments, status, message in (
            (["probe", "Cart.add"], 1, f"name one of them: '{ADD}' or '{ADD_AT_PRICE}'"),
            (["probe", "Cart.add(long)"], 1, f"did you mean '{ADD}' or '{ADD_AT_PRICE}'?"),
            (["probe", "CartService.chekout"], 1, "did you mean 'com.shop.CartService.checkout'?"),
            (["probe", "Cart.toString"], 1, "declares no such method"),
            (["probe", "Object.hashCode"], 1, "cannot probe java.lang.Object.hashCode(): it is"),
            (["probe", "--exit", CRC], 2, "--exit needs"),
            (["trace", "-d", 0.01, "Kart.add"], 1, "nothing matched 'Kart.add'; no such class"),
            (["trace", "-d", 0.01, "LateS*"], 1, "write '*.LateS*' for a method or 'LateS*.*' for a"),
            (["trace", "--slower-than", "10", "Cart.add"], 2, "such as 10ms"),
            (["trace", "--slower-than", "0.1ns", "Cart.add"], 2, "above 0"),
            (["trace", "--slower-than", "1s", CRC], 1, "needs a JVM, and a method"),
        ):
            with self.subTest(arguments=arguments):
                result = self.stubscope(*arguments, "-p", jvm.pid, status=status)
                self.assertEqual(result.stdout, "")
                self.assertIn(message, result.stderr)

    @on_one_jdk
    def test_a_jvm_that_forbids_attaching_gives_lower_bounds(self):
        self.need_sampling()
        flags = ("-XX:+DisableAttachMechanism", "-Xbatch", "-XX:TieredStopAtLevel=1")
        jvm = self.shop(agent(), *flags)
        listed = lambda: self.stubscope("list", "-p", jvm.pid).stdout
        self.wait_until(lambda: "Cart.add" in listed(), "add is published")
        trace = Trace(self, jvm.pid, "Cart.add")
        trace.finish()
        self.assertIn("so only compiled methods are counted", trace.said)
        self.assertEqual({row["lower_bound"] for row in trace.rows.values()}, {True})


def commands_of(page):
    """The lines of its shell examples that are about a process."""
    blocks = re.findall(r"```sh\n(.*?)```", (SOURCE / "docs" / page).read_text(), re.S)
    return [line for block in blocks for line in block.splitlines() if re.search("PID|stacks.txt", line)]


class Docs(ShopScenario):
    """Each example runs while the shop fills one cart, and must show the figures given here."""

    def shell(self, line):
        """bpftrace's arguments come back, since it must be waited for and interrupted."""
        functions = 'sudo() { "$@"; }; bpftrace() { printf %s "$4"; }; set -eo pipefail; '
        path = f"{STUBSCOPE.parent}:{os.environ['PATH']}"
        return self.run_command("bash", "-c", functions + line, env={"PATH": path}).stdout

    def save_stacks(self, process, program, work):
        """As text, which `Bpftrace` does not give. The first stack ends it."""
        announce = 'interval:ms:20 { printf("attached\\n"); if (@seen) { clear(@seen); exit(); } }'
        program += program.partition("{")[0] + "{ @seen = 1 }" + announce
        bpftrace = self.start("bpftrace", "-B", "line", "-p", process.pid, "-e", program)
        self.assertIn("attached\n", bpftrace.stdout)
        process.do(work)
        text = bpftrace.stdout.read().replace("attached\n", "")
        (self.scratch / "stacks.txt").write_text(text)
        return text

    def run_example(self, line, process, work):
        line = line.replace("PID", str(process.pid))
        if "stubscope trace" in line:
            arguments = shlex.split(line.partition(str(process.pid))[2], comments=True)
            trace = Trace(self, process.pid, *arguments, "-d", 1000, json=False)
            process.do(work)
            trace.process.send_signal(signal.SIGINT)
            return trace.output()
        if not line.startswith("sudo bpftrace"):
            return self.shell(line)
        program = self.shell(line.removesuffix("> stacks.txt"))
        if line.endswith("> stacks.txt"):
            return self.save_stacks(process, program, work)
        bpftrace = Bpftrace(self, process.pid, program)
        process.do(work)
        return str(bpftrace.finish())

    def check(self, commands, expected):
        self.need_uprobes()
        self.jdk = JDKS[-1]
        jvm = self.shop()
        for line, pattern in zip(commands, expected, strict=True):
            with self.subTest(line):
                self.assertRegex(self.run_example(line, jvm, "shop"), pattern)

    @on_one_jdk
    def test_trace(self):
        expected = (
            r" 3 +com.shop.CartService.checkout\n +1 +com.shop.CartService.fill",
            r"Cart.add\(int, long\): 1000 calls, mean",
            r'took .* on thread "main", with stack 1:\n\tat com.shop.CartService.checkout\(Shop.java:\d+\)\n'
            r"(\tat .*\n){2}.* with stack 1\n",
            rf"{CRC}: 1 calls, mean",
            r"\n +[1-9]\d* +Interpreter::invoke",
        )
        self.check(commands_of("reference/trace.md"), expected)

    @on_one_jdk
    def test_bpftrace(self):
        expected = (
            rf"'@items': {sum(range(1000))}\b",
            r"'': 1, 'Ann': 2",
            r"'min': 2097152, 'max': 4194303, 'count': 84\}\]",  # 5 * (0 + ... + n), from n = 916
            "^$",
            "^$",
            CRC,
            f'^uprobe:.*:"{CRC}"$',
            r"'min': 64, 'max': 127, 'count': 1\}",
            CRC,
            "^$",
            r"Cart.add\(int\): 1000 calls",
            r" >= \d+ +StubRoutines::jbyte_arraycopy ",
        )
        self.check([line for line in commands_of("guides/bpftrace.md") if "work" not in line], expected)
        self.assertTrue((self.scratch / "callers.html").exists())
        drawn = self.stubscope("flame", "stacks.txt", "-o", "-").stdout
        self.assertRegex(drawn, rf"^.+;{CRC} 1\n$")

    def test_a_watchpoint_on_node(self):
        self.need_tools("node")
        if platform.machine() != "x86_64":
            self.skipTest("the example reads x86-64's stack")
        command = ("node", "--allow-natives-syntax", "--no-sparkplug", "--perf-basic-prof")
        node = Producer(self, wrapper=command, program=SOURCE / "tests/trace/programs/calls.js")
        node.do("optimize")
        [line] = (line for line in commands_of("guides/bpftrace.md") if "work" in line)
        self.assertEqual(self.run_example(line, node, "call 100"), str({"@": sum(range(100))}))
