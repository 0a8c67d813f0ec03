"""Drives `stubscope trace`, always on a process that the scenario started."""

import signal
from pathlib import Path

from support.daemon import Producer
from support.recording import open_files
from support.scenario import PATIENCE_SECONDS, STUBSCOPE, TEST_BIN, Scenario, json_lines


class Trace:
    """It is counting when the constructor returns."""

    def __init__(self, test, pid, *arguments, program=STUBSCOPE, json=True, **options):
        self.test = test
        self.process = test.start(
            program, "trace", "-p", pid, *(["--json"] if json else []), *arguments, **options
        )
        self.said = ""
        while not (line := self.process.stderr.readline()).startswith("stubscope: tracing "):
            test.assertTrue(line, self.said)
            self.said += line
        if "no hardware breakpoints" in self.said:
            test.skipTest("this machine has no hardware breakpoints")

    def descriptors(self):
        """What each is open on: anon_inode:bpf_link, anon_inode:[perf_event] and so on."""
        return open_files(self.process.pid)

    def reads_journal_of(self, pid):
        """The present one. After an exec it has the old one for a while, and then perhaps none."""
        mapped = Path(f"/proc/{pid}/maps").read_text()
        return any(name.endswith(".journal") and name in mapped for name in self.descriptors())

    def catch_up(self):
        """Returns once it has dealt with all that was published before."""

        def sleeps():
            status = Path(f"/proc/{self.process.pid}/status").read_text()
            return int(status.split("\nvoluntary_ctxt_switches:")[1].split()[0])

        def is_between_readings():
            return "poll" in Path(f"/proc/{self.process.pid}/wchan").read_text()

        for _ in range(2):
            self.test.wait_until(is_between_readings, "trace rests")
            before = sleeps()
            self.test.wait_until(lambda: sleeps() > before, "trace has woken")
        self.test.wait_until(is_between_readings, "trace rests")

    def output(self, status=0):
        output, said = self.process.communicate(timeout=PATIENCE_SECONDS)
        self.said += said
        self.test.assertEqual(self.process.returncode, status, self.said)
        return output

    def finish(self, status=0, interrupt=True, figure="count"):
        """Returns the counts by symbol. The whole objects are in `rows`."""
        if interrupt:
            self.process.send_signal(signal.SIGINT)
        self.rows = {row["symbol"]: row for row in json_lines(self.output(status))}
        return {symbol: row[figure] for symbol, row in self.rows.items()}


class TraceScenario(Scenario):
    def target(self, *commands, program=TEST_BIN / "trace-target", **options):
        target = Producer(self, program=program, **options)
        for command in commands:
            target.do(command)
        return target

    def need_uprobes(self):
        self.need_root("a uprobe")
