"""The units that record all day, under systemd and with all their hardening."""

import re

from machine import AS_NOBODY, JAVA, MachineScenario

HOST = "stubscope-record"
SHOP = "stubscope-record@web-shop"
# It answers as Pyroscope does. systemd starts it for each connection.
RECEIVER = r"""
size=$(while read -r line && [ ${#line} -gt 1 ]; do echo "$line"; done |
    sed -n 's/^content-length: \([0-9]*\).*/\1/Ip')
head -c "$size" >/dev/null
printf 'HTTP/1.1 200 OK\r\nContent-Length: 2\r\nConnection: close\r\n\r\n{}'
"""
STORE_UNITS = {
    "store.socket": "[Socket]\nListenStream=127.0.0.1:4040\nAccept=yes\n",
    "store@.service": "[Service]\nExecStart=sh /root/receiver\nStandardInput=socket\n",
}


class RecordUnits(MachineScenario):
    def enable(self, unit, options):
        self.machine.write(f"/etc/default/{unit}", f'OPTIONS="{options}"\n')
        self.addCleanup(self.machine.attempt, f"systemctl disable --now --no-reload {unit}")
        self.machine.run(f"systemctl enable --now --no-reload {unit}")

    def start_container(self, name, command):
        """With its own root, /tmp and pids."""
        self.machine.run("mkdir /box; cp -P /bin /lib /lib64 /box")
        self.start_unit(
            name,
            f"unshare --pid --fork {AS_NOBODY} {command}",
            *("RootDirectory=/box", "BindReadOnlyPaths=/usr", "MountAPIVFS=yes", "PrivateTmp=yes"),
            "KillSignal=SIGKILL",
        )

    def windows(self, unit):
        return set(self.machine.run(f"ls /var/lib/{unit}").split())

    def metrics(self, unit):
        """As node_exporter's user reads them."""
        text = self.machine.run(f"{AS_NOBODY} cat /run/{unit}/{unit}.prom")
        checked = self.run_command("promtool", "check", "metrics", input=text)
        self.assertEqual(checked.stdout + checked.stderr, "")
        lines = re.findall(rf'^stubscope_record_(\w+){{folder="/var/lib/{unit}"}} (.*)', text, re.M)
        return {name: float(value) for name, value in lines}

    def test_they_are_off_until_enabled_and_hardened(self):
        machine = self.machine
        for unit in HOST, SHOP:
            self.assertEqual(machine.show(unit, "UnitFileState"), "disabled")
            self.assertEqual(machine.show(unit, "ActiveState"), "inactive")
            self.assertEqual(machine.show(unit, "MemoryMax"), str(1 << 30))
        files = f"{HOST}.service {SHOP}.service"
        self.assertEqual(machine.run(f"systemd-analyze verify --man=no {files}"), "")
        machine.run(f"systemd-analyze security --threshold=45 {files} >/dev/null")

    def test_the_host_with_a_server_that_is_down_at_first(self):
        machine = self.machine
        self.enable(HOST, "--every 2 --push http://guest:4040")
        machine.wait_for(f"ls /var/lib/{HOST}/*.pb.gz")  # a window of an idle machine
        self.start_container("spinner", "text_spin 1000000")
        machine.wait_for_stack(f"/var/lib/{HOST} --unit spinner", "^spin.*;main;.*get size")
        machine.run("systemctl stop spinner")
        self.assertNotIn("swapper", machine.wait_for_stack(f"/var/lib/{HOST}", ";do_syscall_64"))
        modes = machine.run(f"stat -c '%U %a' /var/lib/{HOST} /var/lib/{HOST}/*.pb.gz")
        self.assertEqual(set(modes.splitlines()), {"root 700", "root 600"})

        status = machine.wait_for(f"systemctl show {HOST} | grep '^StatusText=.* to push: '")
        self.assertRegex(status, r"=Window \d+: \d+ samples, \d+ lost, [\d.]+% incomplete, ")
        machine.wait_for(f"grep 'backlog_windows{{.* [1-9]' /run/{HOST}/{HOST}.prom")
        metrics = self.metrics(HOST)
        for name in "samples_total", "push_failures_total", "cpu_seconds_total":
            self.assertGreater(metrics[name], 0)
        self.assertEqual(metrics["push_sent_windows_total"], 0)

        machine.write("/root/receiver", RECEIVER)
        for name, text in STORE_UNITS.items():
            machine.write(f"/etc/systemd/system/{name}", text)
        self.addCleanup(machine.attempt, "systemctl stop store.socket")
        before = self.windows(HOST)
        # An upgrade restarts it, which saves the open window and cuts the backoff short.
        machine.run("systemctl start store.socket; /root/debian/postinst configure")
        self.assertLess(before, self.windows(HOST))
        machine.wait_for(f"journalctl -u {HOST} | grep 'no window waits'")

    def test_a_jvms_unit_that_starts_later_and_the_watchdog(self):
        machine = self.machine
        folder = f"/var/lib/{SHOP}"
        machine.override(f"{SHOP}.service", "[Service]\nRestartSec=0\n")
        self.enable(SHOP, "--every 1")
        fed = machine.show(SHOP, "WatchdogTimestampMonotonic")
        pause = "-XX:+UnlockDiagnosticVMOptions -XX:+PauseAtStartup -XX:PauseAtStartupFile=/tmp/paused"
        java = JAVA.replace("java", f"java {pause}", 1)
        self.start_unit("web-shop", java, "User=nobody", "PrivateTmp=yes", "ProtectSystem=strict")
        pid = machine.show("web-shop", "MainPID")
        machine.wait_for(f"test -e /proc/{pid}/root/tmp/paused")
        # It starts as slowly as with a large heap, for which `attach` would not wait.
        machine.run(f"sleep 11; rm /proc/{pid}/root/tmp/paused")
        stack = "Ratio.main.*;Ratio.three.*;Ratio.spin"
        machine.wait_for_stack(folder, stack)
        self.assertEqual(self.metrics(SHOP)["unsaved_windows_total"], 0)
        machine.wait_for(f"test $(systemctl show -P WatchdogTimestampMonotonic {SHOP}) != {fed}")
        self.assertEqual(machine.show(SHOP, "NRestarts"), "0")

        machine.stall(SHOP)
        machine.run(f"rm {folder}/*.pb.gz")
        machine.wait_for_stack(folder, stack)

        before = self.windows(SHOP)
        machine.run("/root/debian/prerm remove; /root/debian/postrm remove")
        self.assertLess(before, self.windows(SHOP))
        self.assertEqual(machine.show(SHOP, "UnitFileState"), "disabled")
        self.assertEqual(machine.show(SHOP, "ActiveState"), "inactive")
        self.assertEqual(machine.show("web-shop", "MainPID"), pid)
        machine.wait_for(f"cd /proc/{pid}/root; ! find tmp var/tmp -type f | grep stubscope")
        machine.run(f"systemctl stop web-shop; touch {folder}/mine.pb.gz; /root/debian/postrm purge")
        self.assertEqual(machine.run(f"ls -A {folder}"), "mine.pb.gz\n")

    def test_a_wrong_option_fails_the_unit_for_good_but_not_an_upgrade(self):
        unit = "stubscope-record@typo"
        self.enable(unit, "")
        self.machine.write(f"/etc/default/{unit}", "OPTIONS=--keep=soon\n")
        self.machine.run("/root/debian/postinst configure")
        self.assertEqual(self.machine.show(unit, "ActiveState"), "failed")
        self.machine.wait_for(f"journalctl -u {unit} | grep soon")
