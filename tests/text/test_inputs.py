"""Text as people save it, cut it and get it wrong."""

import gzip

from support.reports import AWKWARD_NAMES, flame, parse_folded, script_text
from support.scenario import Scenario

MAIN, WORK, REST = (("main", "/bin/app"), ("work", "/bin/app"), ("rest", "/bin/app"))
SCRIPT = script_text([("app", 5, MAIN, WORK), ("app", 2, MAIN, REST), ("app", 1, MAIN, WORK)])
FOLDED = "app;main;work 5\napp;main;rest 2\napp;main;work 1\n"
BPFTRACE = (
    "Attaching 1 probe...\n\n@[app, \n    rest+4\n    main+9\n]: 2\n"
    "@[app, \n    work+1\n    main+9\n]: 1\n@[app, \n    work+7\n    main+9\n]: 5\n"
)
BCC = "Sampling at 49 Hertz of PID 7 by user + kernel stack for 1 secs.\n\n" + "".join(
    f"    {leaf}\n    main\n    {'-':16} app (7)\n        {count}\n\n"
    for leaf, count in (("work", 1), ("rest", 2), ("work", 5))
)
TEXTS = (SCRIPT, FOLDED, BPFTRACE, BCC)
STACKS = {("app", "main", "work"): 6, ("app", "main", "rest"): 2}
SAVED_AS = {
    "clean": lambda text: text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "byte-order mark": lambda text: "\ufeff" + text,
    "blank lines": lambda text: "\n \n" + text.replace("\n", "\n\n"),
    "no blank lines": lambda text: text.replace("\n\n", "\n"),
    "comments": lambda text: "# run 12\n#first\n" + text.replace("\n", "\n# note 1\n#x\n"),
    "no last newline": str.rstrip,
    "trailing spaces": lambda text: text.replace("\n", " \t\n"),
    "tabs as spaces": str.expandtabs,
}


