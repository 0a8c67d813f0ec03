"""At every byte of an object's functions, we read the frames and lines that llvm-symbolizer does."""

import json
import os

from support.scenario import SOURCE, TEST_BIN, Scenario

FILES = ["perfmap/debug/source.c", "tests/object/sample.c"]
FLAGS = ["-O2", "-fPIC", "-I.", "-Iperfmap/include", "-D_GNU_SOURCE"]


def place(file, line):
    return (os.path.normpath(file), int(line)) if int(line) else None


class Symbolizer(Scenario):
    def compare(self, compiler, *options):
        self.need_tools(compiler, "llvm-symbolizer")
        path = self.scratch / "object"
        files = FILES[:1] if "-c" in options else FILES
        self.run_command(compiler, *FLAGS, *options, *files, "-o", path, cwd=SOURCE)
        self.assertGreater(self.compare_file(path), 200)

    def compare_file(self, path):
        """Gives the number of bytes of inlined code."""
        with path.open("rb") as file:
            output = self.run_command(TEST_BIN / "object_frames", stdin=file).stdout
        ours = [line.split("\t") for line in output.splitlines()]
        addresses = "".join(f"{row[0]}\n" for row in ours)
        theirs = self.run_command("llvm-symbolizer", "--output-style=JSON", "--no-demangle", "-e", path, input=addresses)
        for (address, rules, *fields), answer in zip(ours, theirs.stdout.splitlines(), strict=True):
            frames = json.loads(answer)["Symbol"]
            self.assertEqual(fields[:-3:3], [frame["FunctionName"] for frame in frames[:-1]], address)
            places = [place(frame["FileName"], frame["Line"]) for frame in frames]
            self.assertEqual(list(map(place, fields[1::3], fields[2::3])), places, address)
            self.assertTrue(rules == "rules" or not places[-1], address)
        return sum(len(row) > 5 for row in ours)

    def test_gcc(self):
        self.compare("gcc", "-c", "-gdwarf-5")

    def test_clang_with_debug_frame(self):
        self.compare("clang", "-c", "-gdwarf-4", "-fno-asynchronous-unwind-tables")

    def test_a_shared_object_of_two_units(self):
        self.compare("clang", "-shared", "-gdwarf-5", "-ffunction-sections")

    def test_functions_inlined_from_another_unit(self):
        self.compare("gcc", "-shared", "-gdwarf-4", "-flto")
