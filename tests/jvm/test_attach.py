"""stubscope attach."""

import shutil
from pathlib import Path

from jdks import AGENT, CLASSES, JvmScenario, Puppet, on_every_jdk, on_one_jdk, version_of
from support.scenario import NOBODY, STUBSCOPE, as_user, perf_map_of

LOG_COMPILATIONS = (
    *("-XX:+UnlockDiagnosticVMOptions", "-XX:+PrintCompilation"),
    *("-XX:+LogVMOutput", "-XX:-DisplayVMOutput"),
)


def agents_in(pid):
    maps = Path(f"/proc/{pid}/maps").read_text().splitlines()
    return [line for line in maps if AGENT.name in line and " r-xp " in line]


class Attach(JvmScenario):
    @on_every_jdk
    def test_replays_existing_code_without_deoptimizing_or_growing(self):
        log = self.scratch / "compilations"
        jvm = Puppet(self, "-Xbatch", *LOG_COMPILATIONS, f"-XX:LogFile={log}")
        jvm.do("inline", 20_000)
        jvm.wait_until_idle()
        before = log.read_text()
        self.assertRegex(before, "Work::outer .* made not entrant")
        self.assertEqual(self.stubscope("attach", jvm.pid).stderr, "")
        names = {symbol["symbol"] for symbol in jvm.symbols()}
        self.assertLessEqual(
            {"StubRoutines::call_stub", "Interpreter::iadd", "Work.outer [tier 4]"}, names
        )
        sizes = {path: path.stat().st_size for path in (*self.dir.iterdir(), perf_map_of(jvm.pid))}
        for _ in range(20):
            self.stubscope("attach", jvm.pid)
        self.assertEqual({path: path.stat().st_size for path in sizes}, sizes)
        self.assertEqual(len(agents_in(jvm.pid)), 1)
        jvm.do("inline", 1)
        self.assertNotRegex(log.read_text()[len(before) :], "Work::outer .* made not entrant")
        jvm.do("unicode")
        jvm.wait_for("Puppet.größe")
        self.assertEqual(jvm.finish(), [])

    @on_every_jdk
    def test_options_reach_the_agent(self):
        folder = self.scratch / "a,b=c d"
        folder.mkdir()
        jvm = Puppet(self)
        refusal = self.stubscope("attach", "--sinks", "pigeon", jvm.pid, status=1)
        self.assertIn("bad option 'sinks=pigeon'", refusal.stderr)
        self.stubscope("attach", "--dir", folder.name, "--sinks", "journal,ring", jvm.pid)
        self.assertEqual([path.suffix for path in folder.iterdir()], [".journal"])
        self.assertEqual(jvm.finish(), [])

    @on_every_jdk
    def test_waits_for_a_jvm_that_listens_but_is_still_starting(self):
        # The system class loader is made after the JVM begins to listen, and before it is live.
        flags = ("-Djava.system.class.loader=SlowLoader", "-Xshare:off")
        java = self.start(*self.java(*flags, "Puppet"))
        self.assertEqual(java.stdout.readline(), "starting\n")
        attach = self.start(STUBSCOPE, "attach", java.pid)
        if version_of(self.jdk) > 8:  # which takes no signal yet
            self.wait_until(Path(f"/tmp/.java_pid{java.pid}").exists, "the JVM listens")
        print(file=java.stdin, flush=True)
        self.assertEqual((attach.communicate(), attach.returncode), (("", ""), 0))
        self.assertIn("Interpreter::iadd", self.stubscope("list", "-p", java.pid).stdout)
        self.assertEqual(java.communicate()[0], "ready\n")

    @on_one_jdk
    def test_wrong_usage(self):
        self.stubscope("attach", status=2)
        self.stubscope("attach", "java", status=2)
        self.assertIn("No such process", self.stubscope("attach", 2**31 - 1, status=1).stderr)

    @on_every_jdk
    def test_from_root_to_another_users_jvm(self):
        self.need_root("becoming another user")
        classes = shutil.copytree(CLASSES, self.scratch / "classes")
        shutil.chown(self.dir, NOBODY)
        jvm = Puppet(self, classes=classes, **as_user(NOBODY))
        self.stubscope("attach", jvm.pid)
        jvm.wait_for("Interpreter::iadd")
        self.assertEqual(perf_map_of(jvm.pid).stat().st_uid, NOBODY)
        jvm.finish()

    @on_one_jdk
    def test_a_file_that_only_our_groups_may_read_is_copied(self):
        self.need_root("becoming another user")
        build = self.private_build()
        build.chmod(0o750)  # as /root is on some systems, where sudo adds the group root
        classes = shutil.copytree(CLASSES, self.scratch / "classes")
        shutil.chown(self.dir, NOBODY)
        jvm = Puppet(self, classes=classes, **as_user(NOBODY))
        self.run_command(build / "bin/stubscope", "attach", jvm.pid, extra_groups=[0])
        jvm.wait_for("Interpreter::iadd")
        jvm.finish()

    @on_every_jdk
    def test_into_a_container_that_cannot_see_the_agent(self):
        self.need_root("a container")
        self.need_tools("unshare", "mount")
        classes = shutil.copytree(CLASSES, self.scratch / "classes")
        setup = 'mount -t tmpfs none "$0" && mount -t tmpfs none /tmp && exec "$@"'
        wrapper = ("unshare", "--pid", "--kill-child", "--mount-proc", "sh", "-c", setup)
        jvm = Puppet(self, classes=classes, wrapper=(*wrapper, AGENT.parent))
        jvm.pid = int(Path(f"/proc/{jvm.pid}/task/{jvm.pid}/children").read_text())
        self.stubscope("attach", jvm.pid)
        self.stubscope("attach", "--probes", jvm.pid)
        jvm.probe("Interpreter::iadd")
        self.assertEqual(len(agents_in(jvm.pid)), 1)
        left = {path.name for path in Path(f"/proc/{jvm.pid}/root/tmp").iterdir()}
        self.assertEqual(left, {".java_pid1", "perf-1.map"})
        jvm.finish()
