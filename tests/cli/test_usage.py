"""What every subcommand shares: help, wrong usage and exit status."""

import re

from support.scenario import Scenario


class Usage(Scenario):
    def commands(self):
        return re.findall(r"^  (\w+) ", self.stubscope("--help").stdout, re.MULTILINE)

    def test_no_command_prints_help_as_an_error(self):
        self.assertIn("Usage: stubscope COMMAND", self.stubscope(status=2).stderr)

    def test_unknown_command_stays_text(self):
        self.assertEqual(
            self.stubscope("no\n\x1b[2J", status=2).stderr,
            "stubscope: unknown command 'no\\x0a\\x1b[2J' (see 'stubscope --help')\n",
        )

    def test_each_command_has_help_and_refuses_an_unknown_option(self):
        for command in self.commands():
            self.assertIn(f"stubscope {command}", self.stubscope(command, "--help").stdout)
            self.assertIn("--nonsense", self.stubscope(command, "--nonsense", status=2).stderr)

    def test_full_output_is_a_failure(self):
        with open("/dev/full", "w") as full:
            result = self.stubscope("--version", stdout=full, status=1)
        self.assertIn("No space left on device", result.stderr)
