"""A recording outlives its output, or fails with a clear error and leaves nothing behind."""

import os
import re
import resource
import shutil
import signal
from contextlib import suppress
from pathlib import Path

from processes import has_ended
from support.recording import RecordingScenario, Report
from support.scenario import PATIENCE_SECONDS, STUBSCOPE
from workloads import ENOUGH, WORK

OUT_OF_MEMORY = r"\Astubscope: out of memory; [^\n]*\n\Z"
MIB = 1 << 20


def address_space(pid):
    return int(Path(f"/proc/{pid}/statm").read_text().split()[0]) * resource.getpagesize()


class Output(RecordingScenario):
    def setUp(self):
        super().setUp()
        for folder in ("out", "tmp"):
            (self.scratch / folder).mkdir()
        self.env["TMPDIR"] = str(self.scratch / "tmp")

    def assert_saved(self, result, cause):
        found = re.search(f"cannot write .*{cause}.*; the report is saved as (.*)", result.stderr)
        self.assertTrue(found, result.stderr)
        path = Path(found[1])
        self.addCleanup(shutil.rmtree, path.parent)
        self.assertIn(f"wrote {path}: ", result.stderr)
        self.assertEqual(path.parent.stat().st_mode & 0o777, 0o700)
        report = Report(path, result.stdout, result.stderr)
        self.assertGreater(report.weight("spin_"), ENOUGH)
        self.assertEqual((report.weight(), report.summary.lost), (report.summary.samples, 0))
        return path

    def test_a_vanished_folder(self):
        command = ("sh", "-c", f"rm -r out; {WORK} thread")
        result = self.stubscope("record", "-o", "out/p.folded", "--", *command, status=1)
        path = self.assert_saved(result, "No such file")
        self.assertEqual((path.parents[1], path.name), (self.scratch / "tmp", "p.folded"))

    def test_a_vanished_working_folder(self):
        command = ("--", "sh", "-c", f"rmdir ../out; {WORK} thread")
        result = self.stubscope("record", "-o", "p.folded", *command, cwd=self.scratch / "out", status=1)
        self.assert_saved(result, "No such file")

    def test_the_temporary_folder_vanishes_too(self):
        # Each batch of samples has a temporary file of its own, so work in a later one too.
        command = ("sh", "-c", f"rm -r out tmp; {WORK} shares; sleep 2; {WORK} shares")
        options = ("-F", 5000, "-o", "out/p.folded")
        result = self.stubscope("record", *options, "--", *command, status=1)
        self.assert_saved(result, "No such file")

    def test_a_closed_pipe(self):
        reader, writer = os.pipe()
        os.close(reader)
        self.addCleanup(os.close, writer)
        result = self.stubscope("record", "-o", "-", "--", WORK, "thread", stdout=writer, status=1)
        self.assert_saved(result, "Broken pipe")

    def test_a_full_disk_keeps_the_old_report(self):
        self.need_root("a small file system")
        script = f"""mount -t tmpfs -o size=1m tmpfs out; echo old >out/p.folded
            TMPDIR=out {STUBSCOPE} record -o out/p.folded -- \\
                sh -c 'cat /dev/zero >out/full; {WORK} thread'
            ls -A out; cat out/p.folded"""
        result = self.run_command("unshare", "-m", "sh", "-c", script)
        self.assert_saved(result, "No space left")
        self.assertEqual(result.stdout.split(), ["full", "p.folded", "old"])

    def test_no_room_anywhere(self):
        result = self.stubscope(
            *("record", "-o", "out/p.html", "--", "true"),
            status=1,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)),
        )
        self.assertRegex(result.stderr, r"\A[^\n]*out/p.html: File too large;.* it is lost\n\Z")
        self.assertEqual(list(self.scratch.glob("*/*")), [])

    def test_a_report_is_copied_into_place_where_it_cannot_be_linked(self):
        self.need_root("a mount namespace")
        script = f"mount -t tmpfs none /proc/$$/fd; exec {STUBSCOPE} flame - -o out/p.folded"
        self.run_command("unshare", "-m", "sh", "-ec", script, input="a;b 1\n")
        self.assertEqual([path.read_text() for path in self.scratch.glob("out/*")], ["a;b 1\n"])

    def test_a_kill_while_writing_leaves_no_draft(self):
        self.need_tools("strace")
        strace = ("strace", "-y", "-e", "trace=write", "-e", "inject=write:signal=KILL:when=2")
        flame = (STUBSCOPE, "flame", "-", "-o", "out/p.html")
        result = self.run_command(*strace, *flame, input="a;b 1\n", status=-signal.SIGKILL)
        self.assertRegex(result.stderr, r'\Awrite\(\d+<[^>]*/out/.*"<!DOCTYPE')
        self.assertEqual(os.listdir(self.scratch / "out"), [])


class Memory(RecordingScenario):
    def test_under_any_limit_a_report_is_whole_or_there_is_one_line_and_no_file(self):
        (self.dir / "in").write_text("".join(f"a;f{n};g{n} 1\n" for n in range(20000)))
        idle = self.start(STUBSCOPE, "flame", "-", "-o", "-")
        self.wait_until(lambda: "pipe" in Path(f"/proc/{idle.pid}/wchan").read_text(), "it reads")
        least = address_space(idle.pid)
        for name in ("out.html", "out.svg", "out.pb.gz"):
            command, output = ("flame", self.dir / "in", "-o", name), self.scratch / name
            self.stubscope(*command)
            whole = output.read_bytes()
            output.unlink()
            for limit in range(least - MIB, least + 100 * MIB, MIB // 2):
                result = self.stubscope(
                    *command,
                    status=None,
                    preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (limit, limit)),
                )
                if result.returncode == 0:
                    break
                self.assertRegex(result.stderr, OUT_OF_MEMORY)
                self.assertEqual((result.returncode, os.listdir(self.scratch)), (1, ["published"]))
            self.assertGreater(limit, least)
            self.assertTrue(output.read_bytes() == whole, name)
            output.unlink()

    def test_giving_up_ends_the_command_and_removes_its_runtimes_files(self):
        self.need_tools("node")
        script = """console.log(process.pid)
            process.stdin.once('data', () => { for (;;) Math.random() })"""
        recorder = self.start_record("-F", 5000, "--", "sh", "-c", 'node -e "$0"; true', script)
        node = int(recorder.stdout.readline())
        self.addCleanup(lambda: has_ended(node) or os.kill(node, signal.SIGKILL))
        dump = self.dir / f"jit-{node}.dump"
        held = Path(f"/proc/{recorder.pid}/fd")

        def follows_dump():
            with suppress(FileNotFoundError):
                return str(dump) in [os.readlink(fd) for fd in held.iterdir()]

        self.wait_until(follows_dump, "record has heard of the jitdump")
        resource.prlimit(recorder.pid, resource.RLIMIT_AS, [address_space(recorder.pid)] * 2)
        _, message = recorder.communicate("go\n", timeout=PATIENCE_SECONDS)
        self.assertRegex(message, OUT_OF_MEMORY)
        self.assertEqual((recorder.returncode, has_ended(node)), (1, True))
        self.assertEqual(os.listdir(self.scratch), ["published"])
        self.assertEqual(os.listdir(self.dir), [])
