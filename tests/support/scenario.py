"""The base of every scenario: a scratch folder, child processes, and what the machine allows."""

import contextlib
import json
import os
import shutil
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["STUBSCOPE_BUILD"])
STUBSCOPE = BUILD / "bin/stubscope"
STUBSCOPED = BUILD / "bin/stubscoped"
TEST_BIN = BUILD / "test-bin"
IS_ROOT = os.geteuid() == 0
NOBODY = 65534
PATIENCE_SECONDS = 120
CAP_SYS_ADMIN = 21


def has_sys_admin():
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return bool(int(status["CapEff"], 16) >> CAP_SYS_ADMIN & 1)


def json_lines(text):
    return [json.loads(line) for line in text.split("\n") if line]


def as_user(uid):
    """Keyword arguments that make run_command and start drop to another user."""
    return {"user": uid, "group": uid, "extra_groups": []}


def perf_map_of(pid):
    return Path(f"/tmp/perf-{pid}.map")


class Scenario(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        # /var/tmp, because /tmp is often mounted noexec.
        self.scratch = Path(tempfile.mkdtemp(prefix="stubscope-test-", dir="/var/tmp"))
        self.scratch.chmod(0o755)
        self.addCleanup(shutil.rmtree, self.scratch, ignore_errors=True)
        self.dir = self.scratch / "published"
        self.dir.mkdir(mode=0o700)
        self.env = {k: v for k, v in os.environ.items() if not k.startswith("STUBSCOPE_")}
        self.env.update(
            STUBSCOPE_DIR=str(self.dir),
            STUBSCOPE_SOCKET=str(self.scratch / "socket"),
            PERF_BUILDID_DIR=str(self.scratch / "buildid"),
            DEBUGINFOD_URLS="",
            LC_ALL="C.UTF-8",
        )

    def missing_package(self, what):
        """CI as root can install anything, so there a missing package is a failure."""
        if os.environ.get("CI") == "true" and IS_ROOT:
            self.fail(f"{what} is not installed")
        self.skipTest(f"{what} is not installed")

    def need_tools(self, *tools):
        for tool in tools:
            if not shutil.which(tool):
                self.missing_package(tool)

    def need_root(self, purpose):
        if not (IS_ROOT and has_sys_admin()):
            self.skipTest(f"{purpose} needs root with CAP_SYS_ADMIN")

    def need_sampling(self):
        paranoid = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
        if paranoid > 2 and not has_sys_admin():
            self.skipTest(f"sampling needs root where kernel.perf_event_paranoid is {paranoid}")

    def start(self, *command, env=None, **options):
        """Starts a child that ends with the test. `env` adds to the scenario's environment."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = subprocess.Popen(
            [str(word) for word in command],
            env={**self.env, **{k: str(v) for k, v in (env or {}).items()}},
            **{"cwd": self.scratch, "errors": "surrogateescape", **pipes, **options},
        )
        self.addCleanup(self.remove_perf_map, process.pid)
        self.addCleanup(self.stop, process)
        return process

    def stop(self, process):
        with process:
            process.terminate()
            try:
                process.wait(10)
            except subprocess.TimeoutExpired:
                process.kill()

    def remove_perf_map(self, pid):
        # Where pids wrap, the map may be one that another user's process left.
        with contextlib.suppress(FileNotFoundError, PermissionError):
            perf_map_of(pid).unlink()

    def run_command(self, *command, status=0, input=None, **options):
        """Runs a command to its end and checks its exit status, unless that is None."""
        process = self.start(*command, **options)
        stdout, stderr = process.communicate(input, timeout=PATIENCE_SECONDS)
        if status is not None:
            self.assertEqual(process.returncode, status, f"{process.args}\n{stderr}")
        result = subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)
        result.pid = process.pid
        return result

    def stubscope(self, *arguments, **options):
        return self.run_command(STUBSCOPE, *arguments, **options)

    def wait_until(self, condition, what):
        deadline = time.monotonic() + PATIENCE_SECONDS / 2
        while not (value := condition()):
            if time.monotonic() > deadline:
                self.fail(f"gave up waiting until {what}")
            time.sleep(0.01)
        return value

    def private_build(self):
        """Copies the product to where any user can run it, and where probes reach nobody else."""
        copy = self.scratch / "build"
        for folder in ("bin", "lib"):
            shutil.copytree(
                BUILD / folder, copy / folder, symlinks=True, ignore=shutil.ignore_patterns("*.a")
            )
        return copy
