"""SVG, pprof and folded reports, read back by other readers, and how a report reaches its file."""

import json
import os
import resource
from xml.etree import ElementTree

from support.reports import AWKWARD_NAMES, NODE_TESTS, flame, need_node_packages, script_text
from support.scenario import STUBSCOPE, TEST_BIN, Scenario

SVG = "{http://www.w3.org/2000/svg}"
JIT = "/tmp/perf-1.map"
MAIN = ("main", "/bin/app")
READ = ("read", "[kernel.kallsyms]")
SCRIPT = script_text(
    [("app", 1000, MAIN, ("hot", JIT))] * 2 + [("app", 1000, MAIN, READ), ("app", 1000, MAIN)]
)
AWKWARD = script_text([("app", 1, (name, JIT)) for name in AWKWARD_NAMES])
NOT_TEXT = b"a\x1b\xff\xef\xbf\xbf 1\na\x1b\xfe\xef\xbf\xbf 1\n"
NOT_TEXT_SPELLED = {"a\\x1b\\xff\\xef\\xbf\\xbf", "a\\x1b\\xfe\\xef\\xbf\\xbf"}


class Formats(Scenario):
    def base(self, text):
        (self.scratch / "base.folded").write_text(text)
        return "--diff", "base.folded"

    def svg_boxes(self, text, *options):
        flame(self, text, *options, output="out.svg")
        self.svg = ElementTree.parse(self.scratch / "out.svg")
        boxes = {}
        for group in self.svg.iter(SVG + "g"):
            name, details = group.find(SVG + "title").text.rsplit(" (", 1)
            boxes[name] = {"details": details, **group.find(SVG + "rect").attrib}
        return boxes

    def pprof(self, text, *options):
        need_node_packages(self)
        flame(self, text, *options, output="out.pb.gz")
        return self.decoded_pprof()

    def decoded_pprof(self):
        decoder = NODE_TESTS / "decode_pprof.mjs"
        return json.loads(self.run_command("node", decoder, "out.pb.gz").stdout)

    def test_svg_boxes_stand_on_their_callers_as_wide_as_their_weight(self):
        boxes = self.svg_boxes(SCRIPT)
        main, hot, read = boxes["main"], boxes["hot"], boxes["read"]
        self.assertAlmostEqual(float(hot["width"]), float(main["width"]) / 2, delta=1)
        self.assertAlmostEqual(float(read["x"]), float(hot["x"]) + float(hot["width"]), delta=1)
        self.assertEqual((hot["x"], hot["y"]), (main["x"], read["y"]))
        self.assertLess(int(hot["y"]), int(main["y"]))
        self.assertIn("25.00%", read["details"])
        self.assertEqual(len({box["fill"].split(",")[0] for box in (main, hot, read)}), 3)

    def test_incomplete_stacks_and_deep_ones_come_back_from_folded(self):
        deep = ";".join(f"f{n}" for n in range(9000))
        text = f"app;[incomplete];{deep} 1\napp;[unknown];g 1\napp;main 2\n"
        result = flame(self, text)
        self.assertEqual(result.stdout, text)
        self.assertIn("0 unnamed (0.0%), 0 ambiguous (0.0%), 1 incomplete (25.0%)", result.stderr)
        boxes = self.svg_boxes(text)
        self.assertEqual(boxes["f8999"]["width"], boxes["[incomplete]"]["width"])
        hues = {boxes[name]["fill"].split(",")[0] for name in ("[incomplete]", "[unknown]", "main")}
        self.assertEqual(len(hues), 3)
        self.assertIn("[incomplete]", json.dumps(self.pprof(text)))

    def test_svg_names_stay_whole_and_stay_text(self):
        boxes = self.svg_boxes(AWKWARD, "--title", "<b>&")
        self.assertEqual(set(boxes), {"all", "app", *AWKWARD_NAMES})
        self.assertEqual(self.svg.find(SVG + "text").text, "<b>&")
        self.assertEqual(set(self.svg_boxes(NOT_TEXT)), {"all", *NOT_TEXT_SPELLED})

    def test_svg_comparison(self):
        boxes = self.svg_boxes("a 30\nb 10\n", *self.base("a 1\nb 1\n"))
        self.assertIn("+25.00 points", boxes["a"]["details"])
        self.assertIn("-25.00 points", boxes["b"]["details"])
        self.assertNotEqual(boxes["a"]["fill"], boxes["b"]["fill"])

    def test_pprof_has_counts_time_and_kinds(self):
        profile = self.pprof(SCRIPT)
        self.assertEqual(profile["firstString"], "")
        self.assertEqual(profile["types"], ["samples/count", "cpu/nanoseconds"])
        self.assertEqual(profile["duration"], 3 * 10**9)
        self.assertCountEqual(
            [(sample["names"], sample["files"][-1], sample["values"]) for sample in profile["samples"]],
            [
                (["app", "main"], "[native]", [1, 1000]),
                (["app", "main", "hot"], "[compiled]", [2, 2000]),
                (["app", "main", "read"], "[kernel]", [1, 1000]),
            ],
        )
        self.assertEqual(profile["samples"][0]["labels"], {"thread": "app", "tid": 4242})

    def test_pprof_of_a_recording_has_processor_time(self):
        self.need_sampling()
        need_node_packages(self)
        record = ("record", "-F", 500, "-o", "out.pb.gz")
        self.stubscope(*record, "--", TEST_BIN / "sampled_work", "thread")
        profile = self.decoded_pprof()
        self.assertEqual(profile["types"], ["samples/count", "cpu/nanoseconds"])
        self.assertEqual(profile["period"], ["cpu/nanoseconds", 2000000])
        values = [sample["values"] for sample in profile["samples"]]
        self.assertEqual({time / count for count, time in values}, {2000000})

        self.stubscope(*record, *self.base("a 1\n"), "--", TEST_BIN / "sampled_work", "thread")
        profile = self.decoded_pprof()
        self.assertEqual(profile["types"], ["cpu/nanoseconds"])
        self.assertEqual({sample["values"][0] % 2000000 for sample in profile["samples"]}, {0})

    def test_pprof_names_stay_whole_in_a_large_file(self):
        names = AWKWARD_NAMES + [f"function_{i}" for i in range(5000)]
        profile = self.pprof(script_text([("app", 2**33, (name, JIT)) for name in names], "cycles"))
        self.assertEqual(profile["types"], ["samples/count", "cycles/count"])
        self.assertEqual(
            {sample["names"][1]: sample["values"][1] for sample in profile["samples"]},
            dict.fromkeys(names, 2**33),
        )

    def test_pprof_comparison_and_fractions(self):
        profile = self.pprof("a 3\n", *self.base("a 0.5\n"))
        self.assertEqual(profile["types"], ["samples/millionths"])
        self.assertEqual(
            [(sample["values"], sample["labels"]) for sample in profile["samples"]],
            [([3000000], {}), ([-500000], {"pprof::base": "true"})],
        )

    def test_folded_comparison_has_both_weights(self):
        result = flame(self, "m;a 3\nm;new 1\n", *self.base("m;a_[j] 5\nm;gone 2\n"))
        self.assertEqual(result.stdout, "m;a 5 3\nm;gone 2 0\nm;new 0 1\n")

    def test_a_base_in_another_unit_is_brought_to_the_same_total(self):
        result = flame(self, SCRIPT, *self.base("app;main;hot 1\n"))
        self.assertIn("app;main;hot 4000 2000\n", result.stdout)

    def test_folded_kinds_are_marked_on_request(self):
        text = script_text([("app", 1, ("read", "/lib/libc.so")), ("app", 2, READ)])
        self.assertEqual(flame(self, text).stdout, "app;read 3\n")
        self.assertEqual(flame(self, text, "--mark-kinds").stdout, "app;read 1\napp;read_[k] 2\n")

    def test_a_bad_output_is_refused_before_the_input_is_read(self):
        (self.scratch / "folder.svg").mkdir()
        for arguments, status, message in (
            (("-o", "out.png"), 2, "must end in .html, .svg, .txt, .folded or .pb.gz"),
            (("-o", "absent/out.html"), 1, "cannot write absent/out.html: No such file"),
            (("-o", "folder.svg"), 1, "not a regular file"),
            (("-o", "out.svg", "--diff", "absent"), 1, "cannot read absent"),
        ):
            process = self.start(STUBSCOPE, "flame", "-", *arguments)
            self.assertEqual(process.wait(60), status)
            self.assertIn(message, process.stderr.read())

    def test_an_input_is_never_replaced(self):
        options = self.base("a 1\na 2\n")
        self.stubscope("flame", "base.folded", "-o", "./base.folded", status=2)
        flame(self, "b 1\n", *options, output="base.folded", status=2)
        self.assertEqual((self.scratch / "base.folded").read_text(), "a 1\na 2\n")

    def test_a_failed_write_leaves_the_old_report_and_no_litter(self):
        (self.scratch / "input.txt").write_text(AWKWARD)
        for name in ("out.html", "out.svg", "out.folded", "out.pb.gz"):
            (self.scratch / name).write_text("old")
            before = set(os.listdir(self.scratch))
            result = self.stubscope(
                *("flame", "input.txt", "-o", name),
                status=1,
                preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)),
            )
            self.assertIn(f"cannot write {name}: File too large", result.stderr)
            self.assertEqual((self.scratch / name).read_text(), "old")
            self.assertEqual(set(os.listdir(self.scratch)), before)

    def test_a_replaced_report_keeps_its_link_and_its_privacy(self):
        report = self.scratch / "private.folded"
        report.touch(0o600)
        (self.scratch / "link.folded").symlink_to(report)
        flame(self, "a 1\n", output="link.folded")
        self.assertEqual((report.read_text(), report.stat().st_mode & 0o777), ("a 1\n", 0o600))

    def test_a_failed_print_is_not_called_written(self):
        with open("/dev/full", "w") as full:
            result = self.stubscope("flame", "-", "-o", "-", input="a 1\n", stdout=full, status=1)
        self.assertRegex(result.stderr, r"\Astubscope: cannot write standard output: [^\n]*\n\Z")
