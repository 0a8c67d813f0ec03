"""What people read of a stub: its generator's lines in gdb and perf annotate, and `disasm`."""

import re
from pathlib import Path

from support.scenario import BUILD, STUBSCOPED, TEST_BIN, Scenario, json_lines
from support.tools import perf_inject, perf_record

PROGRAM = TEST_BIN / "stubgen.countdown"
SOURCE_LINES = Path(__file__).with_name("countdown.c").read_text().splitlines()
# Each instruction of the stub, and the words that emit it.
EMITTERS = [("push", "enter"), ("mov", "enter"), ("mov", "movl"), ("imul", "imulq"), ("dec", "decl"),
            ("jne", "jcc"), ("leave", "leave_and_return"), ("ret", "leave_and_return")]


def line_of(words):
    return next(number for number, line in enumerate(SOURCE_LINES, 1) if words in line)


class Lines(Scenario):
    def test_gdb_shows_the_line_behind_each_instruction(self):
        self.need_tools("gdb")
        commands = ["break stubgen_finish", "run", "finish", "break *'Test::countdown'", "continue",
                    *["x/i $pc", "bt", "stepi"] * 3, "set $rcx = 1", *["x/i $pc", "bt", "stepi"] * 5,
                    "delete", "continue"]
        output = self.run_command("gdb", "-nx", "-batch", *(f"-ex={c}" for c in commands), PROGRAM,
                                  env={"STUBSCOPE_SINKS": "gdb"}).stdout
        seen = re.findall(r"^=> .*:\s+(\w+).*\n#0 .*Test::countdown.* at \S*countdown\.c:(\d+)\n"
                          r"#1 .* main ", output, re.M)
        self.assertEqual(seen, [(name, str(line_of(f"ASM({words}"))) for name, words in EMITTERS],
                         output)

    def test_later_commits_run_the_generated_flush(self):
        self.need_tools("gdb")
        commands = ["set breakpoint pending on", "break stubgen_detect_features", "run",
                    "break *'ICache::flush_icache_stub'", "continue", "bt", "delete", "continue"]
        output = self.run_command("gdb", "-nx", "-batch", *(f"-ex={c}" for c in commands), "--args",
                                  STUBSCOPED, "--sinks", "gdb", "--workload", "0.01").stdout
        self.assertRegex(output, r"(?s)#0  [^\n]*flush_icache_stub.* perfmap_commit .* stubgen_finish ")

    def assert_annotated(self, data):
        self.need_tools("objdump")
        # Under ccache, __FILE__ may be relative to the build folder.
        listing = self.run_command("perf", "annotate", "--stdio", "-i", data, "-s", "Test::countdown",
                                   cwd=BUILD).stdout
        for mnemonic, words in EMITTERS[2:6]:
            source = re.escape(SOURCE_LINES[line_of(f"ASM({words}") - 1].strip())
            self.assertRegex(listing, rf"{source}\n.*:\s+{mnemonic} ")

    def test_perf_annotate_shows_the_lines_from_the_image(self):
        self.assert_annotated(perf_record(self, PROGRAM, options=(), env={"STUBSCOPE_SINKS": "none"}))

    def test_perf_annotate_shows_the_lines_from_the_jitdump(self):
        env = {"STUBSCOPE_SINKS": "jitdump", "STUBSCOPE_CODE_CACHE": "anonymous"}
        self.assert_annotated(perf_inject(self, perf_record(self, PROGRAM, options=(), env=env)))


class Disasm(Scenario):
    def setUp(self):
        super().setUp()
        self.daemon = self.start(STUBSCOPED)
        self.wait_until(lambda: self.stubscope("list", status=None).returncode == 0, "it serves")

    def test_a_listing_has_labels_comments_and_named_targets(self):
        listing = self.stubscope("disasm", "StubRoutines::call_stub").stdout
        self.assertRegex(listing, r"^StubRoutines::call_stub \[0x.*bytes\n  0x\w+  55 +push rbp\n")
        self.assertRegex(listing, r"\n  ;; call the entry point\n")
        address = re.search(r"\nnext_parameter:\n  (0x\w+) .* push \[r9\]\n", listing)[1]
        self.assertIn(f"jnz {address} <next_parameter>\n", listing)

    def test_instructions_begin_where_objdump_says(self):
        self.need_tools("objdump")
        for symbol in ("call_stub", "updateBytesCRC32C", "jint_arraycopy"):
            rows = json_lines(self.stubscope("disasm", "--json", symbol).stdout)
            (self.scratch / "code").write_bytes(bytes.fromhex("".join(row["bytes"] for row in rows)))
            theirs = self.run_command("objdump", "-D", "-w", "-b", "binary", "-m", "i386:x86-64", "code")
            offsets = [int(n, 16) for n in re.findall(r"^ *(\w+):\t", theirs.stdout, re.M)]
            self.assertEqual([row["offset"] for row in rows], offsets)
            self.assertTrue(all(row["text"] for row in rows))
            self.assertTrue(any(row["labels"] for row in rows) and any(row["comments"] for row in rows))
