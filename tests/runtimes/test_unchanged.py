"""A command under `record` has the exit status, standard output and files that it has alone."""

from support.both_ways import BothWaysScenario


class Commands(BothWaysScenario):
    def test_a_shell_script(self):
        (self.work / "run.sh").write_text("echo one >a; mv a b; ls -A; cat b; exit 3")
        self.assertEqual(self.both_ways("sh", "run.sh", status=3).stdout, "b\nrun.sh\none\n")

    def test_the_comparison_sees_a_file_that_came_and_went(self):
        script = "grep -q stubscope /proc/$PPID/comm && touch brief; rm -f brief"
        with self.assertRaisesRegex(AssertionError, "(?s)'brief'.*appeared"):
            self.both_ways("sh", "-c", script)
