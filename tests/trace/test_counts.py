"""What trace counts in a small JIT, by uprobes and by hardware breakpoints."""

import os
import platform
import pty
import re
import shutil
import signal
import time
from pathlib import Path

from support.scenario import NOBODY, TEST_BIN, as_user, json_lines
from support.tools import Bpftrace
from tracing import Trace, TraceScenario

JOURNAL_FLAGS_OFFSET = 92
OLD_KERNEL = {"LD_PRELOAD": TEST_BIN / "libtrace_old_kernel.so"}


def call_everywhere(target, name):
    """Makes 4,407 calls in the process, and some in its child."""
    target.do("call-pool", name, 1000)
    target.do("call-new", name, 100)
    target.do("call-child", name, 50)
    target.do("call", name, 7)


class Images(TraceScenario):
    def setUp(self):
        super().setUp()
        self.need_uprobes()

    def count_and_time(self, **options):
        target = self.target("install-safe leaf", "install thrower", "install idle", "install other")
        target.do("call", "leaf", 5)
        trace = Trace(self, target.pid, "--latency", "leaf", "thrower", "idle", **options)
        descriptors = trace.descriptors()
        for name in ("leaf", "thrower", "other"):
            call_everywhere(target, name)
        self.assertEqual(trace.finish(), {"leaf": 4407, "thrower": 4407, "idle": 0})
        self.assertEqual({(r["by"], r["uncounted_ns"]) for r in trace.rows.values()}, {("uprobe", 0)})

        latency = trace.rows["leaf"]["latency"]
        self.assertEqual(latency["calls"], 4407)
        self.assertEqual(sum(bucket["count"] for bucket in latency["buckets"]), 4407)
        floor = sum(bucket["from_ns"] * bucket["count"] for bucket in latency["buckets"])
        self.assertTrue(floor <= latency["total_ns"] < 2 * floor, latency)
        self.assertNotIn("latency", trace.rows["thrower"])
        self.assertIn("2 of the 3 symbols get no histogram", trace.said)
        return descriptors

    def test_exact_on_four_threads_and_times_only_safe_symbols(self):
        self.count_and_time()

    def test_the_same_on_a_kernel_without_multi_uprobe_links(self):
        self.assertEqual(self.count_and_time(env=OLD_KERNEL).count("anon_inode:[perf_event]"), 4)

    def test_a_loop_to_the_first_instruction_gives_hits_and_no_count(self):
        target = self.target("install-loop loop")
        trace, table = (Trace(self, target.pid, "--latency", "loop", json=json) for json in (True, False))
        target.do("call loop 3")
        self.assertEqual(trace.finish(), {"loop": None})
        row = trace.rows["loop"]
        self.assertEqual((row["hits"], row["lower_bound"], row.get("latency")), (24, False, None))
        target.process.stdin.close()
        self.assertRegex(table.output(), r" ~ 24 +loop +\(it loops back.*\n$")

    def test_patterns(self):
        target = self.target("many 200", "install a[1]", "install a1")
        trace = Trace(self, target.pid, "Many::1?", "19*", "a[1]", "Many::199", "tpyo")
        target.do("call", "Many::199", 3)
        counts = trace.finish()
        numbers = [*range(10, 20), *range(190, 200)]
        self.assertEqual(set(counts), {"a[1]", *(f"Many::{number}" for number in numbers)})
        self.assertEqual(next(iter(counts.items())), ("Many::199", 3))
        self.assertEqual(re.findall("nothing matched[^;]*", trace.said), ["nothing matched 'tpyo'"])

    def test_follows_later_code_and_lets_go_of_retired_code(self):
        target = self.target()
        trace = Trace(self, target.pid, "late")
        is_attached = lambda: any("link" in n or "perf_event" in n for n in trace.descriptors())
        for _ in range(3):
            target.do("install", "late")
            trace.catch_up()
            target.do("call-pool", "late", 10)
            self.assertTrue(is_attached())
            target.do("retire", "late")
        self.wait_until(lambda: not is_attached(), "the links are closed")
        self.assertEqual(trace.finish(), {"late": 120})
        self.assertGreater(trace.rows["late"]["uncounted_ns"], 0)
        self.assertTrue(trace.rows["late"]["lower_bound"])

    def test_follows_an_exec(self):
        target = self.target("install before")
        trace = Trace(self, target.pid, "*")
        target.do("call", "before", 3)
        target.do("exec")
        target.do("install", "after")
        self.wait_until(lambda: trace.reads_journal_of(target.pid), "trace has changed over")
        trace.catch_up()
        target.do("call", "after", 4)
        self.assertEqual(trace.finish(), {"before": 3, "after": 4})

    def test_killing_it_in_mid_call_leaves_the_process_whole(self):
        target = self.target("install-safe leaf", "publish 0 own")
        trace = Trace(self, target.pid, "--latency", "*")
        target.process.stdin.write("call-pool leaf 100000\n")
        target.process.stdin.flush()
        trace.catch_up()
        trace.process.kill()
        trace.process.wait()
        target.read()
        again = Trace(self, target.pid, "*")
        for name in ("leaf", "own"):
            target.do("call-pool", name, 1)
        self.assertEqual(again.finish(), {"leaf": 4, "own": 4})

    def test_names_the_code_of_an_exec_just_before_the_end(self):
        target = self.target("install before")
        trace = Trace(self, target.pid, "*")
        target.do("exec")
        target.do("install", "after")
        self.assertEqual(trace.finish(), {"before": 0, "after": 0})
        self.assertGreater(trace.rows["after"]["uncounted_ns"], 0)

    def test_exact_after_the_first_thread_has_ended(self):
        for env in ({}, OLD_KERNEL):
            target = self.target("install early")
            trace = Trace(self, target.pid, "early", "late", env=env)
            for command in ("call-pool early 10", "end-main", "install late"):
                target.do(command)
            trace.catch_up()
            afterwards = Trace(self, target.pid, "late", env=env)
            target.do("call-pool early 1")
            target.do("call-new late 2")
            self.assertEqual(afterwards.finish(), {"late": 8})
            self.assertEqual(trace.finish(), {"early": 44, "late": 8})
            self.assertIn("first thread", trace.said)

    def test_instructions_that_uprobes_cannot_step_get_breakpoints(self):
        if platform.machine() != "x86_64" or " avx " not in Path("/proc/cpuinfo").read_text():
            self.skipTest("these are instructions of x86-64 with AVX")
        target = self.target("many 6", "install-vector vector", "install-locked locked")
        trace = Trace(self, target.pid, "*")
        for name in ("vector", "locked", "Many::5"):
            target.do("call", name, 10)
        trace.finish()
        self.assertEqual(
            {name: (row["count"], row["by"]) for name, row in trace.rows.items() if row["count"]},
            {"vector": (10, "breakpoint"), "locked": (10, "breakpoint"), "Many::5": (10, "uprobe")},
        )

    def test_a_deleted_image_in_another_namespace(self):
        target = self.target("install stub", wrapper=("unshare", "--mount"))
        for image in self.dir.glob("*.elf"):
            image.unlink()
        trace = Trace(self, target.pid, "stub")
        target.do("call", "stub", 9)
        self.assertEqual((trace.finish(), trace.rows["stub"]["by"]), ({"stub": 9}, "uprobe"))

    def test_text_has_a_table_and_histograms(self):
        target = self.target("install-safe leaf", "install e\x1b[2Jvil")
        trace = Trace(self, target.pid, "--latency", "*", json=False)
        target.do("call", "leaf", 12)
        target.process.stdin.close()
        output = trace.output()
        self.assertRegex(output, r"COUNT +UNCOUNTED +SYMBOL\n +12 +leaf\n +0 +e\\x1b\[2Jvil\n")
        self.assertRegex(output, r"leaf: 12 calls, mean [\d.]+ .?s\n +from +[\d.]+ .?s +\d+  #")

    def test_runs_with_its_callers_privileges(self):
        self.need_sampling()
        build = self.private_build()
        os.chown(self.dir, NOBODY, NOBODY)
        program = shutil.copy(TEST_BIN / "trace-target", build / "bin")
        nobody = {"env": {"LD_LIBRARY_PATH": build / "lib"}, **as_user(NOBODY)}
        roots = self.target()
        refused = self.run_command(
            build / "bin/stubscope", "trace", "-p", roots.pid, "*", status=1, **nobody
        )
        self.assertIn("permission denied", refused.stderr)

        if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2:
            self.skipTest("kernel.perf_event_paranoid forbids a user's breakpoints")
        own = self.target("install stub", program=program, **nobody)
        trace = Trace(self, own.pid, "stub", program=build / "bin/stubscope", **nobody)
        own.do("call-pool", "stub", 10)
        self.assertEqual((trace.finish(), trace.rows["stub"]["by"]), ({"stub": 40}, "breakpoint"))
        self.assertIn("cannot use uprobes", trace.said)


