"""Records commands, and counts samples by their innermost frames."""

from collections import Counter

from support.reports import parse_folded
from support.scenario import Scenario


class RecordingScenario(Scenario):
    def count(self, *arguments, **options):
        """The stacks of the report are left in `stacks`, and its summary in `summary`."""
        result = self.stubscope(*arguments, **options)
        self.summary = result.stderr
        self.stacks = parse_folded(result.stdout)
        leaves = Counter()
        for stack, weight in self.stacks.items():
            leaves[stack[-1]] += weight
        return leaves

    def record(self, *command, **options):
        self.need_sampling()
        return self.count("record", "-o", "-", "--", *command, **options)

    def flame(self, data):
        return self.count("flame", data, "-o", "-")

    def in_container(self, script):
        """A command with its own pids, and its own /tmp, which is its working folder."""
        self.need_root("a mount namespace")
        setup = "mount -t tmpfs tmpfs /tmp && cd /tmp"
        return ("unshare", "--pid", "--fork", "--mount-proc", "sh", "-ec", f"{setup}; {script}")
