"""`record --all`, which no other test may use, and `--unit` under the real systemd."""

from machine import JAVA, MachineScenario

FOREVER = "text_spin 1000000000"
WINDOWS = "/root/windows"


class Targets(MachineScenario):
    def start_recorder(self, arguments):
        self.machine.run(f"rm -rf {WINDOWS}")
        self.start_unit("recorder", f"stubscope record {arguments} --every 1 -o {WINDOWS}")

    def test_a_unit_through_a_restart_and_nothing_else(self):
        machine = self.machine
        self.start_unit("other", f"{FOREVER} bystander")
        machine.write("/run/turn", "first")
        self.start_unit("spinner", f"sh -c 'exec {FOREVER} `cat /run/turn`'", "User=nobody")
        self.start_recorder("--unit spinner")
        machine.wait_for_stack(f"{WINDOWS} --unit spinner", "^first.*;main;")
        machine.run("echo second >/run/turn; systemctl restart spinner")
        self.assertNotIn("bystander", machine.wait_for_stack(WINDOWS, "^second.*;main;"))

    def test_all_labels_each_unit_and_attaches_only_when_told_to(self):
        machine = self.machine
        self.start_unit("jvm", JAVA)
        jvm = machine.show("jvm", "MainPID")
        self.start_recorder("--all")
        self.start_unit("later", f"{FOREVER} later")
        machine.wait_for_stack(f"{WINDOWS} --unit later", "^later.*;main;")
        machine.run("systemctl stop later")
        machine.wait_for("journalctl -u recorder | grep 'only with --publish java'")
        machine.run(f"systemctl stop recorder; ! grep stubscope-jvmti /proc/{jvm}/maps")
        machine.wait_for_stack(f"{WINDOWS} --unit jvm", "^java")
        self.assertNotIn("java", machine.wait_for_stack(f"{WINDOWS} --unit later", "^later"))

        self.start_recorder("--all --publish java")
        machine.wait_for_stack(f"{WINDOWS} --unit jvm", "Ratio.main;Ratio.three")