class Anonymous(TraceScenario):
    def setUp(self):
        super().setUp()
        self.need_sampling()

    def test_exact_on_four_threads(self):
        target = self.target("publish 0 own", "install cached", env={"STUBSCOPE_CODE_CACHE": "anonymous"})
        trace = Trace(self, target.pid, "own", "cached")
        call_everywhere(target, "own")
        call_everywhere(target, "cached")
        self.assertEqual(trace.finish(), {"own": 4407, "cached": 4407})
        self.assertEqual({row["by"] for row in trace.rows.values()}, {"breakpoint"})
        self.assertRegex(trace.said, "breakpoints: 4 at a time.*microseconds")

    def test_follows_more_recompilations_than_there_are_breakpoints(self):
        target = self.target("publish 0 steady")
        trace = Trace(self, target.pid, "steady", "hot")
        for slot in range(1, 8):
            target.do("publish", slot, "hot")
            trace.catch_up()
            target.do("call-pool", "hot", 5)
            target.do("call", "steady", 1)
        self.assertEqual(trace.finish(), {"hot": 140, "steady": 7})
        self.assertEqual(trace.rows["steady"]["uncounted_ns"], 0)
        self.assertGreater(trace.rows["hot"]["uncounted_ns"], 0)

    def test_follows_an_exec(self):
        target = self.target("publish 0 before")
        trace = Trace(self, target.pid, "*")
        for command in ("call before 3", "exec", "publish 0 after"):
            target.do(command)
        self.wait_until(lambda: trace.reads_journal_of(target.pid), "trace has changed over")
        trace.catch_up()
        target.do("call after 4")
        self.assertEqual(trace.finish(), {"before": 3, "after": 4})

    def test_a_reused_address_does_not_count_for_the_old_name(self):
        target = self.target("publish 0 old", "publish 1 freed")
        trace = Trace(self, target.pid, "old", "freed")
        target.do("call", "old", 10)
        trace.catch_up()
        trace.process.send_signal(signal.SIGSTOP)
        self.wait_until(lambda: ") T" in Path(f"/proc/{trace.process.pid}/stat").read_text(), "it stops")
        for command in ("publish 0 new", "call new 500", "call freed 20", "retire freed"):
            target.do(command)
        trace.process.send_signal(signal.SIGCONT)
        self.assertEqual(trace.finish(), {"old": 10, "freed": 20})
        self.assertEqual([trace.rows[name]["uncertain"] for name in ("old", "freed")], [500, 0])

    def test_follows_each_kind_of_file_when_it_is_rewritten(self):
        for sink in ("journal", "perfmap", "jitdump"):
            with self.subTest(sink=sink):
                env = {"STUBSCOPE_SINKS": sink, "STUBSCOPE_DISK_LIMIT": "65536"}
                target = self.target("publish 0 old", "publish 1 steady", env=env)
                trace = Trace(self, target.pid, "old", "new", "steady")
                target.do("call old 10")
                target.do("call steady 1")
                trace.catch_up()
                for _ in range(400):
                    target.do("publish", 2, "filler" * 35)
                target.do("publish 0 new")
                trace.catch_up()
                target.do("call new 500")
                target.do("call steady 1")
                self.assertEqual(trace.finish(), {"new": 500, "old": 10, "steady": 2})

    def test_a_count_that_may_lack_calls_is_a_lower_bound(self):
        target = self.target("publish 0 whole", "publish 1 early", "publish 2 Jit::late", "inline early")
        traces = [Trace(self, target.pid, *names) for names in (["whole", "early"], ["late"])]
        target.do("inline late")
        for name in ("whole", "early", "Jit::late"):
            target.do("call", name, 3)
        rows = {}
        for trace in traces:
            self.assertEqual(set(trace.finish().values()), {3})
            rows.update(trace.rows)
        bounds = {name: row["lower_bound"] for name, row in rows.items()}
        self.assertEqual(bounds, {"whole": False, "early": True, "Jit::late": True})
        self.assertIn("inlined", rows["early"]["missing"])

    def test_a_perf_map_gives_a_lower_bound_and_none_for_a_shared_name(self):
        names = ("alone", "parts", "parts", "[JIT] block@a.rb:2")
        commands = (f"publish {slot} {name}" for slot, name in enumerate(names))
        target = self.target(*commands, env={"STUBSCOPE_SINKS": "perfmap"})
        trace = Trace(self, target.pid, "*", json=False)
        target.do("call alone 5")
        target.do("call parts 5")
        for name, reason in (("parts", "several ranges"), ("block", "YJIT")):
            self.assertIn(reason, self.stubscope("probe", "-p", target.pid, name, status=1).stderr)
        target.process.stdin.close()
        self.assertRegex(
            trace.output(),
            r" >= 5 +alone .*inlined.*\n +- .* block@a.rb:2 .*YJIT.*\n +- .* parts .*several ranges",
        )

    def test_what_may_be_a_python_generator_gives_hits_and_no_count(self):
        name = "py::walk:/a.py"
        target = self.target(f"publish 0 {name}")
        trace = Trace(self, target.pid, "walk")
        target.do("call", name, 5)
        self.assertEqual((trace.finish(), trace.rows[name]["hits"]), ({name: None}, 5))

    def test_a_watchpoint_sees_the_main_thread(self):
        target = self.target("publish 0 own")
        probe = self.stubscope("probe", "-p", target.pid, "own")
        self.assertIn("sees only the main thread", probe.stderr)
        bpftrace = Bpftrace(self, target.pid, f"{probe.stdout} {{ @calls = count() }}")
        call_everywhere(target, "own")
        self.assertEqual(bpftrace.finish(), {"@calls": 7})

    def test_five_functions_are_refused_and_a_late_fifth_waits(self):
        target = self.target(*(f"publish {slot} f{slot}" for slot in range(4)))
        started = time.monotonic_ns()
        trace = Trace(self, target.pid, "f*")
        for slot in range(4, 64):
            target.do("publish", slot, "f4")
        trace.catch_up()
        self.assertEqual(trace.finish(), {"f0": 0, "f1": 0, "f2": 0, "f3": 0, "f4": None})
        self.assertIn("no hardware breakpoint was free", trace.rows["f4"]["obstacle"])
        self.assertLess(trace.rows["f4"]["uncounted_ns"], time.monotonic_ns() - started)
        refused = self.stubscope("trace", "-p", target.pid, "f*", status=1)
        self.assertRegex(refused.stderr, "5 of the matching functions .* 4 hardware breakpoints")

    def test_ends_with_what_it_has_when_the_journal_stops(self):
        target = self.target("publish 0 hot")
        trace = Trace(self, target.pid, "hot")
        target.do("call", "hot", 6)
        trace.catch_up()
        with next(self.dir.glob("*.journal")).open("r+b") as journal:
            journal.seek(JOURNAL_FLAGS_OFFSET)
            journal.write(b"\1")
        self.assertEqual(trace.finish(status=1, interrupt=False), {"hot": 6})
        self.assertIn("has stopped", trace.said)

    def test_is_live_on_a_terminal(self):
        target = self.target("publish 0 hot")
        terminal, follower = pty.openpty()
        self.addCleanup(os.close, terminal)
        self.addCleanup(os.close, follower)
        trace = Trace(self, target.pid, "hot", json=False, stdout=follower)
        target.do("call", "hot", 321)
        shown = b""
        # The cursor goes back to the top of the two lines.
        while not re.search(rb" 321 +hot\r\n.*\x1b\[2A", shown):
            shown += os.read(terminal, 4096)
        self.assertIsNone(trace.process.poll())

    def test_duration(self):
        target = self.target("publish 0 hot")
        result = self.stubscope("trace", "-p", target.pid, "--duration", 0.05, "--json", "hot")
        self.assertEqual([row["symbol"] for row in json_lines(result.stdout)], ["hot"])


