"""Copies of the stack: how deep they reach, what the summary says, and where their bytes may go."""

import os
import re
import resource
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

from support.recording import RecordingScenario, Report
from support.scenario import NOBODY, STUBSCOPE, TEST_BIN, as_user
from workloads import ENOUGH

DEEP_WORK = TEST_BIN / "deep_work"
# A user's recordings share one allowance of locked memory, so no other test may be this one.
LONE_USER = NOBODY - 13
SPIN = r"\bspin\b"  # and none of the kernel's spin locks
SECRET = "swordfish-0451-x"
# The work keeps 48 KB on its stack, so at this rate the stacks outgrow their memory.
OVER_BUDGET = ("-F", 4000)


def spooled_by(pid):
    """What is in the unnamed files that the process has open, unpacked; but no DWARF."""
    unpacked = b""
    for link in Path(f"/proc/{pid}/fd").iterdir():
        with suppress(FileNotFoundError):
            packed = link.read_bytes() if os.readlink(link).endswith(" (deleted)") else b""
            if packed and not packed.startswith(b"\x7fELF"):
                unpack = ("zstd", "--decompress", "--force", "--stdout")
                unpacked += subprocess.run(unpack, input=packed, capture_output=True).stdout
    return unpacked


def writable_memory_of(pid):
    """Yields each private mapping's bytes, and whether a core dump would have them."""
    mappings = re.findall(
        r"^(\w+)-(\w+) rw-p .*\n(?:.*\n)*?Rss: +(\d+) kB\n(?:.*\n)*?VmFlags:(.*)",
        Path(f"/proc/{pid}/smaps").read_text(),
        re.MULTILINE,
    )
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for start, end, resident, flags in mappings:
            start, size = int(start, 16), int(end, 16) - int(start, 16)
            if int(resident) and size < 1 << 30:  # a sanitizer's shadow is larger
                with suppress(OSError):
                    yield os.pread(memory.fileno(), size, start), "dd" not in flags.split()


class Depth(RecordingScenario):
    def assert_whole(self, report):
        deepest = [n for stack, n in report.stacks.items() if stack.count("descend") == 1001]
        self.assertGreater(sum(deepest), ENOUGH)
        self.assertEqual(report.weight(r"\[incomplete\].*descend"), 0, report.stderr)
        self.assertEqual(report.weight("descend"), report.weight("run_deep;.*descend"))
        whole = report.summary.samples - report.weight(r"^[^;]*;\[incomplete\];")
        self.assertIn(f", {whole:,} whole (", report.stderr)

    def record_as_user(self, locked_bytes, *arguments):
        self.need_root("becoming a user with no other recording")
        if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2:
            self.skipTest("kernel.perf_event_paranoid lets no user sample")
        self.scratch.chmod(0o777)
        build = self.private_build()
        return self.record(
            *(*arguments, "--", shutil.copy(DEEP_WORK, build), "deep"),
            program=build / "bin/stubscope",
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_MEMLOCK, (locked_bytes,) * 2),
            **as_user(LONE_USER),
        )

    def test_a_thousand_frames_without_frame_pointers_or_privilege(self):
        if os.cpu_count() > 16 or resource.getrlimit(resource.RLIMIT_MEMLOCK)[1] in range(8 << 20):
            self.skipTest("a user's buffers are too small here for whole copies")
        report = self.record_as_user(8 << 20)
        self.assert_whole(report)
        self.assertNotIn("bytes of each stack", report.stderr)

    def test_small_buffers_get_small_copies_and_the_summary_says_so(self):
        report = self.record_as_user(0, "-F", 4000)
        self.assertRegex(report.stderr, r"only \d+ bytes of each stack were copied.*ulimit -l")
        self.assertEqual(report.weight(SPIN), report.weight(rf"^deep_work;\[incomplete\];.*{SPIN}"))

    def test_a_stack_beyond_the_copy_is_incomplete_and_the_summary_says_where(self):
        report = self.record("--", DEEP_WORK, "huge")
        cut = report.weight(r"^deep_work;\[incomplete\];huge_frame;")
        self.assertGreater(cut, ENOUGH)
        self.assertEqual(report.weight("huge_frame;"), cut)
        where = rf"\d+ incomplete, \d+ of them in huge_frame of {re.escape(str(DEEP_WORK))}: "
        self.assertRegex(report.stderr, where + "the stack is larger than")
        self.assertNotIn("--call-graph", report.stderr)


class StackBytes(RecordingScenario):
    def setUp(self):
        """On a busy machine the stacks stay within their budget. Frames wait all the same if one
        has no name yet, in a process that could still publish it."""
        super().setUp()
        self.need_tools("objcopy")
        self.work = self.scratch / DEEP_WORK.name
        self.run_command("objcopy", "--strip-symbol=descend", DEEP_WORK, self.work)

    def test_a_secret_reaches_no_file_and_no_core_dump(self):
        self.need_root("reading the recorder's memory")
        self.need_tools("zstd")
        recorder = self.start_record(*OVER_BUDGET, "--", self.work)
        recorder.stdin.write(SECRET)
        recorder.stdin.flush()
        self.assertEqual(recorder.stdout.readline(), "done\n")
        spooled = self.wait_until(lambda: spooled_by(recorder.pid), "frames wait on disk")
        self.assertNotIn(SECRET.encode(), spooled)
        # A vector register that was saved on a thread's stack may still hold a few bytes.
        many = SECRET.encode() * 8
        dumped = [dumped for memory, dumped in writable_memory_of(recorder.pid) if many in memory]
        self.assertEqual(set(dumped), {False})
        report = self.finish_record(recorder)
        self.assertNotIn(SECRET, self.output.read_text() + report.stderr)
        self.assertGreater(report.weight(SPIN), 10 * ENOUGH)
        self.assertEqual(report.weight(SPIN), report.weight(f";main;keep_secret;.*{SPIN}"))
        self.assertEqual(report.weight(), report.summary.samples)

    def test_waiting_frames_leave_the_last_of_a_disk_to_the_command(self):
        self.need_root("a small file system")
        fill = "fallocate -l $(($(stat -f -c %a $TMPDIR) * $(stat -f -c %S $TMPDIR) - 500000))"
        script = f"""mkdir small; mount -t tmpfs -o size=10m tmpfs small; export TMPDIR=small
            {STUBSCOPE} record -F {OVER_BUDGET[1]} -o {self.output} -- \\
                sh -c '{fill} small/own; {self.work} >/dev/null; stat -f -c "%a %S" small'"""
        result = self.run_command("unshare", "-m", "sh", "-ec", script, input=SECRET)
        report = Report(self.output, result.stdout, result.stderr)
        blocks, block_size = map(int, report.stdout.split())
        self.assertGreater(blocks * block_size, 499999 - block_size)
        self.assertGreater(min(report.summary.samples, report.summary.lost), ENOUGH)
        self.assertIn("the disk is nearly full", report.stderr)
