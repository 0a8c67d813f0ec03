"""For runtimes that `record` cannot switch on, the summary's remedy is followed to the letter."""

import re
import shutil
from pathlib import Path

from support.scenario import IS_ROOT, NOBODY
from test_ratios import Ratio
from versions import PROGRAMS

# Prints the pid, with which the runtime's files in /tmp are found.
TELLING = ["sh", "-c", 'echo $$; exec "$@"', "sh"]


class Remedy(Ratio):
    def follow_remedy(self, *command):
        self.need_tools(command[0])
        summary = self.record("--", *command).stderr
        (remedy,) = re.findall(r"\(pid \d+\) went unnamed: (.*)", summary)
        self.assertRegex(summary, r"stubscope: wrote .*\n.* went unnamed: ")
        self.assertNotIn("stubscope record", summary)
        settings = dict(re.findall(r"([A-Z]\w+)=(\S*[^\s,])", remedy))
        report = self.record("--", *TELLING, *command, env=settings, cwd=self.work)
        pid = report.stdout.split()[0]
        for pattern in (f"perf-{pid}.map", f"jit-{pid}.dump", f"jit-*-{pid}.dump", f"*-{pid}-v8.log"):
            for path in Path("/tmp").glob(pattern):
                path.unlink()
        self.assertEqual(list(self.work.iterdir()), [])
        return report


class PyPy(Remedy):
    def test_remedy(self):
        report = self.follow_remedy("pypy3", PROGRAMS / "ratio.py", 0.8)
        self.check(report, r"heavy \S*ratio.py:\d+", r"light \S*ratio.py:\d+", 0)
        self.assertNotIn("damaged", report.stderr)


class Deno(Remedy):
    def test_remedy(self):
        report = self.follow_remedy("deno", "run", PROGRAMS / "ratio.mjs")
        self.check(report, r"[^;]*\bheavy ", r"[^;]*\blight ", 0.98)

    def test_a_remedy_that_was_followed_is_not_repeated(self):
        self.need_tools("deno")
        report = self.record("--", "deno", "run", PROGRAMS / "ratio.mjs", "--v8-flags=--perf-prof")
        self.assert_remedy(report, "deno wrote no jitdump")


class Bun(Remedy):
    def test_remedy(self):
        report = self.follow_remedy("bun", PROGRAMS / "ratio.mjs")
        self.check(report, r"[^;]*\bheavy\b", r"[^;]*\blight\b", 0.98)


class PostgreSQL(Ratio):
    def test_remedy(self):
        self.need_tools("postgres", "initdb")
        data = self.scratch / "data"
        data.mkdir()
        user = []
        if IS_ROOT:
            shutil.chown(data, NOBODY)
            user = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
        self.run_command(*user, "initdb", "--no-sync", "--auth=trust", "--locale=C", data)
        server = [*user, "postgres", "--single", "-D", data, "-c", "jit_above_cost=0", "postgres"]
        # Each root waits for the last. Of independent terms, one copy in a hundred ran at half speed.
        roots = "sqrt(" * 20 + "i::float8" + " + 2)" * 20
        query = self.scratch / "query"
        part = f"select sum({roots}) from (select generate_series(k, k + {{}}) i) s"
        # They take turns, so that a change in the processor's speed meets both.
        work = f"select sum(({part.format(30000)}) + ({part.format(10000)})) from generate_series(1, 100) k"
        # gdb's list has no times, so code is unnamed until the next read of it, and after the last.
        pause = "select length(pg_sleep(0.25)::text)"
        query.write_text(" union all ".join((pause, work, pause)))

        def record_query():
            with query.open() as text:
                return self.record("--", *server, stdin=text)

        (remedy,) = re.findall(r"went unnamed: .*(ALTER SYSTEM[^;]*)", record_query().stderr)
        self.run_command(*server, input=remedy)
        report = record_query()
        # Its functions have numbers for names. The two sums have far more time of their own than the rest.
        heavy, light, *_ = (name for name, _ in report.leaves().most_common() if "evalexpr_" in name)
        self.check(report, rf"{heavy}\b", rf"{light}\b", 0.98)
        # Most of their time is in callees, which would hide an unnamed share of their own.
        self.assertLess(report.leaves()["[unknown]"], (report.leaves()[heavy] + report.leaves()[light]) / 100)
