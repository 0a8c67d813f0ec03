"""The units, as far as they can be tried without systemd as process 1; tests/vm has the rest."""

import os
import re
import signal
import socket

from support.daemon import (
    ENTER_CONTAINER,
    DaemonScenario,
    Producer,
    children_of,
    proc_status,
    symfs_of,
)
from support.scenario import NOBODY, PATIENCE_SECONDS, SOURCE, perf_map_of

SERVICE_USER = NOBODY - 2
UNITS = ("stubscoped.service", "stubscoped.socket", "stubscope-clean.service", "stubscope-clean.timer")


class Service(DaemonScenario):
    def setUp(self):
        super().setUp()
        self.need_tools("systemd-analyze", "systemd-socket-activate")
        for name in UNITS:
            text = (SOURCE / "systemd" / name).read_text()
            text = text.replace("ExecStart=", f"ExecStart={self.build}/bin/")
            (self.scratch / name).write_text(text)

    def setting(self, key):
        return re.search(rf"^{key}=(.*)", (self.scratch / UNITS[0]).read_text(), re.M)[1].split()

    def test_units_are_valid_and_hardened(self):
        paths = [self.scratch / name for name in UNITS]
        result = self.run_command("systemd-analyze", "verify", "--man=no", *paths)
        self.assertNotIn("stubscope", result.stderr)
        for path in paths[0], paths[2]:
            self.run_command("systemd-analyze", "security", "--offline=true", "--threshold=30", path)

    def test_sysusers_and_tmpfiles_make_its_user_and_folders(self):
        self.need_root("giving a folder away")
        root = self.scratch / "root"
        (root / "etc").mkdir(parents=True)
        (root / "etc/passwd").write_text("root:x:0:0::/:/bin/sh\n")
        (root / "etc/group").write_text("root:x:0:\n")
        self.run_command("systemd-sysusers", "--root", root, SOURCE / "systemd/sysusers.conf")
        self.run_command(
            "systemd-tmpfiles", "--root", root, "--create", SOURCE / "systemd/tmpfiles.conf"
        )
        uid = re.search(r"^stubscope:x:(\d+)", (root / "etc/passwd").read_text(), re.M)[1]
        self.assertEqual((root / "var/lib/stubscope").stat().st_uid, int(uid))

    def test_socket_activation_readiness_watchdog_and_status(self):
        notify = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self.addCleanup(notify.close)
        notify.bind(str(self.scratch / "notify"))
        notify.settimeout(PATIENCE_SECONDS)

        def await_message(pattern):
            while not (match := re.search(pattern, notify.recv(4096).decode())):
                pass
            return match

        path = self.scratch / "socket"
        self.launch_daemon(
            wrapper=(
                *("systemd-socket-activate", "-l", path, "-E", "STUBSCOPE_DIR"),
                *("-E", f"NOTIFY_SOCKET={self.scratch}/notify", "-E", "WATCHDOG_USEC=400000"),
            )
        )
        self.wait_until(lambda: "Listening" in self.log.read_text(), "the socket is there")
        count = len(self.items("list"))
        self.assertEqual(int(await_message(r"READY=1\nSTATUS=(\d+) stubs")[1]), count)
        await_message("WATCHDOG=1")
        self.stubscope("generate", "copy", 9)
        await_message(f"STATUS={count + 1} stubs")
        self.daemon.terminate()
        await_message("STOPPING=1")
        self.assertEqual(self.daemon.wait(PATIENCE_SECONDS), 0)
        self.assertTrue(path.exists())

    def allowed_calls(self, names):
        for name in names:
            if name.startswith("@"):
                listing = self.run_command("systemd-analyze", "syscall-filter", name).stdout
                yield from self.allowed_calls(re.findall(r"^ +([@\w-]+)$", listing, re.M))
            else:
                yield name

    def test_the_units_user_capabilities_and_system_calls_are_enough(self):
        self.need_ring()
        self.need_tools("strace", "setpriv", "unshare")
        folder = self.folder_for(SERVICE_USER)
        self.env["STUBSCOPE_SOCKET"] = str(folder / "socket")
        granted = ",".join(
            ["-all", *("+" + name[4:].lower() for name in self.setting("AmbientCapabilities"))]
        )
        calls = self.scratch / "calls"
        tracer = self.start_daemon(
            *("--dir", folder),
            wrapper=(
                *("strace", "-f", "-qq", "-e", "signal=none", "-o", calls),
                *("setpriv", "--reuid", SERVICE_USER, "--regid", SERVICE_USER, "--clear-groups"),
                *("--no-new-privs", "--bounding-set", granted),
                *("--inh-caps", granted, "--ambient-caps", granted),
            ),
        )
        [pid] = children_of(tracer.pid)
        self.other_pids.append(pid)
        try:
            self.assertEqual(int(proc_status(pid)["CapEff"], 16), 0)
            self.stubscope("generate", "copy", 9)
            self.stubscope("call", "copy_9")
            producer = Producer(self, wrapper=("unshare", "--mount", "sh", "-c", ENTER_CONTAINER))
            producer.do("install", "code")
            self.other_pids.append(producer.pid)
            self.assert_table(producer.pid, producer.table())
            producer.exit()
            self.process_row(producer.pid)
            self.assertIn(" code\n", perf_map_of(producer.pid).read_text())
            self.assertEqual(len(list(symfs_of(producer.pid).rglob("stubscope-*"))), 2)
        finally:
            os.kill(pid, signal.SIGTERM)
        self.assertEqual(tracer.wait(PATIENCE_SECONDS), 0)
        used = set(re.findall(r"^\d+ +(\w+)\(", calls.read_text().split(f'execve("{self.build}')[1], re.M))
        self.assertIn("bpf", used)
        self.assertEqual(used - set(self.allowed_calls(self.setting("SystemCallFilter"))), set())

    def test_it_fails_when_its_helper_dies_so_that_systemd_restarts_both(self):
        self.need_ring()
        self.start_daemon()
        self.items("ps")
        os.kill(children_of(self.daemon.pid)[0], signal.SIGKILL)
        self.assertEqual(self.daemon.wait(PATIENCE_SECONDS), 1)
        self.assertIn("the helper died", self.log.read_text())
