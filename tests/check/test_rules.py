"""Each rule of `stubscope check`, on a file that breaks it and no other."""

import ctypes
import mmap
import os
import re

from check.jitdump import CODE, PID, close, header, lines, load, move, record, unwinding
from check.verdicts import CheckScenario, findings
from support.scenario import IS_ROOT, NOBODY, SOURCE, as_user, json_lines, perf_map_of

EXECUTABLE = {"flags": mmap.MAP_PRIVATE, "prot": mmap.PROT_READ | mmap.PROT_EXEC}
GOOD_LINE = b"1000 10 good\n"
SECOND_LINES = {
    "malformed-line": b"2000 name\n",
    "line-too-long": b"2000 10 " + b"x" * (1 << 20) + b"\n",
    "hex-prefix": b"0x2000 10 name\n",
    "extra-space": b"2000  10 name\n",
    "crlf": b"2000 10 name\r\n",
    "no-final-newline": b"2000 10 name",
    "short-name": b"2000 10 ab\n",
    "invalid-utf8": b"2000 10 na\xc0\x80me\n",
    "carriage-return": b"2000 10 na\rme\n",
    "nul-in-name": b"2000 10 nam\0e\n",
    "overlap": b"1008 4 inside\n",
    "repeated-entry": GOOD_LINE,
    "bad-range": b"2000 0 empty\n",
    "name-split": b"2000 10 a->b\n",
    "name-changed": b"2000 10 Lpkg/A;::run\n",
}

# What precedes the fault, and the rest of the file.
DUMPS = {
    "bad-header": (b"", header(magic=1)),
    "version": (header()[:4], header(version=2)[4:]),
    "flags": (header()[:32], header(flags=0xDEAD0)[32:]),
    "arch-clock": (header()[:32], header(flags=1)[32:]),
    "truncated": (header(), load()[:-1]),
    "bad-record": (header(), lines(count=3) + load()),
    "unknown-record": (header(), record(99, bytes(8))),
    "after-end": (header(), close() + load()),
    "clock": (header(), load(time=1700000000 * 10**9)),
    "time-order": (header() + load(), load(index=2, time=50)),
    "padded-load": (header(), load(padding=3)),
    "repeated-index": (header() + load(), load(CODE + 64)),
    "other-pid": (header(), load(pid=1)),
    "vma": (header(), load(vma=1)),
    "load-name": (header(), load(name=b"two\nlines")),
    "move": (header() + load(), move()),
    "unattached": (header() + load(), lines()),
    "lines-of-other-code": (header(), lines(address=CODE + 64) + load()),
    "lines-outside": (header(), lines((64, 96)) + load()),
    "lines-order": (header() + lines((8, 0, 32))[:52], lines((8, 0, 32))[52:] + load()),
    "lines-unclosed": (header(), lines((0, 8)) + load()),
    "same-file-shorthand": (header() + lines(file=b"\xff")[:32], lines(file=b"\xff")[32:] + load()),
    "empty-file-name": (header() + lines(file=b"")[:32], lines(file=b"")[32:] + load()),
    "unwind-order": (header(), unwinding(header_first=True) + load()),
    "unwind-pointers": (header(), unwinding(shift=64) + load()),
    "unwind-no-fde": (header(), unwinding(frames=bytes(48)) + load()),
    "unwind-no-header": (header(), unwinding(header_size=0) + load()),
    "unwind-unmapped": (header(), unwinding(mapped=0) + load()),
    "unwind-covers": (header() + unwinding() + load(), load(CODE + 48, index=2)),
}


