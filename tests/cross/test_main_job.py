"""The product's main job, with every program built for the other processor and run by qemu-user."""

import re
import struct
from pathlib import Path

from support.emulator import EMULATOR, PROCESSOR
from support.scenario import PATIENCE_SECONDS, STUBSCOPE, STUBSCOPED, Scenario, json_lines, perf_map_of

BINUTILS = f"{PROCESSOR}-linux-gnu-"
ELF_MACHINE = {"aarch64": 183, "x86_64": 62}[PROCESSOR]
# objdump's word for some of Capstone's.
SYNONYMS = {"b.lo": "b.cc", "b.hs": "b.cs", "movn": "mov", "movz": "mov"}


def table_of(items):
    return [(item["symbol"], int(item["address"], 16), item["size"]) for item in items]


class Emulated(Scenario):
    def stubscope(self, *arguments, **options):
        return self.run_command(*EMULATOR, STUBSCOPE, *arguments, **options)

    def items(self, *arguments, **options):
        return json_lines(self.stubscope(*arguments, "--json", **options).stdout)

    def binutils(self, tool, *arguments):
        result = self.run_command(BINUTILS + tool, *arguments)
        self.assertEqual(result.stderr, "")
        return result.stdout

    def start_daemon(self):
        self.daemon = self.start(*EMULATOR, STUBSCOPED)
        self.assertTrue(any("serving" in line for line in self.daemon.stderr))

    def stop_daemon(self):
        self.daemon.terminate()
        self.assertEqual(self.daemon.wait(PATIENCE_SECONDS), 0)

    def image(self):
        """Its path, and the address of its first byte."""
        maps = Path(f"/proc/{self.daemon.pid}/maps").read_text()
        start, path = re.search(rf"^(\w+)-\w+ r..p 0+ .* ({self.dir}/\S+\.elf)$", maps, re.M).groups()
        return path, int(start, 16)


class MainJob(Emulated):
    def test_the_daemon_generates_names_and_runs_its_stubs(self):
        self.start_daemon()
        [copy] = self.items("generate", "copy", 100)
        [adapter] = self.items("generate", "adapter", "(IJD)D")
        listed = self.items("list")
        self.assertEqual(listed[-2:], [copy, adapter])
        self.assertEqual(copy["symbol"], "StubRoutines::copy_100")
        self.assertEqual(self.stubscope("resolve", f"{int(copy['address'], 16) + 4:x}").stdout.split()[1],
                         "StubRoutines::copy_100+0x4")
        for name in ("copy_100", "adapter_IJD_D", "call_stub", "updateBytesCRC32"):
            self.assertEqual(self.items("call", name, "--count", 100)[0]["count"], 100)
        self.stop_daemon()

    def test_every_published_file_agrees_with_the_daemon(self):
        self.start_daemon()
        self.stubscope("generate", "copy", 77)
        table = table_of(self.items("list"))
        self.assertGreater(len(table), 38)
        image, base = self.image()
        # qemu maps nothing of its guest executable, which `check` would hold against a live process.
        self.stop_daemon()

        perf_map, jitdump = perf_map_of(self.daemon.pid), self.dir / f"jit-{self.daemon.pid}.dump"
        rows = (line.split(" ", 2) for line in perf_map.read_text().splitlines())
        self.assertCountEqual([(name, int(at, 16), int(size, 16)) for at, size, name in rows], table)
        self.assertEqual(struct.unpack_from("<I", jitdump.read_bytes(), 12)[0], ELF_MACHINE)
        for file in (perf_map, jitdump):
            [verdict] = self.items("check", file)
            self.assertEqual(verdict["entries"], len(table))
            self.assertFalse(verdict["overlaps"] or verdict["problems"], verdict)

        with open(image, "rb") as header:
            self.assertEqual(struct.unpack_from("<H", header.read(20), 18)[0], ELF_MACHINE)
        symbols = re.findall(r": (\w+) +(\d+) FUNC +GLOBAL .* (\S+)$",
                             self.binutils("readelf", "--wide", "--syms", image), re.M)
        self.assertCountEqual([(name, base + int(at, 16), int(size)) for at, size, name in symbols], table)
        frames = re.findall(r" FDE .* pc=(\w+)\.\.(\w+)", self.binutils("readelf", "-wf", image))
        self.assertCountEqual([(base + int(low, 16), int(high, 16) - int(low, 16)) for low, high in frames],
                              [(address, size) for _, address, size in table])
        fence = next(address for name, address, _ in table if name == "StubRoutines::fence")
        self.assertRegex(self.binutils("addr2line", "-e", image, f"{fence - base:x}"),
                         rf"stubgen/{PROCESSOR}/atomics\.c:\d+")

    def test_the_workload_runs_with_and_without_features(self):
        for mask in ("", "all"):
            run = self.run_command(*EMULATOR, STUBSCOPED, "--workload", 0.1, env={"STUBSCOPE_CPU_MASK": mask})
            self.assertIn("StubRoutines::jbyte_arraycopy\n", perf_map_of(run.pid).read_text())


class Aarch64(Emulated):
    def setUp(self):
        if PROCESSOR != "aarch64":
            self.skipTest("the build is not for AArch64")
        super().setUp()

    def test_listings_name_each_instruction_as_objdump_does(self):
        self.start_daemon()
        listing = self.stubscope("disasm", "StubRoutines::call_stub").stdout
        self.assertRegex(listing, r"bytes\n  0x\w+  fd7bbfa9 +stp x29, x30, \[sp, #-0x10\]!\n")
        self.assertIn("\n  ;; call the entry point\n", listing)
        address = re.search(r"\nnext_parameter:\n  (0x\w+) ", listing)[1]
        self.assertIn(f"cbnz x6, #{address} <next_parameter>\n", listing)

        for name in ("atomic_xchg", "atomic_cmpxchg_long", "atomic_add", "updateBytesCRC32C",
                     "jshort_arraycopy", "ICache::flush_icache_stub"):
            rows = self.items("disasm", name)
            (self.scratch / "code").write_bytes(bytes.fromhex("".join(row["bytes"] for row in rows)))
            theirs = re.findall(r"^ *\w+:\t\w+ \t(\S+)\t?(.*)$",
                                self.binutils("objdump", "-Db", "binary", "-maarch64", "code"), re.M)
            self.assertEqual(len(rows), len(theirs))
            for row, (mnemonic, operands) in zip(rows, theirs):
                ours = row["text"].split()[0]
                self.assertIn(mnemonic, (ours, SYNONYMS.get(ours)))
                if name.startswith("atomic") and re.search(r"\[x1\]", operands):
                    self.assertEqual(row["text"], f"{mnemonic} {operands}")

    def test_exec_says_that_there_are_no_templates(self):
        result = self.stubscope("exec", "--disasm", status=1)
        self.assertEqual(result.stdout, "")
        self.assertIn("no templates for this processor", result.stderr)
