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
            *("KillSignal=SIGKILL", "CPUQuota=50%"),
        )

    def wait_for_stack(self, unit, pattern):
        newest = f"$(ls /var/lib/{unit}/*.pb.gz | tail -n 1)"
        report = f"stubscope flame {newest} -o /root/stacks.folded"
        self.machine.wait_for(f"sleep 2; {report}; grep -m1 '{pattern}' /root/stacks.folded")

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
        files = f"{HOST}.service {SHOP}.service"
        self.assertEqual(machine.run(f"systemd-analyze verify --man=no {files}"), "")
        machine.run(f"systemd-analyze security --threshold=45 {files} >/dev/null")

    def test_the_host_with_a_server_that_is_down_at_first(self):
        machine = self.machine
        self.enable(HOST, "--every 3 --push http://guest:4040")
        self.start_container("spinner", "text_spin 1000000")
        self.wait_for_stack(HOST, "^spin.*;main;.*get size")
        self.wait_for_stack(HOST, "^spin.*;vfs_read")
        machine.run("systemctl stop spinner")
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
        # As an upgrade does; it also cuts the backoff short.
        machine.run("systemctl start store.socket; /root/debian/postinst configure")
        machine.wait_for(f"grep 'sent_windows_total{{.* [1-9]' /run/{HOST}/{HOST}.prom")

    def test_a_jvms_unit_that_starts_later_and_the_watchdog(self):
        machine = self.machine
        self.enable(SHOP, "--every 3")
        fed = machine.show(SHOP, "WatchdogTimestampMonotonic")
        pause = "-XX:+UnlockDiagnosticVMOptions -XX:+PauseAtStartup -XX:PauseAtStartupFile=/tmp/paused"
        java = JAVA.replace("java", f"java {pause}", 1)
        pid = self.start_unit("web-shop", java, "User=nobody", "PrivateTmp=yes", "ProtectSystem=strict")
        machine.wait_for(f"test -e /proc/{pid}/root/tmp/paused")
        # It starts as slowly as with a large heap, for which `attach` would not wait.
        machine.run(f"sleep 12; rm /proc/{pid}/root/tmp/paused")
        stack = "Ratio.main.*;Ratio.three.*;Ratio.spin"
        self.wait_for_stack(SHOP, stack)
        self.assertEqual(self.metrics(SHOP)["unsaved_windows_total"], 0)
        machine.wait_for(f"test $(systemctl show -P WatchdogTimestampMonotonic {SHOP}) != {fed}")
        self.assertEqual(machine.show(SHOP, "NRestarts"), "0")

        machine.stall(SHOP)
        machine.run(f"rm /var/lib/{SHOP}/*.pb.gz")
        self.wait_for_stack(SHOP, stack)

        machine.run("/root/debian/prerm remove")
        self.assertEqual(machine.show(SHOP, "UnitFileState"), "disabled")
        self.assertEqual(machine.show(SHOP, "ActiveState"), "inactive")
        self.assertEqual(machine.show("web-shop", "MainPID"), str(pid))
        machine.wait_for(f"cd /proc/{pid}/root; ! find tmp var/tmp -type f | grep stubscope")

    def test_a_wrong_option_is_not_tried_again(self):
        unit = "stubscope-record@typo"
        self.machine.write(f"/etc/default/{unit}", "OPTIONS=--keep=soon\n")
        self.assertNotEqual(self.machine.attempt(f"systemctl start {unit}")[0], 0)
        self.assertEqual(self.machine.show(unit, "ActiveState"), "failed")
        self.machine.wait_for(f"journalctl -u {unit} | grep soon")
