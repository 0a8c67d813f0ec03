""".NET is named by its variable under a command, and through its diagnostics socket with -p."""

import contextlib
import json
import os
import re
import shutil
import signal
import socket
from pathlib import Path

from support.scenario import perf_map_of
from test_ratios import Ratio
from versions import PROGRAMS

HEAVY, LIGHT = r"[^;]*Ratio::Heavy", r"[^;]*Ratio::Light"


class DotNet(Ratio):
    assembly = None

    def setUp(self):
        super().setUp()
        self.need_tools("dotnet")
        self.env["DOTNET_SYSTEM_GLOBALIZATION_INVARIANT"] = "1"
        home = Path(shutil.which("dotnet")).resolve().parent
        framework = max(home.glob("shared/Microsoft.NETCore.App/*"))
        program = self.scratch / "ratio.dll"
        if not DotNet.assembly:
            names = ("Private.CoreLib", "Runtime", "Console")
            references = [f"-r:{framework}/System.{name}.dll" for name in names]
            compiler = max(home.glob("sdk/*/Roslyn/bincore/csc.dll"))
            self.run_command("dotnet", compiler, "-optimize", *references, f"-out:{program}", PROGRAMS / "ratio.cs")
            DotNet.assembly = program.read_bytes()
        program.write_bytes(DotNet.assembly)
        options = {"framework": {"name": "Microsoft.NETCore.App", "version": framework.name}}
        program.with_suffix(".runtimeconfig.json").write_text(json.dumps({"runtimeOptions": options}))
        self.program = ["dotnet", program]

    def start_program(self, *wrapper, **options):
        process = self.start(*wrapper, *self.program, 100, **options)
        self.assertEqual(process.stdout.readline(), "started\n")
        return process

    def assert_not_publishing(self, pid):
        # .NET 8 keeps a jitdump open when it has stopped writing it.
        for file in Path(f"/proc/{pid}/fd").iterdir():
            with contextlib.suppress(FileNotFoundError):  # it is closing its end of our connection
                if re.search(r"/(jit|perf)-\d+\.", os.readlink(file)):
                    self.assertEqual((file.stat().st_nlink, file.stat().st_size), (0, 0))
        inner = Path(f"/proc/{pid}/status").read_text().split("NSpid:")[1].split("\n")[0].split()[-1]
        for pattern in (f"jit-{inner}.dump", f"perf*-{inner}.map"):
            self.assertEqual(list(Path(f"/proc/{pid}/root/tmp").glob(pattern)), [])


class Ratios(DotNet):
    def test_launched(self):
        self.check(self.both_ways(*self.program, 1, record=self.rate), HEAVY, LIGHT, 0.98)

    def test_attached_twice(self):
        process = self.start_program()
        for _ in range(2):
            self.check(self.record_running(process.pid, 0.7), HEAVY, LIGHT, 0.98)
            self.assert_not_publishing(process.pid)
        self.assertIsNone(process.poll())


class Socket(DotNet):
    rate = ()

    def record_named(self, pid):
        report = self.record_running(pid, 0.2)
        self.assertGreater(report.weight(HEAVY), report.weight() / 2, report.stderr)

    def test_a_container_with_its_own_temporary_folder(self):
        self.need_root("making namespaces")
        script = "mount -t tmpfs none /tmp && mkdir '/tmp/a b' && TMPDIR='/tmp/a b' exec \"$@\""
        unshare = ["unshare", "--pid", "--mount-proc", "--net", "--kill-child"]
        outer = self.start_program(*unshare, "sh", "-c", script, "sh")
        self.addCleanup(outer.kill)
        pid = int(Path(f"/proc/{outer.pid}/task/{outer.pid}/children").read_text())
        self.record_named(pid)
        self.assert_not_publishing(pid)

    def without_environment(self):
        clean = ["env", "-i", "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1"]
        return [*clean, shutil.which("dotnet"), self.program[1]]

    def test_a_command_that_clears_its_environment(self):
        report = self.both_ways(*self.without_environment(), 1)
        self.assertGreater(report.weight(HEAVY), report.weight() / 3, report.stderr)

    def test_a_runtime_that_is_starting_is_not_harmed(self):
        script = 'seq 60 | xargs -P 4 -I{} "$@" 0'
        report = self.record("--", "sh", "-c", script, "sh", *self.without_environment())
        self.assertEqual(report.stdout, "started\n" * 60)

    def test_the_users_own_files_stay(self):
        process = self.start_program(env={"DOTNET_PerfMapEnabled": "3"})
        self.addCleanup(Path(f"/tmp/perfinfo-{process.pid}.map").unlink, missing_ok=True)
        self.record_named(process.pid)
        self.assertEqual(self.files_in_tmp(process.pid), ["perf"])

    def test_files_that_a_script_asks_for_stay(self):
        (self.work / "run.sh").write_text('echo $$; DOTNET_PerfMapEnabled=1 exec "$@"')
        pid = int(self.record("--", "sh", self.work / "run.sh", *self.program, 1).stdout.split()[0])
        self.addCleanup(Path(f"/tmp/perfinfo-{pid}.map").unlink, missing_ok=True)
        self.assertEqual(self.files_in_tmp(pid), ["jit", "perf"])

    def test_the_last_of_two_recorders_turns_it_off(self):
        process = self.start_program()
        first = self.start_record("-p", process.pid)
        self.wait_until_sampling(first)
        second = self.start_record("-p", process.pid)
        self.wait_until_sampling(second)
        first.send_signal(signal.SIGINT)
        self.finish_record(first)
        self.assertEqual(self.files_in_tmp(process.pid), ["jit", "perf"])
        self.record_named(process.pid)
        second.send_signal(signal.SIGINT)
        self.assertGreater(self.finish_record(second).weight(HEAVY), 50)
        self.assert_not_publishing(process.pid)

    def test_files_from_an_earlier_recording_stay(self):
        process = self.start_program()
        perf_map_of(process.pid).write_text("1000 10 earlier\n")
        self.assertIn("would overwrite", self.record("-p", process.pid, "-d", 0.1).stderr)
        self.assertEqual(perf_map_of(process.pid).read_text(), "1000 10 earlier\n")

    def test_without_a_socket(self):
        process = self.start_program(env={"DOTNET_EnableDiagnostics": "0"})
        report = self.record_running(process.pid, 0.1)
        self.assertIn("no diagnostics socket", report.stderr)
        self.assert_remedy(report, "DOTNET_PerfMapEnabled=1")

    def test_nothing_is_sent_to_another_listener(self):
        process = self.start_program(env={"TMPDIR": self.work})
        (path,) = self.work.glob("dotnet-diagnostic-*")
        path.unlink()
        with socket.socket(socket.AF_UNIX) as impostor:
            impostor.bind(os.fspath(path))
            impostor.listen()
            report = self.record("-p", process.pid, "-d", 0.1)
            self.assertIn("another process listens", report.stderr)
            with impostor.accept()[0] as connection:
                self.assertEqual(connection.recv(1), b"")
