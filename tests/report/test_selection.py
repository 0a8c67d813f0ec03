"""Parts of a profile, the tables for a terminal, and what is written without -o."""

import gzip
import os
import re
import resource
from functools import partial

from support.reports import AWKWARD_NAMES, flame, parse_folded, script_text, work_with_lines
from support.scenario import SOURCE, TEST_BIN, Scenario

MAIN = ("main", "/bin/app")
WALK = ("walk", "/bin/app")
# One sample a second.
SCRIPT = script_text(
    [
        ("main", 1, MAIN),
        ("pool-1", 2, MAIN, WALK, WALK),
        ("pool-2", 4, MAIN, WALK, WALK),
        ("GC Thread#0", 8, ("mark", "/bin/app")),
        ("pool-1", 5, MAIN, WALK, ("leaf", "/bin/app")),
    ],
    "cycles",
)


def table(text, heading):
    """The rows under the heading that ends so, as lists of columns."""
    rows = re.search(rf"{heading}\n((?:.+\n)*)", text)[1]
    return [re.split(r"(?<=[\d%]) +(?=\S)", row.strip()) for row in rows.splitlines()]


class Selection(Scenario):
    def weights(self, *options, source="all.pb.gz"):
        folded = self.stubscope("flame", source, "-o", "-", *options).stdout
        return sorted(parse_folded(folded).values())

    def text(self, source, *options):
        flame(self, source, *options, output="out.txt")
        return (self.scratch / "out.txt").read_text()

    def test_ranges_and_threads_of_text_and_of_its_stored_copy(self):
        flame(self, SCRIPT, output="all.pb.gz")
        for options, weights in (
            (("--to", 2), [1, 2]),
            (("--from", 2), [4, 5, 8]),
            (("--to", 3.5, "--from", 0.5), [2, 4, 8]),
            (("--thread", "pool-*", "--from", 2), [4, 5]),
            (("--thread", "main", "--thread", "collector"), [1, 8]),
            (("--thread", "application", "--pools"), [1, 5, 6]),
            (("--thread", 4242), [1, 2, 4, 5, 8]),
        ):
            self.assertEqual(self.weights(*options), weights, options)
            self.assertEqual(self.weights(*options, source="input.txt"), weights, options)

    def test_the_base_is_selected_too(self):
        flame(self, SCRIPT, output="all.pb.gz")
        result = flame(self, SCRIPT, "--diff", "all.pb.gz", "--thread", "main")
        self.assertEqual(result.stdout, "main;main 1 1\n")

    def test_a_stored_comparison_comes_back_with_its_base(self):
        (self.scratch / "base.folded").write_text("m;a 5\nm;gone 0.5\n")
        flame(self, "m;a 3\nm;new 1\n", "--diff", "base.folded", output="both.pb.gz")
        result = self.stubscope("flame", "both.pb.gz", "-o", "-")
        self.assertEqual(result.stdout, "m;a 5 3\nm;gone 0.5 0\nm;new 0 1\n")
        result = flame(self, "m;a 7\n", "--diff", "both.pb.gz")
        self.assertEqual(result.stdout, "m;a 3 7\nm;new 1 0\n")

    def test_a_stored_base_keeps_its_unit_its_count_of_samples_and_its_times(self):
        (self.scratch / "base.txt").write_text(SCRIPT)
        text = self.text("main;main 10\nmain;new 10\n", "--diff", "base.txt", "-o", "both.pb.gz")
        self.assertIn("The base has 5 samples of cycles", text)
        self.stubscope("flame", "both.pb.gz", "-o", "back.txt")
        self.assertEqual((self.scratch / "back.txt").read_text(), text)
        flame(self, SCRIPT, "--diff", "base.txt", output="both.pb.gz")
        self.assertEqual(self.stubscope("flame", "both.pb.gz", "--to", 1, "-o", "-").stdout, "main;main 1 1\n")

    def test_a_file_that_is_cut_before_its_samples_says_so(self):
        flame(self, SCRIPT, output="all.pb.gz")
        for size in (100, 20):
            os.truncate(self.scratch / "all.pb.gz", size)
            self.assertIn("is cut short", self.stubscope("flame", "all.pb.gz", status=1).stderr)

    def test_an_empty_selection_says_what_there_is(self):
        for text, options, status, message in (
            (SCRIPT, ("--thread", "pool"), 1, "it has main, pool-*, GC Thread#*"),
            (SCRIPT, ("--process", "java"), 1, "matches --process"),
            (SCRIPT, ("--from", 9), 1, "it lasts 4.000 s"),
            ("a 1\n", ("--from", 1), 1, "has no times"),
            (SCRIPT, ("--from", "1m"), 2, "takes seconds"),
            (SCRIPT, ("--to", 1, "--from", 2), 2, "--to must be later"),
            (SCRIPT, ("-o", "-", "-o", "-"), 2, "given twice"),
            (SCRIPT, ("--to", 0), 2, "--to must be later"),
        ):
            result = flame(self, text, *options, output="out.svg", status=status)
            self.assertIn(message, result.stderr)
            self.assertFalse((self.scratch / "out.svg").exists())

    def test_a_table_counts_recursion_once_and_no_thread_as_a_function(self):
        text = self.text(SCRIPT)
        self.assertIn("application 60.0%, collector 40.0%", text)
        self.assertEqual(
            table(text, "Function"),
            [
                ["40.00%", "40.00%", "mark"],
                ["30.00%", "55.00%", "walk"],
                ["25.00%", "25.00%", "leaf"],
                ["5.00%", "60.00%", "main"],
            ],
        )
        self.assertEqual(table(text, "Threads")[0], ["55.00%", "pool-*"])

    def test_a_table_keeps_names_whole(self):
        text = self.text(script_text([("app", 1, (name, "/tmp/perf-1.map")) for name in AWKWARD_NAMES]))
        for name in AWKWARD_NAMES:
            self.assertIn(f"%  {name}\n", text)

    def test_a_comparison_lists_only_what_exceeds_noise(self):
        (self.scratch / "base.folded").write_text("t;same 5000\nt;slow 1000\nt;gone 4000\n")
        text = self.text("t;same 5030\nt;slow 3970\nt;new 1000\n", "--diff", "base.folded")
        self.assertEqual(
            table(text, "Rose by more than noise"),
            [
                ["39.70%", "+29.70", "39.70%", "+29.70", "slow"],
                ["10.00%", "+10.00", "10.00%", "+10.00", "new (new)"],
            ],
        )
        self.assertEqual([row[-1] for row in table(text, "Fell by more than noise")], ["gone (gone)"])
        text = self.text("t;same 5030\nt;slow 990\nt;gone 3980\n", "--diff", "base.folded")
        self.assertIn("No function's share changed by more than noise", text)

    def test_pprof_of_the_first_release_and_pprof_that_is_not_compressed(self):
        old = SOURCE / "tests/report/seeds/first-release"
        (self.scratch / "old.pb.gz").write_bytes(gzip.compress(old.read_bytes()))
        for source in (old, "old.pb.gz"):
            result = self.stubscope("flame", source, "-o", "-", "--mark-kinds", "--thread", "app")
            self.assertEqual(
                result.stdout,
                "app;main;App.run_[j] 2001\napp;main;App.run_[j];App.get_[i] 5\napp;main;read_[k] 7\n",
            )
            self.assertIn("4 samples", result.stderr)

    def test_a_recording_comes_back_whole_and_a_wrong_filter_loses_none_of_it(self):
        self.need_sampling()
        outputs = ("-o", "all.pb.gz", "-o", "all.txt", "-o", "all.folded", "--title", "work")
        command = ("--", *work_with_lines(self))
        result = self.stubscope("record", *outputs, "--lines", "--thread", "typo", *command, status=1)
        self.assertIn("all of it is reported", result.stderr)
        self.stubscope("flame", "all.pb.gz", "--lines", "-o", "back.txt", "-o", "back.folded")
        for ending in ("txt", "folded"):
            back = (self.scratch / f"back.{ending}").read_text()
            self.assertEqual(back, (self.scratch / f"all.{ending}").read_text())
        self.assertRegex((self.scratch / "all.txt").read_text(), r"%  sampled_work\.c:\d+  .*\n {13}\S")
        whole = self.weights()
        self.assertEqual(self.weights("--process", "work_*"), whole)
        middle = re.search(r" in ([\d.]+) (m?)s", (self.scratch / "all.txt").read_text())
        middle = float(middle[1]) / (2000 if middle[2] else 2)
        halves = [self.stubscope("flame", "all.pb.gz", "-o", "-", option, middle, status=None).stdout
                  for option in ("--to", "--from")]
        self.assertEqual(sum(sum(parse_folded(half).values()) for half in halves), sum(whole))

    def test_a_stored_profile_quotes_only_the_text_that_its_author_had(self):
        self.need_sampling()
        self.stubscope("record", "-o", "all.pb.gz", "--", *work_with_lines(self))
        self.stubscope("flame", "all.pb.gz", "--no-code", "-o", "bare.pb.gz")
        source = self.scratch / "sampled_work.c"

        def quoted(*arguments):
            self.stubscope("flame", *arguments, "-o", "out.txt")
            return re.findall(r"sampled_work\.c:\d+  .*\n {13}(.*)", (self.scratch / "out.txt").read_text())

        lines = quoted("all.pb.gz")
        self.assertTrue(lines)
        self.assertEqual(quoted("bare.pb.gz"), [])
        self.assertEqual(quoted("bare.pb.gz", "--source-path", "."), lines)
        source.touch()
        self.assertEqual(quoted("all.pb.gz"), lines)
        source.write_text("password\n" * 1000)
        os.utime(source, (0, 0))
        self.assertEqual(quoted("all.pb.gz"), [])

    def test_an_output_that_fails_costs_no_other(self):
        (self.scratch / "input.txt").write_text(SCRIPT)
        (self.scratch / "big.html").write_text("mine")
        outputs = ("-o", "first.folded", "-o", "big.html", "-o", "last.txt")
        limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (10_000, 10_000))
        result = self.stubscope("flame", "input.txt", *outputs, status=1, preexec_fn=limit)
        self.assertRegex(result.stderr, "cannot write big.html: File too large\n.*wrote first.folded, last.txt:")
        self.assertEqual((self.scratch / "big.html").read_text(), "mine")

    def test_without_an_output_no_file_is_replaced_and_the_command_keeps_its_own(self):
        self.need_sampling()
        (self.scratch / "profile.html").write_text("mine")
        work = f"echo hello; exec {TEST_BIN / 'sampled_work'} thread > /dev/null"
        result = self.stubscope("record", "--", "sh", "-c", work)
        self.assertEqual(result.stdout, "hello\n")
        self.assertRegex(result.stderr, r"Function\n(.*%.*\n){1,10}stubscope: wrote profile-2.html")
        self.assertEqual((self.scratch / "profile.html").read_text(), "mine")
        self.assertIn("<!DOCTYPE", (self.scratch / "profile-2.html").read_text())

        many = "".join(f"f{n} {n}\n" for n in range(1, 30))
        result = self.stubscope("flame", "-", input=many)
        self.assertEqual([row[-1] for row in table(result.stdout, "Function")], [f"f{n}" for n in range(29, 19, -1)])
        self.assertIn("wrote profile-3.html", result.stderr)
