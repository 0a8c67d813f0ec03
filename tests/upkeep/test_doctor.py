"""doctor on this machine, and on a worse one that a mount namespace makes up."""

import shutil
from pathlib import Path

from support.daemon import DaemonScenario
from support.scenario import NOBODY, STUBSCOPE, json_lines

SPOIL = f"""
    mount -t tmpfs -o noexec,mode=777 tmpfs "$STUBSCOPE_DIR" &&
    echo 3 > paranoid && mount --bind paranoid /proc/sys/kernel/perf_event_paranoid &&
    mount -t tmpfs tmpfs /sys &&
    exec setpriv --reuid {NOBODY} --regid {NOBODY} --clear-groups "$0" doctor --json """


def by_check(result):
    return {row["check"]: row for row in json_lines(result.stdout)}


class Doctor(DaemonScenario):
    def doctor(self, *arguments, **options):
        return by_check(self.stubscope("doctor", "--json", *arguments, **options))

    def test_agrees_with_the_machine(self):
        checks = self.doctor()
        paranoid = Path("/proc/sys/kernel/perf_event_paranoid").read_text().strip()
        self.assertTrue(checks["perf_event_paranoid"]["found"].startswith(f"{paranoid}: "))
        self.assertEqual(checks["btf"]["ok"], Path("/sys/kernel/btf/vmlinux").exists())
        for tool in ("perf", "bpftrace", "gdb", "java", "node"):
            self.assertEqual(checks[tool]["found"], shutil.which(tool) or "not in PATH")
        self.assertEqual((checks["folder"]["ok"], checks["daemon"]["ok"]), (True, False))
        self.assertEqual(list(self.dir.iterdir()), [])
        self.start_daemon()
        self.assertTrue(self.doctor()["daemon"]["ok"])

    def test_root_may_trace(self):
        self.need_root("a uprobe")
        checks = self.doctor()
        self.assertEqual([n for n in ("sampling", "uprobes") if not checks[n]["ok"]], [])
        self.assertIn("CAP_SYS_ADMIN", checks["capabilities"]["found"])

    def test_text_gives_a_remedy_for_a_missing_tool_and_folder(self):
        text = self.run_command(STUBSCOPE, "doctor", "--dir", "absent", env={"PATH": "/nowhere"}).stdout
        self.assertRegex(text, r"NO +bpftrace +not in PATH\n +remedy: .*apt install bpftrace\n")
        self.assertRegex(text, r"NO +folder +absent: No such file.*\n +remedy: set STUBSCOPE_DIR")

    def test_each_fault_has_its_remedy(self):
        self.need_root("a mount namespace")
        program = self.build / "bin/stubscope"
        checks = by_check(self.run_command("unshare", "--mount", "sh", "-c", SPOIL, program))
        for check, found, remedy in (
            ("perf_event_paranoid", "3: ", "sysctl kernel.perf_event_paranoid=2"),
            ("capabilities", "none", "as root"),
            ("btf", "no /sys/kernel/btf", "CONFIG_DEBUG_INFO_BTF"),
            ("uprobes", "no /sys/bus", "CONFIG_UPROBE_EVENTS"),
            ("folder", "noexec", "STUBSCOPE_DIR"),
        ):
            with self.subTest(check=check):
                self.assertFalse(checks[check]["ok"])
                self.assertIn(found, checks[check]["found"])
                self.assertIn(remedy, checks[check]["remedy"])

    def test_a_disk_that_the_library_finds_too_full_is_a_fault(self):
        self.need_root("a small file system")
        script = """mkdir small; mount -t tmpfs -o size=1m none small; fallocate -l 950K small/x
            exec "$0" doctor --json --dir small"""
        program = self.build / "bin/stubscope"
        folder = by_check(self.run_command("unshare", "--mount", "sh", "-ec", script, program))["folder"]
        self.assertEqual((folder["ok"], folder["found"]), (False, "small is on a nearly full disk"))
