"""The functions that a compiler inlined, and their lines, against llvm-symbolizer's."""

import json
import os
import re
import shutil
import struct
from pathlib import Path

from support.scenario import TEST_BIN
from symbolizer.recordings import RecordingScenario

PROGRAMS = Path(__file__).parent / "programs"
C, CPP, RUST = (PROGRAMS / f"inlining.{suffix}" for suffix in ("c", "cpp", "rs"))


def without_split_parts(frames):
    """Where gcc has split a function, it seems to call itself on the line of its name."""
    return frames[:1] + [
        caller
        for callee, caller in zip(frames, frames[1:])
        if (caller["FunctionName"], caller["Line"]) != (callee["FunctionName"], callee["StartLine"])
    ]


class Inlined(RecordingScenario):
    def compile(self, compiler, source, *options, output="program"):
        self.need_tools(compiler)
        self.run_command(compiler, "-O2", "-g", *options, source, "-o", output)

    def addresses_in(self, pattern):
        """Every byte of the functions whose symbols match."""
        text = self.run_command("nm", "-S", "--defined-only", "program").stdout
        found = re.findall(rf"^(\w+) (\w+) [tTW] (?:{pattern})$", text, re.M)
        return [int(start, 16) + i for start, size in found for i in range(int(size, 16))]

    def ours(self, addresses):
        """For each address, (function, file, line) from the innermost."""
        asked = "".join(f"{address:x}\n" for address in addresses)
        result = self.run_command(TEST_BIN / "print_frames", self.scratch / "program", input=asked)
        self.problem = result.stderr
        return [
            [(name, file and os.path.normpath(file), int(line)) for name, file, line in frames]
            for text in result.stdout.splitlines()
            for frames in [[frame.split("\t") for frame in text.split(";")]]
        ]

    def theirs(self, addresses, keep=without_split_parts):
        self.need_tools("llvm-symbolizer")
        command = ("llvm-symbolizer", "--output-style=JSON", "--functions=short", "--obj=program")
        text = self.run_command(*command, input="".join(f"{a:#x}\n" for a in addresses)).stdout
        return [
            [
                (f["FunctionName"], os.path.normpath(f["FileName"]) if f["Line"] else "", f["Line"])
                for f in keep(json.loads(line)["Symbol"])
            ]
            for line in text.splitlines()
        ]

    def assert_agrees(self, pattern=r"\S+"):
        """Returns our names of inlined functions."""
        addresses = self.addresses_in(pattern)
        names = set()
        for address, ours, theirs in zip(addresses, self.ours(addresses), self.theirs(addresses)):
            self.assertEqual([f[1:] for f in ours], [f[1:] for f in theirs], hex(address))
            for (name, *_), (short, *_) in zip(ours[:-1], theirs):
                if not short.startswith("{"):
                    self.assertIn(short.split("<")[0], name)
                names.add(name)
        return names

    def test_c_in_each_form_of_dwarf(self):
        for compiler, *options in (
            ("gcc", "-gdwarf-4", "-no-pie"),
            ("gcc", "-gdwarf-5", "-gz"),
            ("gcc", "-gdwarf-4", "-gsplit-dwarf"),
            ("gcc", "-flto"),
            ("clang", "-gdwarf-5"),
        ):
            with self.subTest(options):
                self.compile(compiler, C, *options)
                self.assertEqual(self.assert_agrees("main|work"), {"mix", "round_of"})

    def test_cpp_names_are_those_of_the_symbols(self):
        self.compile("g++", CPP)
        expected = {
            "shapes::Grid<long>::at",
            "shapes::(anonymous namespace)::Hidden::twice",
            "scale(int)",
            "scale(double)",
            "std::vector<long, std::allocator<long> >::vector",
        }
        self.assertLessEqual(expected, self.assert_agrees(r"main|_Z\S+"))

    def test_a_function_that_gcc_split_does_not_call_itself(self):
        self.compile("gcc", PROGRAMS / "split.c")
        addresses = self.addresses_in("guarded")
        theirs, ours = self.theirs(addresses, keep=list), self.ours(addresses)
        if max(map(len, theirs)) == 1:
            self.skipTest("this gcc does not split the function")
        self.assertEqual(ours, [frames[:1] for frames in theirs])
        recursive = self.ours(self.addresses_in("fibonacci"))
        self.assertGreater(max(map(len, recursive)), 1)

    def test_rust(self):
        if not shutil.which("rustc"):
            self.skipTest("rustc is not installed")
        self.run_command("rustc", "-O", "-g", RUST, "-o", "program")
        names = self.assert_agrees(r"\S*8inlining4work\S*")
        self.assertTrue(names & {"inlining::shapes::Grid::at", "<inlining::shapes::Grid>::at"})

    def test_the_same_wherever_the_information_lies(self):
        self.need_tools("dwz", "objcopy")
        self.compile("g++", CPP)
        addresses = self.addresses_in("main")
        expected = self.ours(addresses)
        bare = [[(frames[-1][0], "", 0)] for frames in expected]
        self.assertGreater(max(map(len, expected)), 3)

        shutil.copy(self.scratch / "program", self.scratch / "twin")
        self.run_command("dwz", "-m", "shared.debug", "program", "twin")
        self.assertEqual(self.ours(addresses), expected)
        self.run_command("objcopy", "--compress-debug-sections", "shared.debug")
        for method in ("zlib-gnu", "zlib", "zstd"):
            compress = f"--compress-debug-sections={method}"
            self.run_command("objcopy", "--only-keep-debug", compress, "twin", "program.debug")
            self.run_command("objcopy", "-g", "--add-gnu-debuglink=program.debug", "twin", "program")
            self.assertEqual(self.ours(addresses), expected, method)

        # A large section is unpacked in pieces.
        self.run_command("objcopy", "--dump-section", ".debug_line_str=strings", "twin")
        os.truncate(self.scratch / "strings", 17 << 20)
        self.run_command("objcopy", "--update-section", ".debug_line_str=strings", "twin", "program")
        self.run_command("objcopy", "--compress-debug-sections=zlib", "program")
        self.assertEqual(self.ours(addresses), expected)

        (self.scratch / "shared.debug").unlink()
        self.assertEqual(self.ours(addresses), bare)
        self.assertIn("shared.debug is missing", self.problem)

    def test_split_dwarf_5_and_a_pipe_in_place_of_its_file(self):
        self.compile("gcc", C, "-gdwarf-5")
        addresses = self.addresses_in("work")
        expected = self.ours(addresses)
        self.compile("gcc", C, "-gdwarf-5", "-gsplit-dwarf")
        self.assertEqual(self.ours(addresses), expected)

        [split] = self.scratch.glob("*.dwo")
        split.unlink()
        os.mkfifo(split)
        self.assertEqual(self.ours(addresses), [[("work", *frames[0][1:])] for frames in expected])

    def test_units_too_large_for_memory(self):
        pairs = ".rept 270000; .loc 1 1; nop; .loc 1 2; nop; .endr"
        text = f'.file 1 "/large.c"; .text; large: {pairs}; .section .note.GNU-stack, ""\n'
        (self.scratch / "large.s").write_text(text)
        self.compile("gcc", C, "large.s")
        symbols = self.run_command("nm", "program").stdout
        large = int(re.search(r"(\w+) t large$", symbols, re.M)[1], 16)
        addresses = [large, *self.addresses_in("work"), large + 400_000] * 2
        self.assertEqual(
            [[frame[1:] for frame in frames] for frames in self.ours(addresses)],
            [[frame[1:] for frame in frames] for frames in self.theirs(addresses)],
        )

    def test_a_file_that_is_cut_while_in_use_is_not_read(self):
        self.compile("gcc", C)
        address = self.addresses_in("work")[0]
        reader = self.start(TEST_BIN / "print_frames", self.scratch / "program")
        reader.stdin.write("0\n")
        reader.stdin.flush()
        self.assertEqual(reader.stdout.readline(), "\t\t0\n")
        os.truncate(self.scratch / "program", 0)
        self.assertEqual(reader.communicate(f"{address:x}\n")[0], "work\t\t0\n")

    def test_a_recording_has_them_as_frames(self):
        self.compile("gcc", C, "-gz")
        self.need_sampling()
        self.count("record", "--mark-kinds", "-o", "-", "--", "./program")
        self.assertIn(("work", "round_of_[i]", "mix_[i]"), {stack[-3:] for stack in self.stacks})

    def test_static_functions_of_one_name_have_their_files(self):
        for name in "ab":
            (self.scratch / f"{name}.c").write_text(
                "__attribute__((noinline)) static void spin(int turns) {\n"
                "    for (volatile int i = 0; i < turns; i++) continue;\n"
                "}\n"
                f"void {name}(void) {{ spin(100000000); __asm__ volatile(\"\"); }}\n"
            )
        (self.scratch / "main.c").write_text("void a(void), b(void); int main(void) { a(), b(); }\n")
        self.compile("gcc", "main.c", "a.c", "b.c")
        self.record("./program")
        calls = {stack[-2:] for stack in self.stacks if stack[-1].startswith("spin")}
        self.assertEqual(calls, {("a", "spin (a.c)"), ("b", "spin (b.c)")})

    def test_damaged_information_costs_only_the_inlined_frames(self):
        self.compile("gcc", C, "-gz")
        sections = self.run_command("readelf", "-SW", "program").stdout
        offset = int(re.search(r"\.debug_info +PROGBITS +\w+ (\w+)", sections)[1], 16)
        with (self.scratch / "program").open("r+b") as program:
            program.seek(offset + 8)
            program.write(struct.pack("Q", 1 << 40))
        self.assertGreater(self.record("./program")["work"], 0)
        self.assertRegex(self.summary, "debug information of .*program: .* more than 4 GiB")
