"""The real perf names the daemon's stubs by each route alone: image, perf map and jitdump."""

import platform
import re
from collections import Counter

from support.scenario import STUBSCOPED, Scenario
from support.tools import perf_inject, perf_record, perf_samples

WORKLOAD = (STUBSCOPED, "--workload", "2")
ANNOTATED = "StubRoutines::atomic_xchg"
INSTRUCTIONS = {
    "x86_64": r"^push mov mov xchg (pop|leave) ret$",
    "aarch64": r"^stp mov .*(swpal|ldaxr).* ldp ret$",
}
# Where perf puts a sample in generated code, whether or not it finds a name there.
GENERATED = re.compile(r"^/tmp/perf-\d+\.map$|/published/|^//anon|^/dev/zero|^\[unknown\]$")


class PerfRoutes(Scenario):
    def record(self, *settings):
        return perf_record(self, *WORKLOAD, *settings, options=("-g", "-F", "1999"))

    def check_names(self, data, route):
        samples = [s.frames for s in perf_samples(self, data) if s.frames]
        generated = [frames for frames in samples if GENERATED.search(frames[0].file)]
        self.assertGreater(len(generated), len(samples) / 4)

        def is_whole(frames):
            return (
                "::" in frames[0].symbol
                and re.search(route, frames[0].file)
                and any(frame.symbol == "main" for frame in frames)
            )

        broken = Counter(frames[0].symbol for frames in generated if not is_whole(frames))
        self.assertLessEqual(sum(broken.values()), len(generated) / 100, broken)
        names = {frames[0].symbol for frames in generated}
        for stub in ("call_stub", "atomic_xchg", "jbyte_disjoint_arraycopy", "copy_4096"):
            self.assertIn(f"StubRoutines::{stub}", names)

    def check_annotation(self, data):
        self.need_tools("objdump")
        listing = self.run_command(
            "perf", "annotate", "--stdio", "--no-source", "-i", data, "-s", ANNOTATED
        ).stdout
        mnemonics = re.findall(r"(?m)^ +[\d.]+ +: +[0-9a-f]+: +([a-z]+)", listing)
        self.assertRegex(" ".join(mnemonics), INSTRUCTIONS[platform.machine()], listing)

    def test_image(self):
        data = self.record("--sinks", "none")
        self.check_names(data, route=r"/published/")
        self.check_annotation(data)

    def test_perf_map(self):
        data = self.record("--code-cache", "anonymous", "--sinks", "perfmap")
        self.check_names(data, route=r"^/tmp/perf-\d+\.map$")

    def test_jitdump(self):
        data = perf_inject(self, self.record("--code-cache", "anonymous", "--sinks", "jitdump"))
        self.check_names(data, route=r"/jitted-\d+-\d+\.so$")
        self.check_annotation(data)
