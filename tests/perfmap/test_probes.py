"""Uprobes and USDT probes, always on a guest that the scenario started."""

import json
import re
import shutil
from itertools import takewhile

from support.scenario import BUILD, PATIENCE_SECONDS, TEST_BIN, Scenario
from support.tools import Bpftrace

GUEST = TEST_BIN / "perfmap_guest"


def lines_until_ready(guest):
    return list(takewhile(lambda line: line != "ready", map(str.strip, guest.stdout)))


def go_on(guest):
    print(file=guest.stdin, flush=True)
    return lines_until_ready(guest)


def finish(guest, tracer):
    """bpftrace ends with its process. It can miss a SIGINT that comes while it is busy."""
    guest.stdin.close()
    guest.wait()
    tracer.process.wait(PATIENCE_SECONDS)
    return tracer.finish()


class Probes(Scenario):
    def setUp(self):
        super().setUp()
        self.need_root("a uprobe")

    def assert_counts(self, guest):
        points = lines_until_ready(guest)
        program = " ".join(f"{point} {{ @calls[{n}] = count(); }}" for n, point in enumerate(points))
        tracer = Bpftrace(self, guest.pid, program)
        self.assertEqual(go_on(guest), ["77"])
        self.assertEqual(finish(guest, tracer)["@calls"], {str(n): n + 1 for n in range(18)})

    def test_bpftrace_counts_every_name_at_the_reported_point(self):
        self.assert_counts(self.start(GUEST, "names"))

    def test_without_proc_a_probed_page_is_mapped_again(self):
        script = 'mount -t tmpfs none /proc && exec "$0" names'
        command = ("unshare", "--mount", "sh", "-c", script, GUEST)
        self.assert_counts(self.start(*command, env={"LD_LIBRARY_PATH": BUILD / "lib"}))

    def test_usdt_probes_tell_of_loads_and_unloads(self):
        library = shutil.copy(BUILD / "lib/libperfmap.so.0", self.scratch)
        guest = self.start(GUEST, "events", env={"LD_LIBRARY_PATH": self.scratch})
        lines_until_ready(guest)
        action = '{ printf("%s %lx %d %s %d", probe, arg0, arg1, str(arg2), arg3); }'
        program = " ".join(
            f"usdt:{library}:stubscope:{name} {action}" for name in ("code_load", "code_unload")
        )
        tracer = Bpftrace(self, guest.pid, program)
        go_on(guest)
        finish(guest, tracer)
        self.assertEqual(
            sorted(line.split(":stubscope:")[1] for line in tracer.printed),
            ["code_load 10000 48 Group::name 1", "code_unload 10000 48 Group::name 2"],
        )

    def test_the_storm(self):
        self.need_tools("readelf")
        guest = self.start(GUEST, "storm")
        image = guest.stdout.readline().split(":")[1]
        counts = []
        while guest.poll() is None and 200_000 not in counts:
            listing = self.run_command("readelf", "-W", "--headers", "--symbols", image)
            self.assertEqual(listing.stderr, "")
            # The kernel copies the headers in no fixed order, so the symbol of a call that is under
            # way may come with the old size of the names.
            symbols = re.sub(r"<corrupt>\n\Z", "Storm::stub_", listing.stdout)
            counts.append(symbols.count(" Storm::stub_"))
            total = re.search(r"contains (\d+) entries", listing.stdout)[1]
            self.assertEqual(counts[-1], int(total) - 1)
        result = json.loads(guest.stdout.read())
        self.assertGreater(result.pop("repairs"), 100)
        self.assertEqual(result, {"stubs": 200_000, "stale": 0, "lost": 0})
        self.assertLess(counts[0], 200_000)
