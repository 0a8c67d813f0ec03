"""Julia under `record`, and where its jitdump goes. scripts/compat runs these."""

from pathlib import Path

from versions import RuntimeScenario

COMPILES = """f(x) = x + 1; println(f(1), readdir())
    write(stderr, get(ENV, "JITDUMPDIR", ""), '|')"""


class Julia(RuntimeScenario):
    def setUp(self):
        super().setUp()
        self.need_tools("julia")
        self.env["JULIA_DEPOT_PATH"] = f"{self.scratch}/depot:"

    def test_nothing_appears_at_home_or_stays_in_tmp(self):
        report = self.both_ways("julia", "-e", COMPILES, env={"HOME": self.work})
        folder = report.stderr.split("|")[0]
        self.assertRegex(folder, "^/tmp/stubscope-jit-")
        self.assertFalse(Path(folder).exists())

    def test_the_users_folder_keeps_only_what_they_asked_for(self):
        folder = self.scratch / "dumps"
        folder.mkdir()
        self.record("--", "julia", "-e", COMPILES, env={"JITDUMPDIR": folder}, cwd=self.work)
        self.assertEqual(list(folder.iterdir()), [])
        asking = {"JITDUMPDIR": folder, "ENABLE_JITPROFILING": 1}
        self.record("--", "julia", "-e", COMPILES, env=asking, cwd=self.work)
        self.assertEqual(len(list(folder.rglob("jit-*.dump"))), 1)

    def test_a_folder_that_is_the_working_folder_or_cannot_be_made(self):
        for folder in (".", "/proc/none"):
            self.both_ways("julia", "-e", COMPILES, env={"JITDUMPDIR": folder})
