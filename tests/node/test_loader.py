"""What does not depend on node's version: above all the loader, which enters every program."""

import platform
import shutil
from pathlib import Path

import test_unchanged
from nodes import AGENT, ENOUGH, HOT, frame
from support.both_ways import BothWaysScenario
from support.scenario import NOBODY

MAIN = "int main(void) { return 0; }"
STATIC_TLS = """__thread char block[9000] __attribute__((tls_model("initial-exec")));
char *find(void) { return block; }"""


class OtherPrograms(BothWaysScenario):
    def compile(self, output, source, *options):
        self.need_tools("gcc")
        self.run_command("gcc", "-xc", "-", "-o", output, *options, input=source, cwd=self.work)

    def assert_same(self, script, **options):
        return self.both_ways("sh", "-c", f"exec 2>&1; {script}", **options)

    def test_a_library_with_much_static_tls_as_jemalloc_and_tsan_have(self):
        self.compile("tls.so", STATIC_TLS, "-shared", "-fPIC")
        self.compile("linked", MAIN, "-Wl,--no-as-needed,./tls.so")
        self.assert_same("./linked")
        script = "grep -c tls.so /proc/self/maps"
        self.assert_same(script, env={"LD_PRELOAD": self.work / "tls.so"})

    def test_asan_which_wants_to_be_the_first_library(self):
        self.compile("checked", MAIN, "-fsanitize=address")
        self.assert_same("ASAN_OPTIONS=detect_leaks=0 setarch -R ./checked")

    def test_ldd_lists_the_same_libraries(self):
        script = "ldd /bin/sh | cut -d'(' -f1"
        self.assert_same(f"{script}; export LD_PRELOAD=libm.so.6:$LD_PRELOAD:libdl.so.2; {script}")

    def test_a_makefile_that_adds_to_the_variable(self):
        self.need_tools("make")
        (self.work / "Makefile").write_text('all:\n\t@LD_PRELOAD="libm.so.6 $(LD_PRELOAD)" env true')
        self.assert_same("make")

    def test_a_32_bit_program(self):
        if platform.machine() != "x86_64":
            self.skipTest("only x86-64 has a 32-bit loader")
        if not Path("/lib/ld-linux.so.2").exists():
            self.missing_package("libc6-i386")
        leave = 'void _start(void) { __asm__("int $0x80" : : "a"(1), "b"(7)); }'
        self.compile("narrow", leave, "-m32", "-nostdlib", "-pie", "-fPIE")
        self.assert_same("./narrow", status=7)


class Surroundings(test_unchanged.NodeBothWays):
    def test_an_installation_whose_path_has_a_space(self):
        moved = self.private_build().rename(self.scratch / "my tools")
        self.assert_named("sh", "-c", "node hot.js 2>&1", program=moved / "bin/stubscope")

    def test_a_node_under_another_name_has_whole_stacks(self):
        node = Path(shutil.which("node"))
        if "libnode.so" in self.run_command("ldd", node).stdout:
            self.skipTest("this node's code is in libnode.so")
        report = self.record("--", shutil.copy(node, self.scratch / "app"), "--jitless", "-e", HOT)
        self.assertGreater(report.weight(frame("hot")), ENOUGH)
        self.assertLessEqual(report.weight(r"\[incomplete\]"), report.weight() / 50)

    def test_bpftrace_reads_the_agents_map(self):
        self.need_tools("bpftrace")
        self.need_root("bpftrace")
        script = f"{HOT}; console.log('hot'); for (;;) hot()"
        # In seconds the loop would inline it, and a perf map has no inlined functions.
        node = self.start("node", "-r", AGENT, "--no-turbo-inlining", "-e", script)
        node.stdout.readline()
        program = f"""profile:hz:499 /pid == {node.pid}/ {{
            @[ustack(1)] = count(); @seen++; if (@seen >= 60) {{ exit(); }} }}"""
        self.assertRegex(self.run_command("bpftrace", "-e", program).stdout, frame("hot"))

    def test_a_descendant_starts_node_after_the_recording(self):
        script = "(until [ -e go ]; do sleep 0.05; done; node -p 1; echo $?) </dev/null >said 2>&1 &"
        self.record("--", "sh", "-c", script)
        (self.scratch / "go").touch()
        said = self.scratch / "said"
        self.wait_until(lambda: said.exists() and said.read_text().count("\n") > 1, "node has run")
        self.assertEqual(said.read_text(), "1\n0\n")

    def test_a_node_that_cannot_see_the_loader(self):
        self.need_root("a mount namespace")
        hidden = f"mount -t tmpfs none {AGENT.parent} && node -e '{HOT * 2}; console.log(1)'"
        report = self.both_ways("unshare", "--mount", "sh", "-c", hidden)
        self.assertRegex(report.stderr, r"went unnamed: the agent did not start.* sight of")

    def test_programs_under_another_root_print_nothing_of_ours(self):
        self.need_root("chroot")
        hide = f"mount --rbind / root && mount -t tmpfs none root{AGENT.parent}"
        (self.work / "root").mkdir()
        enter = "chroot root node -p 1 2>&1 && unshare --root=root node -p 2 2>&1"
        self.both_ways("unshare", "--mount", "sh", "-c", f"{hide} && {enter}")

    def test_another_user_who_cannot_read_our_files(self):
        self.need_root("changing the user")
        private = self.private_build()
        private.chmod(0o700)
        self.dir.chmod(0o777)
        user = ("setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups")
        command = (*user, "sh", "-c", "node hot.js 2>&1; echo $LD_PRELOAD >&2")
        report = self.assert_named(*command, program=private / "bin/stubscope")
        self.assertFalse(Path(report.stderr.splitlines()[0]).parent.exists(), "the copy is removed")
