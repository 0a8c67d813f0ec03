"""Programs in a container whose only C library is the glibc of the sysroot $TEST_GLIBC."""

import functools
import os
import shutil
import subprocess
import sys
from pathlib import Path

from jvm.jdks import CLASSES, JvmScenario, Puppet, agent
from node.nodes import HOT, frame
from support.recording import RecordingScenario
from support.scenario import BUILD, SOURCE, STUBSCOPE, perf_map_of

SYSROOT = Path(os.environ["TEST_GLIBC"])
IS_TOO_OLD = not (SYSROOT / "lib64/libc-2.28.so").exists()
MOUNT = """
for folder in $SHOWN; do mkdir -p "$0$folder" && mount --rbind "$folder" "$0$folder" || exit; done
exec "$@"
"""
# Under the program chroot, node's loader would take itself out of the environment.
ENTER = """
import os, sys
os.chroot(sys.argv[1])
os.chdir("/home")
os.execv(sys.argv[2], sys.argv[2:])
"""


@functools.cache
def fetch_once(version):
    """A download that hangs must end well before scripts/compat takes the scenario for hung."""
    fetch = ("timeout", "-k", "5", "45", SOURCE / "scripts/fetch", version)
    folder = subprocess.run(fetch, stdout=subprocess.PIPE, text=True, check=False).stdout.strip()
    return folder and Path(folder)


class Container(RecordingScenario):
    def setUp(self):
        super().setUp()
        self.need_root("a container")
        self.need_tools("unshare", "mount")
        self.root = self.scratch / "root"
        shutil.copytree(SYSROOT / "lib64", self.root / "lib64", symlinks=True)
        (self.root / "lib").symlink_to("lib64")
        (self.root / "tmp").mkdir()
        (self.root / "home").mkdir()

    def fetch(self, version):
        return fetch_once(version) or self.skipTest(f"scripts/fetch cannot get {version}")

    def container(self, *shown):
        """The words before a command that sees these of our folders, at the same paths."""
        folders = " ".join(map(str, ("/proc", "/dev", self.dir, *shown)))
        mount = ("unshare", "--mount", "env", f"SHOWN={folders}", "sh", "-c", MOUNT, self.root)
        return (*mount, sys.executable, "-Sc", ENTER, self.root)


class Libraries(Container):
    def test_a_program_that_is_built_there_runs_with_them(self):
        program = self.root / "user"
        for suffix in ("so", "a"):
            self.run_command(
                *("cc", f"--sysroot={SYSROOT}", f"-B{SYSROOT}/usr/lib64", "-o", program),
                *(f"-I{SOURCE}/{library}/include" for library in ("perfmap", "stubgen")),
                *(SOURCE / "tests/install/outside/user.c", f"-Wl,-rpath,{BUILD}/lib"),
                *(BUILD / f"lib/lib{library}.{suffix}" for library in ("stubgen", "perfmap")),
                *("-pthread", "-ldl") * (suffix == "a"),
            )
            ran = self.run_command(*self.container(BUILD / "lib"), "/user", env={"LD_BIND_NOW": 1})
            self.assertEqual(ran.stdout, "cbf43926 StubRoutines::updateBytesCRC32\n")
            self.assertIn("CRC32\n", Path(f"{self.root}{perf_map_of(ran.pid)}").read_text())


class Runtimes(Container, JvmScenario):
    def setUp(self):
        super().setUp()
        self.jdk = self.fetch("jdk-8" if IS_TOO_OLD else "jdk-25")
        self.wrapper = self.container(self.jdk, CLASSES)

    def record_node(self):
        node = self.fetch("node-18" if IS_TOO_OLD else "node-24")
        script = HOT.replace("80000", "300000")
        wrapper = self.container(node, BUILD / "lib")
        return self.record("--", *wrapper, node / "bin/node", "-e", script)


class Supported(Runtimes):
    def test_the_agent_from_the_start(self):
        jvm = Puppet(self, agent(), wrapper=self.container(self.jdk, CLASSES, BUILD / "lib"))
        jvm.wait_for("Interpreter::iadd")
        self.assertEqual(jvm.finish(), [])

    def test_attach_and_detach(self):
        jvm = Puppet(self, wrapper=self.wrapper)
        self.assertIn("/libc-2.28.so", Path(f"/proc/{jvm.pid}/maps").read_text())
        self.stubscope("attach", "--probes", jvm.pid)
        jvm.probe("Interpreter::iadd")
        self.stubscope("detach", jvm.pid)
        self.assertEqual(jvm.finish(), [])

    def work_once_attached(self, jvm):
        def is_named():
            jvm.do("checksum", 20_000, 64)
            return any(b"Work.checksum" in file.read_bytes() for file in self.dir.glob("*.journal"))

        self.wait_until(is_named, "the agent has named the method")
        jvm.do("checksum", 100_000, 65_536)

    def test_record_a_running_jvm(self):
        jvm = Puppet(self, wrapper=self.wrapper)
        recorder = self.start_record("-p", jvm.pid)
        self.wait_until_sampling(recorder)
        self.work_once_attached(jvm)
        self.assertEqual(jvm.finish(), [])
        self.assertTrue(self.finish_record(recorder).weight("Work.checksum"))

    def test_record_a_command(self):
        record = (STUBSCOPE, "record", "-o", self.output, "--", *self.wrapper)
        jvm = Puppet(self, "-XX:+EnableDynamicAgentLoading", wrapper=record, cwd=self.root / "home")
        self.work_once_attached(jvm)
        self.assertTrue(self.finish_record(jvm.process).weight("Work.checksum"))

    def test_record_node(self):
        report = self.record_node()
        self.assertTrue(report.weight(frame("hot")), report.stderr)


class TooOld(Runtimes):
    def test_the_jvm_is_not_touched(self):
        jvm = Puppet(self, wrapper=self.wrapper)
        self.assertIn("glibc is too old", self.stubscope("attach", jvm.pid, status=1).stderr)
        self.assertIn("glibc is too old", self.record("-d", 0.05, "-p", jvm.pid).stderr)
        self.assertEqual(list((self.root / "tmp").iterdir()), [])  # it has begun no listener
        self.assertEqual(jvm.finish(), [])

    def test_node_runs_without_the_agent(self):
        self.assertIn("glibc 2.28 or later", self.record_node().stderr)


def load_tests(loader, tests, pattern):
    classes = [TooOld] if IS_TOO_OLD else [Libraries, Supported]
    return loader.suiteClass(map(loader.loadTestsFromTestCase, classes))
