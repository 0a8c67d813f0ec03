"""Drives the real perf, node and bpftrace, always on a process that the scenario started."""

import re
import signal
from collections import namedtuple
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

from support.scenario import PATIENCE_SECONDS, has_sys_admin, json_lines

Frame = namedtuple("Frame", "address symbol file")
Sample = namedtuple("Sample", "pid frames")
FRAME_LINE = re.compile(r"\s*([0-9a-f]+) (.*) \((.*)\)$")


def node_version(test):
    return int(test.run_command("node", "-p", "parseInt(process.versions.node)").stdout)


def perf_record(test, *command, options=("-g",), status=0, build_ids=False, **start_options):
    """Samples a command on the jitdump's clock, and returns the path of the perf.data."""
    test.need_tools("perf")
    test.need_sampling()
    data = test.scratch / "perf.data"
    unprivileged = () if has_sys_admin() else ("--user-callchains",)
    test.run_command(
        *("perf", "record", "-q", "-N", "--no-bpf-event", "-e", "cpu-clock", "-k", "mono"),
        *(() if build_ids else ("-B",)),
        *("-o", data, *unprivileged, *options, "--", *command),
        status=status,
        **start_options,
    )
    for pid in set(test.run_command("perf", "script", "-i", data, "-G", "-F", "pid").stdout.split()):
        test.addCleanup(test.remove_perf_map, pid)
    return data


def perf_inject(test, data):
    injected = data.with_suffix(".injected")
    test.run_command("perf", "inject", "--jit", "-i", data, "-o", injected)
    return injected


def perf_samples(test, data):
    """The samples of a recording with call chains, as perf names them, innermost frame first."""
    script = test.run_command("perf", "script", "-i", data, "--no-inline", "-F", "pid,ip,sym,dso")
    samples = []
    for block in filter(str.strip, script.stdout.split("\n\n")):
        pid, *lines = block.strip("\n").split("\n")
        fields = (FRAME_LINE.match(line).groups() for line in lines)
        samples.append(Sample(int(pid), [Frame(int(a, 16), name, file) for a, name, file in fields]))
    return samples


class Bpftrace:
    """A bpftrace program on one process. Its probes are in place when the constructor returns."""

    def __init__(self, test, pid, program, *parameters, **start_options):
        test.need_tools("bpftrace")
        test.need_root("bpftrace")
        self.test, self.pid = test, pid
        # Timers start after every other probe; BEGIN runs before them.
        announce = 'interval:ms:20 /!@announced/ { @announced = 1; printf("attached"); }'
        self.process = test.start(
            *("bpftrace", "-f", "json", "-B", "line", "-p", pid, "-e", f"{announce} {program}"),
            *parameters,
            **start_options,
        )
        for line in self.process.stdout:
            if '"data": "attached"' in line:
                return
        test.fail(f"bpftrace did not attach: {self.process.stderr.read()}")

    def finish(self):
        """Detaches, and returns the maps by name. What the program printed is in `printed`."""
        with ThreadPoolExecutor() as pool:
            output = pool.submit(self.process.stdout.read)
            if Path(f"/proc/{self.pid}").exists():  # or else it is ending by itself
                self.process.send_signal(signal.SIGINT)
            # bpftrace 0.17 loses a signal that comes between two of its waits for events. But one
            # that comes while it prints its maps kills it, so repeat only while it is waiting.
            while not wait([output], timeout=1).done:
                if "poll" in Path(f"/proc/{self.process.pid}/wchan").read_text():
                    self.process.send_signal(signal.SIGINT)
        records = json_lines(output.result())
        self.test.assertEqual(self.process.wait(PATIENCE_SECONDS), 0, self.process.stderr.read())
        self.printed = [record["data"] for record in records if record["type"] == "printf"]
        maps = {}
        for record in records:
            if record["type"] in ("map", "hist", "stats"):
                maps.update(record["data"])
        del maps["@announced"]
        return maps
