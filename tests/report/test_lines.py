"""Lines, source text and instructions, as the page embeds them, for each kind of code."""

import base64
import json
import platform
import re
import zlib
from pathlib import Path

from jvm.jdks import JvmScenario
from node.nodes import AGENT
from support.recording import RecordingScenario
from support.scenario import SOURCE, STUBSCOPED, TEST_BIN

PROGRAMS = Path(__file__).parent / "programs"
MOVES_SAMPLES = platform.machine() == "x86_64"
BASELINE, OPTIMIZING = 2, 4
# Shares are compared, and the division's is as low as 63% on some processors.
OFTEN = ("-F", 3989)


class Listings:
    """`places` has (instruction, frames) by address, the hottest first. A frame is (name, line, text)."""

    def __init__(self, page):
        data = zlib.decompress(base64.b64decode(re.search(r">\s*(e[\w+/=]{99,})", page.read_text())[1]))
        self.json = json.loads(data[data.rindex(b'{"locations":') :])
        self.versions = {version["id"]: version for version in self.json["versions"]}
        self.places = [
            (self.instruction(version, offset), list(map(self.frame, *[iter(frames)] * 3)))
            for _, version, offset, *frames in self.json["locations"]
        ]

    def instruction(self, version, offset):
        rows = re.findall(r"(\d+) (\d+) (.*)", self.versions.get(version, {}).get("rows", ""))
        return next((text for at, size, text in rows if 0 <= offset - int(at) < int(size)), "")

    def frame(self, name, file, line):
        lines = self.json["files"][file]["lines"] if file >= 0 else {}
        return self.json["names"][name], line, lines.get(str(line), "").strip()

    def versions_of(self, pattern):
        names = self.json["names"]
        return [each for each in self.versions.values() if re.match(pattern, names[each["name"]])]


class Lines(RecordingScenario):
    def setUp(self):
        super().setUp()
        self.page = self.scratch / "out.html"

    def check_division(self, report, caller_line):
        """Uncorrected, the sum that follows has the division's samples."""
        if not MOVES_SAMPLES:
            self.skipTest("only on x86-64 is a timer's sample moved to the instruction that stalled")
        listings = Listings(self.page)
        divisions = [frames for text, frames in listings.places if re.match("v?divsd", text)]
        frames = next(frames for frames in divisions if len(frames) > 1)
        self.assertRegex(frames[0][0], "quotient")
        self.assertEqual(frames[0][2], "return 1e9 / divisor;")
        self.assertEqual(frames[1][1:], (caller_line, "value = quotient(value) + 3;"))
        self.assertGreater(report.weight("quotient"), report.weight("turns|;main") / 2)


class Java(Lines, JvmScenario):
    def test_the_stalled_instruction_and_sharing(self):
        sources = ("--source-path", SOURCE / "tests/jvm/programs")
        flags = ("-Xbatch", "-XX:CompileCommand=dontinline,Divide::divide")
        java = self.with_agent_from_start(self.java(*flags, "Divide"), "journal+jitdump")
        self.record("-o", self.page, "-o", "all.pb.gz", *sources, "--", *java)
        listings = Listings(self.page)
        inlined = [(text, frames) for text, frames in listings.places if "quotient" in frames[0][0]]
        call, frames = next(place for place in inlined if len(place[1]) == 2)
        self.assertRegex(call, "call|bl")
        self.assertEqual(frames[0], ("Divide.quotient", 4, "return divide(divisor);"))
        self.assertEqual(frames[1], ("Divide.turns", 9, "value = quotient(value) + 3;"))
        if MOVES_SAMPLES:
            hottest = next(text for text, frames in listings.places if ".divide" in frames[0][0])
            self.assertRegex(hottest, "divsd")
        optimized = [each for each in listings.versions_of("Divide") if each["tier"] == OPTIMIZING]
        self.assertTrue(optimized and all(each["since"] > 0 for each in optimized))
        times = [each["since"] for each in listings.versions_of("Divide")]
        self.assertEqual(len(set(times)), len(times), "backdated loads share the agent's start")

        self.flame("all.pb.gz", "-o", self.page, *sources)
        self.assertIn((call, frames), Listings(self.page).places)

        self.flame("all.pb.gz", "-o", self.page, "-o", "shared.pb.gz", "--no-code", *sources)
        shared = Listings(self.page)
        self.assertEqual({text for _, frames in shared.places for _, _, text in frames}, {""})
        self.flame("shared.pb.gz", "-o", self.page)
        for each in (shared, Listings(self.page)):
            self.assertEqual({text for text, _ in each.places}, {""})


