"""Makes the pages that page.test.js clicks through in Chromium and Firefox."""

import json

from support.reports import AWKWARD_NAMES, NODE_TESTS, flame, need_node_packages, script_text
from support.scenario import TEST_BIN, Scenario

PROFILE = """\
main;parse_[j];scan_[i] 30
main;parse_[j];StubRoutines::copy 10
main;walk_[j];walk_[j];walk_[j];StubRoutines::copy 20
main;walk_[j];Interpreter::iadd 15
main;write;sys_write_[k] 20
main;write 5
"""
BASE = """\
main;parse;scan 140
main;gone 10
main;write;sys_write 50
"""


class Page(Scenario):
    def test_noise_and_search_agree_with_their_models(self):
        self.need_tools("node")
        cases = self.run_command(TEST_BIN / "noise-cases").stdout
        (self.scratch / "cases").write_text(cases)
        self.run_command("node", NODE_TESTS / "page_logic.test.js", "cases")

    def test_chromium(self):
        self.click_through("chromium")

    def test_firefox(self):
        self.click_through("firefox-esr")

    def click_through(self, browser):
        self.need_tools(browser)
        need_node_packages(self)
        flame(self, PROFILE, "--title", "</title><i>run</i>" + " --long" * 500, output="plain.html")
        (self.scratch / "base.folded").write_text(BASE)
        flame(self, PROFILE, "--diff", "base.folded", output="diff.html")

        samples = [("app", 250000, (name, "/tmp/perf-1.map")) for name in AWKWARD_NAMES]
        flame(self, script_text(samples), output="names.html")
        (self.scratch / "names.json").write_text(json.dumps(AWKWARD_NAMES))

        self.run_command(TEST_BIN / "timed-recording")
        self.stubscope("flame", "timed.pb.gz", "-o", "timed.html")
        self.stubscope("flame", "timed.pb.gz", "--from", "0.3", "--to", "0.6", "-o", "part.html")

        self.run_command(TEST_BIN / "made-up-night")
        self.stubscope("flame", "night", "-o", "night.html", env={"TZ": "CET-1CEST,M3.5.0,M10.5.0/3"})

        wide = "".join(f"main;group{i % 100};function{i} 1\n" for i in range(50_000))
        flame(self, wide + "main;" + "recurse;" * 20_000 + "bottom 12500\n", output="large.html")

        result = self.run_command(
            "node", NODE_TESTS / "page.test.js", browser, status=None, env={"HOME": self.scratch}
        )
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
