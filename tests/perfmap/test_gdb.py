"""The real gdb, and the unwinders inside the process."""

import re
import shutil

from support.scenario import BUILD, TEST_BIN, Scenario

CHAIN = ["inner", "Chain::middle", "Chain::outer"]


def frames_in(output):
    return re.findall(r"^#\d+ +(?:0x\w+ in )?(\S+)", output, re.MULTILINE)


class Gdb(Scenario):
    def run_gdb(self, program, mode, commands, **env):
        self.need_tools("gdb")
        result = self.run_command(
            *("gdb", "-nx", "-batch", *(f"-ex={command}" for command in commands)),
            *("--args", TEST_BIN / program, mode),
            env={"STUBSCOPE_SINKS": "gdb", **env},
        )
        output = result.stdout + result.stderr
        if "ptrace: Operation not permitted" in output:
            self.skipTest("this machine does not allow ptrace")
        return output

    def debug(self, program, **env):
        commands = [
            *("set breakpoint pending on", "break inner", "run", "bt", "disassemble"),
            *("info line *$pc", "info address long_lived", "info address short_lived"),
            *("info address of_the_other_jit", "continue"),
        ]
        output = self.run_gdb(program, "debugged", commands, **env)
        frames = frames_in(output)
        self.assertEqual(frames[:3] + frames[-1:], [*CHAIN, "main"], output)
        self.assertRegex(output, r"assembler code for function inner:\n.*<\+0>:\s+(sub|str)")
        self.assertRegex(output, r'Line 4[12] of "chain.src"')
        self.assertIn('Symbol "long_lived" is at', output)
        self.assertIn('No symbol "short_lived"', output)
        self.assertIn("after the breakpoint: 77", output)
        return output

    def test_break_bt_and_disassemble_with_a_stripped_library(self):
        self.need_tools("strip")
        self.run_command("strip", shutil.copy(BUILD / "lib/libperfmap.so.0", self.scratch))
        self.debug("perfmap_guest", LD_LIBRARY_PATH=self.scratch)

    def test_anonymous_memory_takes_breakpoints(self):
        self.debug("perfmap_guest", STUBSCOPE_CODE_CACHE="anonymous")

    def test_beside_another_jit(self):
        for linked in ("shared", "static"):
            with self.subTest(linked):
                output = self.debug(f"perfmap_guest_{linked}_beside_jit")
                self.assertIn('Symbol "of_the_other_jit" is at', output)

    def test_rules_for_tools_reach_gdb_in_few_objects_and_not_libgcc(self):
        commands = ["set breakpoint pending on", "break link_3", "run", "bt", "maint info jit"]
        output = self.run_gdb("perfmap_guest", "for-tools", commands)
        self.assertEqual(frames_in(output)[:4], ["link_3", "link_299", "link_0", "run_for_tools"], output)
        self.assertIn("libgcc has no rules", output)
        self.assertIn(len(re.findall(r"^0x\w+ +0x\w+ +\d+", output, re.MULTILINE)), range(3, 70), output)

    def assert_unwinds(self, program):
        output = self.run_command(TEST_BIN / program, "backtrace").stdout
        for trace in output.split("--\n"):
            self.assertIn("\n".join([*CHAIN, "native", "native"]), trace)

    def test_backtrace_and_libgcc(self):
        self.assert_unwinds("perfmap_guest")

    def test_llvms_unwinder(self):
        if not (TEST_BIN / "perfmap_guest_llvm_unwinder").exists():
            self.missing_package("LLVM's libunwind")
        self.assert_unwinds("perfmap_guest_llvm_unwinder")
