"""TypeScript's compiler, from npm, cannot tell that it runs under `record`. For scripts/compat."""

import test_unchanged


class Tsc(test_unchanged.NodeBothWays):
    def test_it_reports_an_error_and_writes_the_same_files(self):
        self.need_tools("npm")
        install = ("npm", "install", "--no-audit", "--prefix", self.scratch, "typescript@5.9.3")
        settings = {"npm_config_cache": self.scratch / "cache", "npm_config_update_notifier": "false"}
        result = self.run_command("timeout", "-k", 5, 60, *install, status=None, env=settings)
        if result.returncode:
            self.skipTest(f"npm cannot fetch typescript: {result.stderr[-200:]!r}")
        (self.work / "a.ts").write_text("export const half = (n: number): string => n / 2;")
        tsc = self.scratch / "node_modules/.bin/tsc"
        report = self.both_ways(tsc, "--lib", "es5", "--declaration", "--sourceMap", "a.ts", status=2)
        self.assertIn("error TS2322", report.stdout)
        self.assertTrue((self.work / "a.js.map").exists())
        self.assertGreater(report.weight(r"\bexecuteCommandLine "), 0, report.stderr)
