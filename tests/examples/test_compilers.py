"""What LLVM and libtcc compile has whole stacks in record, perf and gdb."""

import re
from pathlib import Path

from support.recording import RecordingScenario
from support.scenario import BUILD
from support.tools import perf_inject, perf_record

CHAIN = Path(__file__).parent / "programs/chain.c"
LINES = {m[1]: n for n, line in enumerate(CHAIN.read_text().splitlines(), 1) if (m := re.search(r"/\* in (\w+)", line))}
STACK = [(name, str(LINES[name])) for name in ("leaf", "step", "middle", "outer", "main")]


class Compiler(RecordingScenario):
    def example(self, name, package):
        if not (BUILD / "example-bin" / name).exists():
            self.missing_package(package)
        return BUILD / "example-bin" / name

    def assert_recorded(self, command, chain, *options):
        report = self.record(*options, "--", *command)
        self.assertGreater(report.weight(f";_start[^;]*;.*;{chain}"), max(25, 0.95 * report.weight(";leaf")), report.stacks)


class Tcc(Compiler):
    def test_record(self):
        self.assert_recorded((self.example("tcc_jit", "libtcc-dev"), CHAIN), r"main;outer\(long\);middle;step;leaf")


class LLVMChecks(Compiler):
    def setUp(self):
        super().setUp()
        self.need_tools("clang", "gdb")
        self.run_command("clang", "-O2", "-g", "-fomit-frame-pointer", "-c", "-emit-llvm", CHAIN)

    def check_record(self, *command):
        chain = ";".join(f"{name}:{line}" for name, line in STACK[:0:-1]).replace("outer", r"outer\(long\)")
        self.assert_recorded((*command, "chain.bc"), f"{chain};leaf:", "--lines")

    def check_perf(self, *command):
        options = ("-F", "300", "--call-graph", "dwarf")
        data = perf_inject(self, perf_record(self, *command, "chain.bc", options=options))
        script = self.run_command("perf", "script", "-i", data, "--no-inline", "-F", "ip,sym,srcline", "--symbols", "leaf")
        stacks = [stack for stack in script.stdout.split("\n\n") if " leaf\n" in stack]
        chain = rf" middle\n.* outer\n\s*chain.c:{LINES['outer']}\n.* main\n.* _start"
        whole = [stack for stack in stacks if re.search(chain, stack, re.DOTALL)]
        self.assertGreater(len(whole), max(10, 0.9 * len(stacks)), stacks[:2])
        (dump,) = self.dir.glob("jit-*.dump")
        self.assertIn(" 4 entries, 0 overlaps, 0 problems, 0 notes", self.stubscope("check", dump).stdout)

    def check_gdb(self, *command):
        # The inlined function first: a breakpoint at a line would have gdb read the whole unit.
        commands = ("set breakpoint pending on", "tbreak -qualified step", "run")
        commands += (f"break chain.c:{LINES['leaf']}", "continue", "bt")
        commands += ("delete", "break _exit", "continue", "info address middle")
        output = self.run_command("gdb", "-nx", "-batch", *(f"-ex={c}" for c in commands), "--args", *command, "chain.bc", status=None)
        if "ptrace: Operation not permitted" in output.stderr:
            self.skipTest("this machine does not allow ptrace")
        # MCJIT tells gdb of its objects too, and gdb does not demangle in a C file.
        backtrace = output.stdout.replace("_Z5outerl", "outer")
        frames = re.findall(r"^#\d+ +(?:0x\w+ in )?(\w+).*?(\d*)$", backtrace, re.MULTILINE)
        self.assertEqual(frames[:5] + frames[-1:], [*STACK, ("main", "")], output.stdout)
        self.assertIn('No symbol "middle"', output.stderr)


class LLVM(LLVMChecks):
    """Each JIT under one tool. test_llvm_version.py pairs them otherwise."""

    def test_rtdyld_under_perf(self):
        self.check_perf(self.example("llvm_jit", "llvm-14-dev"), "rtdyld")

    def test_jitlink_under_gdb(self):
        self.check_gdb(self.example("llvm_jit", "llvm-14-dev"), "jitlink")

    def test_mcjit_under_record(self):
        self.check_record(self.example("llvm_jit", "llvm-14-dev"), "mcjit")