class Refusals(TraceScenario):
    def test_each_names_its_cause(self):
        target = self.target()
        silent = self.start("cat")
        for arguments, status, message in (
            (["x"], 2, "needs -p"),
            (["-p", target.pid], 2, "needs PATTERN"),
            (["-p", target.pid, "-d", "0", "x"], 2, "above 0"),
            (["-p", 2**31 - 1, "x"], 1, "there is no process"),
            (["-p", silent.pid, "x"], 1, "no journal, jitdump or perf map"),
            (["-p", target.pid, "--probes", "x"], 1, "JVM"),
            (["-p", target.pid, "-d", "0.01", "x"], 1, "nothing matched"),
        ):
            with self.subTest(arguments=arguments):
                result = self.stubscope("trace", *arguments, status=status)
                self.assertEqual(result.stdout, "")
                self.assertIn(message, result.stderr)

    def test_no_return_probes_where_seccomp_would_see_them(self):
        if platform.machine() != "x86_64":
            self.skipTest("only on x86-64 does a return probe make a system call")
        target = self.target("confine")
        fatal = ("6.11.0-29-generic", "6.12.9", "6.13.2-arch1")
        for release in (*fatal, "6.8.0-45", "6.12.38+deb13", "6.13.10"):
            result = self.stubscope(
                *("trace", "-p", target.pid, "--latency", "-d", "0.001", "x"),
                env={**OLD_KERNEL, "KERNEL_RELEASE": release},
                status=1,
            )
            self.assertIn("seccomp" if release in fatal else "nothing matched", result.stderr)
