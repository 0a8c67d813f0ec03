"""`record --all`, which no other test may use, and `--unit` under the real systemd."""

from machine import JAVA, MachineScenario

FOREVER = "text_spin 1000000000"


class Targets(MachineScenario):
    def setUp(self):
        super().setUp()
        self.addCleanup(self.machine.attempt, "rm -rf /root/windows /root/out.*")

    def start_recorder(self, arguments):
        self.start_unit("recorder", f"stubscope record {arguments} --every 3 -o /root/windows")

    def wait_for_stack(self, selection, pattern):
        flame = f"stubscope flame /root/windows {selection} -o /root/out.folded"
        self.machine.wait_for(f"sleep 2; {flame}; grep '{pattern}' /root/out.folded")
        return self.machine.run("cat /root/out.folded")

    def test_a_unit_through_a_restart_and_nothing_else(self):
        self.start_unit("other", f"{FOREVER} bystander", "Nice=19")
        self.machine.write("/run/turn", "first")
        self.start_unit("spinner", f"sh -c 'exec {FOREVER} `cat /run/turn`'", "User=nobody", "Nice=19")
        self.start_recorder("--unit spinner")
        self.wait_for_stack("--unit spinner", "^first.*;main;")
        self.machine.run("echo second >/run/turn; systemctl restart spinner")
        self.assertNotIn("bystander", self.wait_for_stack("", "^second.*;main;"))

    def test_all_labels_each_unit_and_attaches_only_when_told_to(self):
        machine = self.machine
        jvm = self.start_unit("jvm", JAVA)
        self.start_recorder("--all")
        self.start_unit("later", f"{FOREVER} later", "Nice=19")
        self.assertNotIn("libjvm", self.wait_for_stack("--unit later", "^later.*;main;"))
        machine.wait_for("journalctl -u recorder | grep 'only with --publish java'")
        self.assertNotIn("swapper", self.wait_for_stack("", "^java"))
        machine.run(f"systemctl stop recorder later; ! grep stubscope-jvmti /proc/{jvm}/maps")

        self.start_recorder("--all --publish java")
        self.wait_for_stack("--unit jvm", "Ratio.main;Ratio.three")
