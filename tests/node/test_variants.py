"""The longer scenarios of node's agent, for scripts/compat."""

import sys

import test_names
import test_unchanged
from nodes import AGENT, ENOUGH, HOT, PROGRAMS, Journal, assert_three_to_one, frame
from support.scenario import SOURCE
from support.tools import node_version

sys.path.append(str(SOURCE / "tests/record"))
from workloads import NODE_FUNCTION, assert_named_right  # noqa: E402


class Names(test_names.NodeScenario):
    def test_functions_that_maglev_inlines(self):
        if node_version(self) < 24:
            self.skipTest("Maglev is on from node 24")
        options = ("--allow-natives-syntax", "--no-turbofan")
        command = ("node", *options, PROGRAMS / "inlined.js", "maglev")
        assert_three_to_one(self, self.record("-F", 3999, "-o", "kept.pb.gz", "--", *command))
        report = self.flame("kept.pb.gz", "--tiers")
        self.assertGreater(report.weight(r":\+'?outer "), report.weight(r"\bwork ") * 0.9)

    def test_bytecode_and_code_that_move(self):
        for tier in ("--jitless", "--always-sparkplug"):
            options = (tier, "--expose-gc", "--stress-compaction")
            report = self.record("--", "node", *options, PROGRAMS / "moved.js")
            assert_named_right(self, report, NODE_FUNCTION)

    def test_the_builtin_that_builds_a_baseline_frame_has_its_callers(self):
        script = f"""function leaf() {{}}
            function caller() {{ for (let i = 0; i < 1e4; i++) {{ {"leaf();" * 10} }} }}
            require({str(PROGRAMS / "spin.js")!r})(400, caller)"""
        tiers = ("--always-sparkplug", "--no-opt", *["--no-maglev"] * (node_version(self) > 18))
        report = self.record("-F", 3999, "--", "node", *tiers, "-e", script)
        builtin = ";Builtin.{1,2}BaselineOutOfLinePrologue"
        inside = report.weight(frame("leaf") + builtin)
        self.assertGreater(inside, ENOUGH)
        whole = report.weight(f"node::Start.*{frame('caller')};{frame('leaf')}{builtin}")
        self.assertGreaterEqual(whole, inside * 0.99)

    def test_the_functions_of_an_ended_worker_are_retired(self):
        worker = "for (let i = 0; i < 200; i++) eval(`(function inWorker${i}() {})()`)"
        script = f"""new worker_threads.Worker({worker!r}, {{ eval: true }}).on("exit", () => {{
            for (let i = 0; i < 33000; i++) new Function(`return ${{i}}`)() }})"""
        self.run_command("node", "-r", AGENT, "-e", script, env={"STUBSCOPE_SINKS": "journal"})
        journal = Journal(self.dir)
        self.assertEqual(sum("inWorker" in name for name in journal.lines), 200)
        self.assertLess(sum("inWorker" in name for name in journal.live_functions.values()), 20)


class Unchanged(test_unchanged.NodeBothWays):
    def test_each_way_to_give_a_script(self):
        ordered = "process.nextTick(console.log, 1); await 0; console.log(2)"
        (self.work / "hot.mjs").write_text(HOT + ordered)
        self.assert_named("node", "hot.mjs")
        self.assert_named("node", "--no-addons", "-p", HOT + "process.execArgv")
        self.assert_named("node", "-i", input=HOT)

    def test_a_code_cache_is_accepted_either_way(self):
        (self.work / "cache.js").write_text("""
            const [fs, { Script }] = [require("fs"), require("vm")], source = "(() => 1)()";
            if (process.argv[2]) fs.writeFileSync("code", new Script(source).createCachedData());
            const cachedData = fs.readFileSync("code");
            process.exit(+new Script(source, { cachedData }).cachedDataRejected);
        """)
        self.record("--", "node", "cache.js", "write", cwd=self.work)
        self.run_command("node", "cache.js", cwd=self.work)
        self.run_command("node", "cache.js", "write", cwd=self.work)
        self.both_ways("node", "cache.js")

    def test_the_compile_cache_is_kept_and_its_functions_are_named(self):
        if node_version(self) < 22:
            self.skipTest("the compile cache needs node 22")
        setting = {"NODE_COMPILE_CACHE": self.work / "cache"}
        self.run_command("node", "hot.js", cwd=self.work, env=setting)
        self.assertTrue(any(self.work.glob("cache/*/*")))
        self.assert_named("node", "hot.js", env=setting)

    def test_building_a_snapshot(self):
        (self.work / "entry.js").write_text(HOT * 2)
        build = ("node", "--snapshot-blob", "app.blob", "--build-snapshot", "entry.js")
        report = self.both_ways(*build, varying=["app.blob"])
        self.assertIn("went unnamed: the agent stays out of a node that builds", report.stderr)
        self.run_command("node", "--snapshot-blob", "app.blob", "hot.js", cwd=self.work)

    def test_ends_by_exit_in_a_worker_and_by_a_signal(self):
        busy = "for (let i = 0; ; i++) new Function(`return ${i}`)()"
        worker = f"new worker_threads.Worker({busy!r}, {{ eval: true }})"
        script = f"const w = {worker}; setTimeout(() => %s, 150)"
        self.both_ways("node", "-e", script % "process.exit(3)", status=3)
        self.both_ways("node", "-e", script % "w.terminate()")
        self.both_ways("sh", "-c", 'node -e "$0"; echo $?', script % "process.kill(process.pid)")
