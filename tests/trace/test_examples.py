"""The scripts in examples/bpftrace, on the daemon's stubs and a private copy of the library."""

import re

from support.daemon import DaemonScenario, Producer
from support.scenario import PATIENCE_SECONDS, SOURCE
from support.tools import Bpftrace

SCRIPTS = SOURCE / "examples/bpftrace"


def total(histogram):
    return sum(bucket["count"] for bucket in histogram)


class Examples(DaemonScenario):
    def setUp(self):
        super().setUp()
        self.need_root("bpftrace")

    def run_on_stub(self, script, symbol):
        self.start_daemon()
        (point,) = self.items("probe", symbol)
        (process,) = (row for row in self.items("ps") if row["command"] == "stubscoped")
        text = (SCRIPTS / script).read_text()
        tracer = Bpftrace(self, process["pid"], text, point["image"], point["image_symbol"])
        self.stubscope("call", symbol, "--count", 250)
        return tracer.finish()

    def test_count(self):
        maps = self.run_on_stub("count.bt", "StubRoutines::atomic_xchg")
        self.assertEqual(list(maps["@calls"].values()), [250])

    def test_latency(self):
        maps = self.run_on_stub("latency.bt", "StubRoutines::updateBytesCRC32")
        self.assertEqual(total(maps["@nanoseconds"]), 250)

    def test_argument_sizes(self):
        maps = self.run_on_stub("argument_sizes.bt", "StubRoutines::jbyte_disjoint_arraycopy")
        self.assertEqual(total(maps["@lengths"]), 250)
        least = sum(bucket["min"] * bucket["count"] for bucket in maps["@lengths"])
        most = sum(bucket["max"] * bucket["count"] for bucket in maps["@lengths"])
        self.assertTrue(0 < least <= maps["@total"] <= most, maps)

    def test_the_guides_example_without_a_jvm(self):
        guide = (SOURCE / "docs/guides/bpftrace.md").read_text().partition("without a JVM")[2]
        generate, probe, call = (line.split() for line in re.findall(r"stubscope (\w[^`)\n]*)", guide))
        self.start_daemon()
        self.stubscope(*generate)
        (process,) = (row for row in self.items("ps") if row["command"] == "stubscoped")
        tracer = Bpftrace(self, process["pid"], self.stubscope(*probe).stdout + "{ @calls = count() }")
        self.stubscope(*call)
        self.assertIn(f"`@calls: {tracer.finish()['@calls']}`", guide)

    def test_code_events(self):
        producer = Producer(self)
        library = (self.build / "lib/libperfmap.so").resolve()
        tracer = Bpftrace(self, producer.pid, (SCRIPTS / "code_events.bt").read_text(), library)
        address = producer.publish(0, "first")
        size = producer.table()[0][2]
        producer.publish(0, "second")
        # bpftrace ends with its process. A signal would cost the events that it has not yet read.
        producer.exit()
        tracer.process.wait(PATIENCE_SECONDS)
        tracer.finish()
        self.assertCountEqual(
            [line.split() for line in tracer.printed],
            [
                [event, f"{address:x}", str(size), name]
                for event, name in (("load", "first"), ("unload", "first"), ("load", "second"))
            ],
        )