class Node(Lines):
    def setUp(self):
        super().setUp()
        self.need_tools("node")
        self.options = ("-o", self.page, "--source-path", PROGRAMS)

    def test_optimized_code(self):
        command = ("node", "--no-concurrent-recompilation", PROGRAMS / "divide.js")
        self.check_division(self.record(*OFTEN, *self.options, "--", *command), 7)

    def only_baseline(self):
        known = self.run_command("node", "--v8-options").stdout
        flags = [flag.replace("--", "--no-") for flag in ("--opt", "--maglev") if f" {flag} " in known]
        return ("--always-sparkplug", *flags)

    def test_baseline_code(self):
        command = ("node", *self.only_baseline(), PROGRAMS / "divide.js")
        report = self.record(*OFTEN, *self.options, "--lines", "--", *command)
        self.assertEqual({each["tier"] for each in Listings(self.page).versions_of("turns")}, {BASELINE})
        self.assertGreater(report.weight(r"turns divide.js:5:7;quotient divide.js:2:3"), 20)
        self.assertEqual(report.weight(r"turns divide.js:5(:[^7])?;quotient"), 0)

    def test_a_jitdump_through_perf(self):
        self.need_tools("perf")
        perf = ("perf", "record", "-k", "mono", "-e", "cpu-clock", "-F", 999, "-o", "perf.data")
        node = ("node", "-r", AGENT, PROGRAMS / "divide.js")
        self.run_command(*perf, *node, env={"STUBSCOPE_SINKS": "jitdump"})
        self.flame("perf.data", *self.options)
        places = Listings(self.page).places
        lines = {frames[0][1:] for text, frames in places if re.match("v?divsd|fdiv", text)}
        self.assertIn((3, "return 1e9 / divisor;"), lines)

    def test_only_the_true_lines_of_v8s_own_jitdump(self):
        self.need_tools("perf")
        perf = ("perf", "record", "-k", "mono", "-e", "cpu-clock", "-F", 999, "-o", "perf.data")
        self.run_command(*perf, "node", "--perf-prof", *self.only_baseline(), PROGRAMS / "divide.js")
        self.flame("perf.data", *self.options)
        places = [frames for text, frames in Listings(self.page).places if text]
        self.assertEqual({frames[0][1] for frames in places if "divide.js" in frames[0][0]}, {0})


class Native(Lines):
    def test_a_program_with_debug_information(self):
        options = ("-o", self.page, "--source-path", PROGRAMS)
        report = self.record(*OFTEN, *options, "-o", "all.pb.gz", "--", TEST_BIN / "report.divide")
        self.flame("all.pb.gz", *options)
        listings = Listings(self.page)
        (main,) = listings.versions_of("main$")
        located = [text for text, frames in listings.places if frames[-1][0] == "main" and frames[0][1]]
        self.assertGreaterEqual(len(located), main["rows"].count("\n"))
        self.check_division(report, 9)

    def test_32_bit_code_is_not_listed_as_ours(self):
        if not MOVES_SAMPLES:
            self.skipTest("only x86-64 runs 32-bit code")
        self.need_tools("gcc")
        leave = '__asm__("int $0x80" : : "a"(1), "b"(0));'
        source = f"void _start(void) {{ for (volatile int i = 0; i < 50000000; i++); {leave} }}"
        self.run_command("gcc", "-xc", "-", "-o", "narrow", "-m32", "-nostdlib", "-static", input=source)
        self.record("-o", self.page, "--", "./narrow")
        self.assertEqual(["rows" in each for each in Listings(self.page).versions_of("_start")], [False])

    def test_each_function_at_one_address_has_its_own_version(self):
        self.record("-o", self.page, "--", TEST_BIN / "reusing_jit")
        versions = sorted(Listings(self.page).versions_of("function_"), key=lambda v: v["since"])
        self.assertGreater(len(versions), 50)
        self.assertEqual(len({each["name"] for each in versions}), len(versions))
        self.assertEqual({each["rows"].split()[-1] for each in versions if "rows" in each}, {"ret"})

    def test_our_stubs_show_their_generators_lines(self):
        options = ("-o", self.page, "--source-path", SOURCE)
        self.record(*OFTEN, *options, "--", STUBSCOPED, "--workload", 1)
        returns = {
            frames[0][2]
            for text, frames in Listings(self.page).places
            if text == "ret" and frames[0][0].startswith("StubRoutines::atomic_")
        }
        self.assertEqual(returns, {"ASM(leaf_return);"})

    def test_a_source_path_must_be_a_folder(self):
        result = self.stubscope("record", "--source-path", "absent", "--", "true", status=2)
        self.assertIn("--source-path absent names no folder", result.stderr)
