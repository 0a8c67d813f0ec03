"""A JVM in which the rewriter has hooked every method, and which verifies every class."""

import re
import shutil

from jvm.jdks import JvmScenario
from support.scenario import TEST_BIN

CLASSES = TEST_BIN / "classfile-classes"


class HookedScenario(JvmScenario):
    def run_java(self, *arguments, hooks="all", jars=()):
        """`hooks` is "all", "entries", "twice" or None."""
        self.need_jdk(11, "hook for its first classes")
        base = self.scratch / "base"
        shutil.copytree(CLASSES / "java", base / "java", dirs_exist_ok=True)
        agent = [f"-agentpath:{TEST_BIN}/libhooking_agent.so={hooks}"] if hooks else []
        verified = ("-XX:+UnlockDiagnosticVMOptions", "-XX:+BytecodeVerificationLocal", "-Xshare:off")
        path = ":".join(map(str, (CLASSES, self.scratch, *jars)))
        flags = (*agent, *verified, "-XX:+UseSerialGC", f"--patch-module=java.base={base}")
        return self.run_command(*self.java(*flags, *arguments, classes=path))

    def refusals(self, result):
        """Without two kinds that every run has: hooking those methods crashes the JVM."""
        usual = r".*\.finalize: it is an empty|java/lang/Object\.<init>: "
        return [line for line in result.stderr.splitlines() if not re.match(usual, line)]

    def run_cases(self, *classes, flags=(), hooks="all"):
        """The log and the outcome by each case's name, and the refusals."""
        result = self.run_java(*flags, "Cases", *classes, hooks=hooks)
        rows = [line.split("\t") for line in result.stdout.splitlines()]
        self.assertEqual([row for row in rows if len(row) != 3], [])
        refusals = dict(line.split(": ", 1) for line in self.refusals(result))
        return {row[0]: row[1] for row in rows}, {row[0]: row[2] for row in rows}, refusals
