"""The daemon's units and the timer, under systemd."""

import json

from machine import AS_NOBODY, MachineScenario


class DaemonUnits(MachineScenario):
    def setUp(self):
        super().setUp()
        self.addCleanup(self.machine.attempt, "systemctl stop stubscoped.socket stubscoped")

    def start_producer(self):
        """In a unit with its own /tmp. It waits for further commands until it is stopped."""
        script = "(echo install answer; exec sleep 1000) | daemon-producer"
        self.start_unit("producer", f"sh -c '{script}'", "User=nobody", "PrivateTmp=yes")
        listed = self.machine.wait_for("stubscope ps --json | grep daemon-producer")
        return json.loads(listed)["pid"]

    def test_the_socket_starts_it_and_the_watchdog_replaces_it(self):
        machine = self.machine
        machine.run("systemctl start stubscoped.socket")
        self.assertEqual(machine.show("stubscoped", "ActiveState"), "inactive")
        pid = self.start_producer()
        self.assertIn("answer", machine.wait_for(f"grep answer /tmp/perf-{pid}.map"))
        machine.wait_for("systemctl show stubscoped | grep 'StatusText=.* in 2 processes'")

        machine.stall("stubscoped")
        machine.wait_for(f"stubscope list -p {pid} | grep answer")

    def test_the_timer_removes_old_files_of_any_user(self):
        machine = self.machine
        folder = "/var/tmp/stubscope-65534"
        publish = f"echo install answer | {AS_NOBODY} daemon-producer >/dev/null"
        old = set(machine.run(f"{publish}; ls {folder}").split())
        new = set(machine.run(f"{publish}; ls {folder}").split()) - old
        self.assertTrue(old and new)
        # Only now, since a program that starts to publish would remove them itself.
        machine.run(f"cd {folder}; touch -d '8 days ago' {' '.join(old)}")

        # As after a machine was off at the time: the timer makes up for it, here without its delay.
        machine.override("stubscope-clean.timer", "[Timer]\nRandomizedDelaySec=0\n")
        stamp = "/var/lib/systemd/timers/stamp-stubscope-clean.timer"
        machine.write(stamp, "")
        self.addCleanup(machine.attempt, "systemctl stop stubscope-clean.timer")
        machine.run(f"touch -d '2 days ago' {stamp}; systemctl start stubscope-clean.timer")
        machine.wait_for(f"journalctl -u stubscope-clean | grep 'removed {len(old)} file'")
        self.assertEqual(set(machine.run(f"ls {folder}").split()), new)
