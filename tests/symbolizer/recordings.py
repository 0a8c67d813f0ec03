"""Records commands, and counts samples by their innermost frames."""

from collections import Counter

from support.recording import wait_until_held
from support.reports import parse_folded
from support.scenario import PATIENCE_SECONDS, STUBSCOPE, Scenario


class RecordingScenario(Scenario):
    def count(self, *arguments, held=(), **options):
        """The stacks of the report are left in `stacks`, and its summary in `summary`. The input
        ends once a file is open that has one of the endings in `held`."""
        process = self.start(STUBSCOPE, *arguments, **options)
        if held:
            wait_until_held(self, process, *held)
        folded, self.summary = process.communicate(timeout=PATIENCE_SECONDS)
        self.assertEqual(process.returncode, 0, self.summary)
        self.stacks = parse_folded(folded)
        leaves = Counter()
        for stack, weight in self.stacks.items():
            leaves[stack[-1]] += weight
        return leaves

    def record(self, *command, **options):
        self.need_sampling()
        return self.count("record", "-o", "-", "--", *command, **options)

    def flame(self, data, *arguments):
        return self.count("flame", data, "-o", "-", *arguments)

    def in_container(self, script):
        """A command with its own pids, and its own /tmp, which is its working folder."""
        self.need_root("a mount namespace")
        setup = "mount -t tmpfs tmpfs /tmp && cd /tmp"
        return ("unshare", "--pid", "--fork", "--mount-proc", "sh", "-ec", f"{setup}; {script}")
