"""Whole stacks of real programs under `stubscope record`."""

import shutil
import sys

from support.recording import RecordingScenario
from support.scenario import TEST_BIN

ENOUGH = 50
INCOMPLETE = r"^[^;]*;\[incomplete\]"
START = r"^[^;]*;_start;__libc_start_main\w*;[^;]*;main;"


class Stacks(RecordingScenario):
    def assert_whole(self, report, share=0.995):
        incomplete = [stack for stack in report.stacks if "[incomplete]" in stack]
        self.assertGreaterEqual(
            1 - report.weight(INCOMPLETE) / report.weight(), share, (report.stderr, incomplete[:9])
        )

    def assert_always_under(self, report, function, callers):
        self.assertGreater(report.weight(function), ENOUGH)
        self.assertEqual(report.weight(function), report.weight(callers), report.stderr)


class Native(Stacks):
    def test_libc_and_zlib_without_frame_pointers(self):
        # At the default rate, two samples in the dynamic loader's untouched pages would be 0.5%.
        report = self.record("-F", 3989, "--", TEST_BIN / "native_tables", "libraries", "libraries")
        self.assert_whole(report)
        self.assertGreater(report.weight(START + "use_libraries;compress.*;deflate"), ENOUGH)

    def test_the_vdso_signal_handlers_and_deep_recursion(self):
        report = self.record("--", TEST_BIN / "native_tables", "clock", "signal", "deep")
        self.assert_always_under(report, ";read_clock;", START + "read_clock;")
        self.assert_always_under(report, ";on_signal;", START + "raise_signal;.*;on_signal;")
        self.assert_always_under(
            report, ";descend;spin", START + "go_deep;(descend;){601}spin"
        )

    def test_new_threads_and_vfork(self):
        report = self.record("-F", 20000, "--", TEST_BIN / "native_tables", "clone")
        self.assertGreater(report.weight(START + "start_thread_and_child;"), 10)
        self.assertEqual(report.weight(INCOMPLETE + ";_*(clone|vfork)"), 0, report.stderr)

    def test_debug_frame_in_a_separate_compressed_file(self):
        self.need_tools("objcopy")
        program = shutil.copy(TEST_BIN / "native_debug_frame", self.scratch / "program")
        self.run_command(
            "objcopy", "--only-keep-debug", "--compress-debug-sections", program, "program.debug"
        )
        self.run_command("objcopy", "--strip-all", "--add-gnu-debuglink=program.debug", program)
        report = self.record("--", program, "deep")
        self.assert_always_under(report, ";descend;spin", START + "go_deep;(descend;){601}spin")

    def test_frame_pointers_reach_past_the_copy_of_the_stack(self):
        report = self.record("--", TEST_BIN / "native_frame_pointers", "large")
        self.assert_always_under(report, ";spin$", ";main;go_large;(large_frame;){4}spin$")


class Generated(Stacks):
    def record_jit(self, how, sinks):
        return self.record("--", TEST_BIN / "frameless_jit", how, env={"STUBSCOPE_SINKS": sinks})

    def test_code_without_frame_pointers_keeps_its_callers(self):
        for how, sinks in [
            ("publish", "journal"),
            ("publish", "jitdump"),
            ("install", "perfmap"),
            ("names", "jitdump"),
        ]:
            with self.subTest(how=how, sinks=sinks):
                report = self.record_jit(how, sinks)
                self.assert_always_under(report, ";inner", START + "run_generated;outer;inner")

    def test_no_caller_is_guessed_from_names_alone(self):
        report = self.record_jit("names", "journal")
        self.assert_always_under(report, ";inner", INCOMPLETE + ";inner")
        self.assertIn("generated code has no unwind rules", report.stderr)

    def test_the_files_of_perf_inject(self):
        self.need_tools("perf")
        perf = "perf record -k mono -e cpu-clock -F 999 --call-graph dwarf -o perf.data --".split()
        jit = TEST_BIN / "frameless_jit"
        self.run_command(*perf, jit, "publish", env={"STUBSCOPE_SINKS": "jitdump"})
        self.run_command(*"perf inject --jit -i perf.data -o injected.data".split())
        for dump in self.dir.glob("*.dump"):
            dump.unlink()
        self.assert_always_under(self.flame("injected.data"), ";inner", START + "run_generated;outer;inner")


class Node(Stacks):
    SCRIPT = """
        function leaf(n) { return n + 1 }
        function middle(n) { return leaf(n) + [n].map(leaf)[0] }
        function top() { for (let i = 0; i < 1e4; i++) middle(i) }
        while (process.cpuUsage().user < 500000) top()
    """

    def test_bytecode_handlers_and_builtins_without_frames_keep_their_callers(self):
        self.need_tools("node")
        (self.scratch / "app.js").write_text(self.SCRIPT)
        interpreted = ["--no-opt", "--no-sparkplug", "--max-optimized-bytecode-size=0"]
        report = self.record("--", "node", *interpreted, "app.js")
        self.assert_whole(report, 0.98)
        whole = {s: n for s, n in report.stacks.items() if "[incomplete]" not in s}
        in_leaf = [s for s in whole if any("leaf " in frame for frame in s)]
        self.assertTrue(in_leaf)
        for stack in in_leaf:
            self.assertRegex(";".join(stack), r"top [^;]*;.*middle [^;]*;.*leaf ")


class Python(Stacks):
    SCRIPT = """if True:
        import time
        def inner(): return sum(i * i for i in range(5000))
        def outer():
            while time.process_time() < 0.4: inner()
        outer()
    """

    def check_callers(self, variable, version):
        python = shutil.which("python3") or sys.executable
        probe = f"import sys; print(sys.version_info >= {version})"
        if self.run_command(python, "-c", probe).stdout != "True\n":
            self.skipTest(f"{variable} needs Python {version[0]}.{version[1]}")
        report = self.record("--", python, "-c", self.SCRIPT, env={variable: 1})
        self.assert_whole(report, 0.99)
        self.assert_always_under(report, "inner:", r";_start;.*<module>:.*outer:.*inner:")

    def test_trampolines_in_a_perf_map(self):
        self.check_callers("PYTHONPERFSUPPORT", (3, 12))

    def test_trampolines_with_rules_in_a_jitdump(self):
        self.check_callers("PYTHON_PERF_JIT_SUPPORT", (3, 13))
