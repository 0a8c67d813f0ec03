"""JVMs under stubscope record, and under the real perf."""

import re
from collections import Counter
from fnmatch import fnmatchcase

from jdks import JvmScenario, Puppet, agent, on_every_jdk, version_of
from support.reports import parse_folded
from support.scenario import json_lines, perf_map_of
from support.tools import perf_inject, perf_record, perf_samples

OUTER_APART = ("-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Work::outer")
STUBS_AND_BYTECODES = (
    "StubRoutines::jbyte_disjoint_arraycopy*",
    "StubRoutines::updateBytesCRC32",
    "Interpreter::goto",
)


def share(stacks, condition):
    return sum(count for stack, count in stacks.items() if condition(stack)) / sum(stacks.values())


def is_unnamed(frame):
    return frame.startswith(("[", "0x"))


class Record(JvmScenario):
    def record(self, *arguments, **options):
        self.need_sampling()
        self.summary = self.stubscope("record", "-o", "out.folded", *arguments, **options).stderr
        return parse_folded((self.scratch / "out.folded").read_text())

    def assert_all_seen(self, patterns, names):
        if version_of(self.jdk) > 8:
            patterns = (*patterns, "StubRoutines::sha256_implCompress*")
        for pattern in patterns:
            self.assertTrue(any(fnmatchcase(name, pattern) for name in names), pattern)

    @on_every_jdk
    def test_one_command_names_everything(self):
        stacks = self.record("--", *self.java(*OUTER_APART, "Work", 3))
        self.assertLessEqual(share(stacks, lambda stack: is_unnamed(stack[-1])), 0.01, self.summary)
        main = {stack: count for stack, count in stacks.items() if stack[0] == "main"}
        self.assertGreaterEqual(share(main, lambda stack: "JavaMain" in stack), 0.99)
        self.assert_all_seen(STUBS_AND_BYTECODES, {stack[-1] for stack in stacks})
        self.assertIn(("Work.outer", "Work.middle", "Work.inner"), {stack[-3:] for stack in stacks})
        self.assertEqual(list(self.dir.iterdir()), [])

    def test_stubs_tiers_and_inlined_methods(self):
        # The interpreted loop runs for some tens of milliseconds in all.
        java = self.java("-Xbatch", *OUTER_APART, "Work", 1)
        stacks = self.record("--tiers", "-F", 4999, "--", *java)
        self.assert_all_seen(STUBS_AND_BYTECODES, {stack[-1] for stack in stacks})
        inlining = ("Work.outer [tier 4]", "Work.middle [inlined]", "Work.inner [inlined]")
        self.assertIn(inlining, {stack[-3:] for stack in stacks})

    @on_every_jdk
    def test_perf_names_the_same_stubs_and_bytecodes(self):
        data = perf_record(self, *self.java(agent(), *OUTER_APART, "Work", 1))
        leaves = {sample.frames[0].symbol for sample in perf_samples(self, data) if sample.frames}
        self.assert_all_seen((*STUBS_AND_BYTECODES, "Work.outer *"), leaves)

    def test_a_running_jvm_without_frame_pointers(self):
        jvm = Puppet(self)
        print("add", 2**31 - 1, file=jvm.process.stdin, flush=True)
        stacks = self.record("-d", 0.3, "-p", jvm.pid)
        self.assertIn("Interpreter::goto", {stack[-1] for stack in stacks})
        self.assertTrue(any("Huge.add" in stack and "Puppet.main" in stack for stack in stacks))

    def test_the_users_own_agent_keeps_its_files(self):
        self.record("--", *self.java(agent("sinks=journal"), "Puppet"))
        self.assertEqual([path.suffix for path in self.dir.iterdir()], [".journal"])

    def assert_named_rightly(self, samples):
        """Takes (thread, leaf, count) for generated code. A thread is named after its class."""
        verdicts = Counter()
        for thread, leaf, count in samples:
            in_stripped_library = re.fullmatch(r"\[.+\.so[.\d]*\]", leaf)
            if thread.startswith("Hot") and is_unnamed(leaf) and not in_stripped_library:
                verdicts["unnamed"] += count
            elif thread.startswith("Hot") and re.match(r"Hot\d+\.", leaf):
                verdicts["right" if leaf.startswith(thread + ".") else "misnamed"] += count
        self.assertGreater(verdicts["right"], 200)
        self.assertLessEqual(verdicts["misnamed"], verdicts["right"] / 100, verdicts)
        self.assertLessEqual(verdicts["unnamed"], verdicts["right"] / 100, verdicts)

    @on_every_jdk
    def test_reused_addresses_and_late_events(self):
        churn = self.java(agent(), "-XX:ReservedCodeCacheSize=4m", "-Xmx32m", "Churn", 200)
        data = perf_record(self, *churn, options=("-F", 999, "--all-user"))
        (dump,) = self.dir.glob("jit-*.dump")
        pid = dump.stem.split("-")[1]
        (report,) = json_lines(self.stubscope("check", "--json", dump, status=None).stdout)
        self.assertGreater(report["overlaps"], 100, "the addresses were not reused")

        stacks = parse_folded(self.stubscope("flame", data, "-o", "-").stdout)
        least = min(stacks.values())
        self.assert_named_rightly((s[0], s[-1], round(n / least)) for s, n in stacks.items())

        perf_map_of(pid).unlink()
        injected = perf_inject(self, data)
        script = self.run_command("perf", "script", "-i", injected, "-F", "comm,ip,sym,dso").stdout
        generated = re.findall(r"(\S+) +[0-9a-f]+ (.*) \(.*/(?:jitted|perf)-.*\)", script)
        self.assert_named_rightly((thread, leaf, 1) for thread, leaf in generated)
