"""Runs `stubscope record` and `stubscope flame`, and reads their folded stacks and summary."""

import contextlib
import os
import re
import signal
from collections import Counter, namedtuple
from pathlib import Path

from support import cgroups
from support.scenario import PATIENCE_SECONDS, STUBSCOPE, Scenario

Summary = namedtuple("Summary", "samples lost unnamed ambiguous")
SUMMARY = re.compile(r"([\d,]+) samples?, ([\d,]+) lost, ([\d,]+) unnamed .*?, ([\d,]+) ambiguous")
RUNTIMES_VARIABLES = """NODE_OPTIONS ERL_FLAGS PYTHONPERFSUPPORT DOTNET_PerfMapEnabled LUA_INIT RUBYOPT
    RUBY_YJIT_ENABLE PHP_INI_SCAN_DIR JITDUMPDIR""".split()


def open_files(pid):
    paths = []
    for link in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            paths.append(os.readlink(link))
    return paths


def wait_until_held(test, recorder, *endings):
    """A busy machine may let a command run to its end before the recorder next looks."""
    test.wait_until(
        lambda: any(path.endswith(endings) for path in open_files(recorder.pid)),
        f"record holds a file that ends in {endings}",
    )


class Report:
    """`stacks` has the weight of each tuple of frames, the thread's name first."""

    def __init__(self, path, stdout, stderr):
        self.stdout, self.stderr = stdout, stderr
        self.summary = Summary(*(int(n.replace(",", "")) for n in SUMMARY.search(stderr).groups()))
        self.stacks = Counter()
        for line in path.read_text().splitlines():
            frames, weight = line.rsplit(" ", 1)
            self.stacks[tuple(frames.split(";"))] += int(weight)

    def weight(self, pattern=""):
        """Of the stacks whose folded form matches the regular expression."""
        return sum(n for stack, n in self.stacks.items() if re.search(pattern, ";".join(stack)))

    def leaves(self):
        leaves = Counter()
        for stack, weight in self.stacks.items():
            leaves[stack[-1]] += weight
        return leaves


class RecordingScenario(Scenario):
    def setUp(self):
        super().setUp()
        self.need_sampling()
        self.output = self.scratch / "out.folded"
        for variable in RUNTIMES_VARIABLES:
            self.env.pop(variable, None)

    def start_record(self, *arguments, program=STUBSCOPE, **options):
        return self.start(program, "record", "-o", self.output, *arguments, **options)

    def finish_record(self, recorder, status=0):
        stdout, stderr = recorder.communicate(timeout=PATIENCE_SECONDS)
        self.assertEqual(recorder.returncode, status, stderr)
        return Report(self.output, stdout, stderr)

    def record(self, *arguments, status=0, **options):
        return self.finish_record(self.start_record(*arguments, **options), status)

    def flame(self, data, *arguments, **options):
        result = self.stubscope("flame", data, "-o", self.output, *arguments, **options)
        return Report(self.output, result.stdout, result.stderr)

    def open_events(self, recorder):
        """How many it has once it sleeps, and 0 until then."""
        self.assertIsNone(recorder.poll())
        count = open_files(recorder.pid).count("anon_inode:[perf_event]")
        state = Path(f"/proc/{recorder.pid}/stat").read_text().rsplit(")", 1)[1].split()[0]
        return count if state == "S" else 0

    def new_slice(self):
        self.need_root("making a cgroup")
        if not cgroups.cgroup_root():
            self.skipTest("there is no writable tree of cgroups of version 2")
        cgroup = cgroups.new_slice()
        self.addCleanup(cgroups.remove, cgroup)
        return cgroup

    def wait_until_sampling(self, recorder):
        """It is, once it has more events open than those that own its rings."""
        self.wait_until(lambda: self.open_events(recorder) > os.cpu_count(), "the recording has begun")

    def record_running(self, pid, seconds):
        """For that much of the process's processor time."""

        def used():
            fields = Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()
            return int(fields[11]) / os.sysconf("SC_CLK_TCK")

        recorder = self.start_record("-p", pid)
        self.wait_until_sampling(recorder)
        end = used() + seconds
        self.wait_until(lambda: used() >= end, "the process has run")
        recorder.send_signal(signal.SIGINT)
        return self.finish_record(recorder)