class Rules(CheckScenario):
    def write(self, name, contents):
        path = self.scratch / name
        path.write_bytes(contents)
        return path

    def check_map(self, contents):
        """The map of a process that cannot exist."""
        pid = PID + os.getpid()
        self.addCleanup(self.remove_perf_map, pid)
        perf_map_of(pid).write_bytes(contents)
        return self.check(perf_map_of(pid))

    def check_dump(self, contents):
        return self.check(self.write(f"jit-{PID}.dump", contents))

    def test_clean_files(self):
        verdict = self.check_map(GOOD_LINE + "0000 01 withdrawn\n1010 8 函数 two\n".encode())
        self.assertEqual((verdict["entries"], verdict["overlaps"], findings(verdict)), (2, 0, []))
        reuse = load(index=2, time=200)
        verdict = self.check_dump(header() + lines() + unwinding() + load() + reuse + close())
        self.assertEqual((verdict["entries"], verdict["overlaps"], findings(verdict)), (2, 1, []))

    def test_map_rules(self):
        for rule, line in SECOND_LINES.items():
            with self.subTest(rule):
                self.assertEqual(findings(self.check_map(GOOD_LINE + line)), [(rule, 2)])
        verdict = self.check_map(b"\xef\xbb\xbf" + GOOD_LINE)
        self.assertEqual(findings(verdict), [("byte-order-mark", 1)])

    def test_dump_rules(self):
        for rule, (good, bad) in DUMPS.items():
            with self.subTest(rule):
                self.assertEqual(findings(self.check_dump(good + bad)), [(rule, len(good))])

    def test_file_names(self):
        self.assertEqual(findings(self.check(self.write("a.map", GOOD_LINE))), [("map-path", None)])
        self.assertEqual(findings(self.check(self.write("a", header()))), [("dump-name", None)])

    def test_map_of_a_running_process(self):
        pid = os.getpid()
        self.addCleanup(self.remove_perf_map, pid)
        with open(os.memfd_create("cache"), "r+b") as cache:
            cache.truncate(4096)
            with mmap.mmap(cache.fileno(), 4096), open("/proc/self/maps") as maps:
                start = next(line for line in maps if "memfd:cache" in line).split("-")[0]
                perf_map_of(pid).write_text(f"{start} 10 in a memfd\n")
                self.assertEqual(findings(self.check(perf_map_of(pid))), [("not-anonymous", 1)])
        os.utime(perf_map_of(pid), (1, 1))
        self.assertEqual(findings(self.check(perf_map_of(pid))), [("stale-map", None)])

    def test_code_inside_a_file_of_a_running_process(self):
        pid = os.getpid()
        self.addCleanup(self.remove_perf_map, pid)
        in_libc = ctypes.cast(ctypes.CDLL(None).getpid, ctypes.c_void_p).value
        perf_map_of(pid).write_text(f"{in_libc:x} 10 in libc\n")
        self.assertEqual(findings(self.check(perf_map_of(pid))), [("inside-file", 1)])
        path = self.write(f"jit-{pid}.dump", header(pid=pid) + load(in_libc, pid=pid))
        with open(path, "rb") as dump, mmap.mmap(dump.fileno(), 0, **EXECUTABLE):
            self.assertEqual(findings(self.check(path)), [("covered-by-file", len(header()))])

    def test_map_of_another_user(self):
        self.need_root("giving a file away")
        pid = PID + os.getpid()
        self.check_map(GOOD_LINE)
        os.chown(perf_map_of(pid), NOBODY, NOBODY)
        self.assertEqual(findings(self.check(perf_map_of(pid))), [("map-owner", None)])

    def test_dump_in_a_folder_that_you_cannot_write_to(self):
        path = self.write(f"jit-{PID}.dump", header())
        path.chmod(0o644)
        program = self.private_build() / "bin/stubscope"
        self.scratch.chmod(0o555)
        self.addCleanup(self.scratch.chmod, 0o755)
        user = as_user(NOBODY) if IS_ROOT else {}
        (verdict,) = json_lines(self.run_command(program, "check", "--json", path, **user).stdout)
        self.assertEqual(findings(verdict), [("folder-read-only", None)])

    def test_marker_of_a_running_process(self):
        path = self.write(f"jit-{os.getpid()}.dump", header(pid=os.getpid()))
        with open(path, "rb") as dump:
            self.assertEqual(findings(self.check(path)), [("marker-missing", None)])
            with mmap.mmap(dump.fileno(), 0, **EXECUTABLE):
                self.assertEqual(findings(self.check(path)), [])
                with mmap.mmap(dump.fileno(), 0, **EXECUTABLE):
                    self.assertEqual(findings(self.check(path)), [("marker-repeated", None)])

    def test_text_names_the_place_and_the_consumer(self):
        path = self.write("a.map", b"".join(b"0x%x0 10 name\n" % i for i in range(1, 13)))
        text = self.stubscope("check", path, status=1).stdout
        self.assertIn("problem: hex-prefix, for blazesym\n", text)
        self.assertIn("line 10: a number begins with 0x\n    and 2 more", text)
        self.assertTrue(text.endswith(": perf map, 12 entries, 0 overlaps, 12 problems, 1 note\n"))
        self.assertIn("line 12:", self.stubscope("check", "--all", path, status=1).stdout)

    def test_refusals_name_their_cause(self):
        os.mkfifo(self.scratch / "pipe")
        for path, cause in (
            ("missing", "No such file"),
            ("pipe", "not a regular file"),
            (self.write("utf16", GOOD_LINE.decode().encode("utf-16")), "UTF-16"),
            (self.write("program", b"\x7fELF\2\1\1" + bytes(80)), "binary data"),
            (SOURCE / "tests/published/seeds/journal/version-1.journal", "a journal"),
        ):
            self.assertIn(cause, self.stubscope("check", path, status=1).stderr)
        self.stubscope("check", status=2)

    def test_the_manual_lists_every_rule(self):
        table = (SOURCE / "profile/check/rule_list.h").read_text()
        manual = (SOURCE / "docs/reference/check.md").read_text()
        self.assertCountEqual(
            re.findall(r"^\| `([a-z0-9-]+)` \| (?:problem|note) ", manual, re.M),
            re.findall(r'RULE\(\w+, "([a-z0-9-]+)",', table),
        )