class Inputs(Scenario):
    def stacks(self, text, *options):
        return parse_folded(flame(self, text, *options).stdout)

    def refusal(self, text, *options):
        result = flame(self, text, *options, output="out.html", status=1)
        self.assertFalse((self.scratch / "out.html").exists())
        self.assertEqual(result.stderr.count("\n"), 1, result.stderr)
        return result.stderr

    def test_how_a_file_was_saved_changes_nothing(self):
        for text in TEXTS:
            summary = flame(self, text).stderr
            for way, save in SAVED_AS.items():
                with self.subTest(way=way, text=text[:20]):
                    result = flame(self, save(text))
                    self.assertEqual(parse_folded(result.stdout), STACKS)
                    self.assertEqual(result.stderr, summary)

    def test_standard_input(self):
        for text in TEXTS:
            result = self.stubscope("flame", "-", "-o", "-", input=text)
            self.assertEqual(parse_folded(result.stdout), STACKS)

    def test_gzip_from_a_file_and_from_standard_input(self):
        for text in TEXTS:
            members = gzip.compress(text[:30].encode()) + gzip.compress(text[30:].encode())
            self.assertEqual(self.stacks(members), STACKS)
            pipe = self.start("cat", "input.txt").stdout
            result = self.stubscope("flame", "-", "-o", "-", stdin=pipe)
            self.assertEqual(parse_folded(result.stdout), STACKS)

    def test_cut_and_damaged_gzip(self):
        packed = gzip.compress(FOLDED.encode())
        result = flame(self, packed[:-4])
        self.assertEqual(parse_folded(result.stdout), STACKS)
        self.assertIn("input.txt is cut short", result.stderr)
        self.assertIn("cannot unpack input.txt", self.refusal(packed[:-8] + bytes(8)))

    def test_a_folded_stack_may_begin_with_a_hash(self):
        result = flame(self, "#<Class:A>#new;f 9\n#1 worker 2\n# a;b 3\n")
        self.assertEqual(parse_folded(result.stdout), {("#<Class:A>#new", "f"): 9, ("#1 worker",): 2})
        self.assertIn("line 3: cut short or not understood", result.stderr)

    def test_samples_without_a_period_weigh_one(self):
        text = "java     7 cycles:\n7f00 f (/a)\n7f01 main (/a)\n\n" * 3
        self.assertEqual(self.stacks(text), {("java", "main", "f"): 3})

    def test_first_event_unless_another_is_named(self):
        text = script_text([("app", 9, MAIN)], "instructions:u") + SCRIPT
        first = flame(self, text)
        self.assertEqual(parse_folded(first.stdout), {("app", "main"): 9})
        self.assertIn("--event picks another: cpu-clock", first.stderr)
        self.assertEqual(self.stacks(text, "--event", "cpu-clock"), STACKS)
        self.assertEqual(self.stacks(text, "--event", "instructions"), {("app", "main"): 9})
        self.assertIn("it has: instructions:u, cpu-clock", self.refusal(text, "--event", "cpu"))
        self.assertIn("name no event", self.refusal(FOLDED, "--event", "cycles"))

    def test_the_cores_of_a_hybrid_processor_are_one_profile(self):
        for event in ("cpu_%s/cycles/", "cpu_%s/cycles/P", "cpu_%s/cycles:Pu/"):
            text = script_text([("app", 2, MAIN, REST)], event % "atom")
            text += script_text([("app", 6, MAIN, WORK)], event % "core")
            self.assertNotIn("--event", flame(self, text).stderr)
            self.assertEqual(self.stacks(text), STACKS)
            self.assertEqual(self.stacks(text, "--event", "cycles"), STACKS)
            self.assertEqual(self.stacks(text, "-e", event % "atom"), {("app", "main", "rest"): 2})

    def test_first_map_of_stacks_unless_another_is_named(self):
        text = "hello 1\n@calls[app]: 70\n@a[]: 4\n@a[\n    f+1\n]: 1\n@b[\n    0x7f12\n]: 2\n@n: 3\n"
        self.assertEqual(self.stacks(text), {("[unknown]",): 4, ("f",): 1})
        self.assertEqual(self.stacks(text, "--event", "@b"), {("[unknown]",): 2})
        self.assertIn("keyed by a stack", self.refusal("@calls[app]: 70\n"))

    def test_folded_fractions_numbers_in_names_and_marks(self):
        text = "Worker 1;add 2 3\nWorker 1;f 0.1\nWorker 1;f\t0.2\nidle 0\nread_[k] 1\nread 4\n"
        self.assertEqual(
            flame(self, text).stdout, "Worker 1;add 2 3\nWorker 1;f 0.3\nread 4\nread_[k] 1\n"
        )

    def test_names_survive_folding_twice(self):
        names = [*AWKWARD_NAMES, "-"]
        text = script_text([("#1;a", 1, (name, "/tmp/perf-1.map")) for name in names])
        once = flame(self, text).stdout
        self.assertEqual(parse_folded(once), {("#1;a", name): 1 for name in names})
        self.assertEqual(flame(self, once).stdout, once)

    def test_stored_folded_stacks_read_back_unchanged(self):
        for text in (
            "-;main;-;asm_sysvec_apic_timer_interrupt 1\n",
            "t;-_[j];asm_sysvec_apic_timer_interrupt_[k] 1\n",
            "t;JS:*f /run/my\\x2dapp/a.js:1 1\n",
            "t;p.A::run->p.B::get;LA\\x3b::run->LB\\x3b::get 1\n",
            "t;count metric: sum 1\n",
            "t;Loop::run;::tcl::step 1\n",
            "t;_ZN1A1fEi;A::g(int) const;memcpy@GLIBC_2.2.5;f+0x10;f [clone .cold] 1\n",
        ):
            self.assertEqual(flame(self, text, "--tiers").stdout, text)

    def test_unnamed_frames_are_counted_with_their_remedies(self):
        samples = [("app", 1, MAIN, ("[unknown]", file)) for file in ("[unknown]", "/lib/libz.so")]
        result = flame(self, script_text(samples + [("app", 1, MAIN)] * 2))
        self.assertIn(("app", "main", "[libz.so]"), parse_folded(result.stdout))
        self.assertIn("4 samples, 0 lost, 2 unnamed (50.0%), 0 ambiguous", result.stderr)
        self.assertRegex(result.stderr, "1 sample unnamed in generated .* 'stubscope record'")
        self.assertRegex(result.stderr, "1 sample unnamed in files .* debug symbols")

    def test_lost_samples_are_counted(self):
        text = SCRIPT + "app  4242   200.000000: PERF_RECORD_LOST lost 17\n"
        self.assertIn("3 samples, 17 lost", flame(self, text).stderr)

    def test_cut_input_gives_the_whole_samples_and_the_place(self):
        for text, stacks, line in (
            (SCRIPT[: SCRIPT.rindex("main") + 2], {**STACKS, ("app", "main", "work"): 5}, 9),
            (SCRIPT + "app  4242   200.000000:          1 cpu-cl", STACKS, 13),
            (FOLDED + "app;ma", STACKS, 4),
            (BPFTRACE + "@[app, \n    work+1\n", STACKS, 15),
            (BCC + "    work\n    main\n", STACKS, 18),
        ):
            with self.subTest(text=text[-20:]):
                result = flame(self, text)
                self.assertEqual(parse_folded(result.stdout), stacks)
                self.assertIn(f"input.txt, line {line}: cut short", result.stderr)

    def test_a_damaged_header_does_not_lengthen_the_sample_before(self):
        for damage in ("?????", "\0\0\0"):
            result = flame(self, SCRIPT.replace("  4242   101.000000:", damage))
            self.assertEqual(parse_folded(result.stdout), {("app", "main", "work"): 6})
            self.assertIn("line 5 and 2 more", result.stderr)

    def test_a_damaged_frame_does_not_join_its_neighbours(self):
        text = SCRIPT + script_text([("app", 1, MAIN, ("middle", "/bin/app"), WORK)])
        for damage in ("????", "12\0\0"):
            result = flame(self, text.replace("1234 middle", damage))
            self.assertEqual(parse_folded(result.stdout), STACKS)
            self.assertIn("line 13 and 1 more", result.stderr)

    def test_what_is_no_profile_is_refused_with_the_cause(self):
        self.assertIn("has no samples", self.refusal(""))
        self.assertIn("has no samples", self.refusal("# only a comment\n"))
        self.assertIn("is none of", self.refusal("Dear reader,\nthis is a letter.\n"))
        for report in ("report.html", "report.svg", "report.txt"):
            flame(self, FOLDED, "--title", "sleep 1", output=report)
            self.assertIn("keep a .pb.gz", self.refusal((self.scratch / report).read_text()))
        self.assertIn("UTF-16", self.refusal(FOLDED.encode("utf-16")))
        self.assertIn("not text", self.refusal(b"\x7fELF\2\1\1\0\0\0"))
        self.assertIn("no whole sample", self.refusal("\t 401000 main (/bin/app)\n"))
        self.assertIn("fields ip and sym", self.refusal("             app\n" * 3))
        for path, cause in (("absent", "No such file"), (".", "a folder with no window")):
            self.assertIn(cause, self.stubscope("flame", path, "-o", "-", status=1).stderr)

    def test_limits(self):
        self.assertEqual(self.stacks("f;" * 99_999 + "g 1"), {("f",) * 99_999 + ("g",): 1})
        self.assertRegex(self.refusal("a 1\n" + "f;" * 100_000 + "g 1"), "line 2: .* 100000 frames")
        self.assertRegex(self.refusal("a 1\n" + "x" * (17 << 20)), "line 2: .* 16 MiB")
        self.assertRegex(self.refusal("a 1\nb " + "9" * 400), r"line 2: .* 2\^53")
