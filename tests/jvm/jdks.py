"""Runs each test on every JDK under /usr/lib/jvm, or on the one in the folder $TEST_JDK."""

import contextlib
import functools
import os
import re
import subprocess
from pathlib import Path

from support.recording import open_files
from support.scenario import BUILD, PATIENCE_SECONDS, TEST_BIN, Scenario, json_lines

AGENT = BUILD / "lib/libstubscope-jvmti.so"
CLASSES = TEST_BIN / "jvm-classes"
# Where C2's thread generates stubs after start-up, this is one of them.
LATE_STUB = "StubRoutines::multiplyToLen"
C1_ALONE = "-XX:TieredStopAtLevel=1"
CHOSEN = [Path(os.environ["TEST_JDK"], "bin/javac")] if "TEST_JDK" in os.environ else None
JDKS = sorted(
    {javac.resolve().parents[1] for javac in CHOSEN or Path("/usr/lib/jvm").glob("*/bin/javac")}
)


@functools.cache
def version_of(jdk):
    banner = subprocess.run([jdk / "bin/java", "-version"], capture_output=True, text=True).stderr
    return int(re.search(r'version "(?:1\.)?(\d+)', banner)[1])


def on_every_jdk(test):
    @functools.wraps(test)
    def each(self):
        for number, self.jdk in enumerate(JDKS):
            if number > 0:
                self.doCleanups()
                self.setUp()
            with self.subTest(jdk=self.jdk.name):
                test(self)

    return each


def on_one_jdk(test):
    """For what does not depend on the version: of the JDKs that scripts/compat picks, one has it."""
    return None if CHOSEN and version_of(JDKS[0]) != 25 else test


def agent(options=None):
    return f"-agentpath:{AGENT}" + (f"={options}" if options else "")


class Puppet:
    """A JVM that runs programs/Puppet.java, or another program that takes commands so."""

    def __init__(self, test, *flags, wrapper=(), classes=CLASSES, main="Puppet", **start_options):
        self.test = test
        self.process = test.start(
            *wrapper, *test.java(*flags, main, classes=classes), **start_options
        )
        self.pid = self.process.pid
        test.assertEqual(self.answer(), "ready")

    def answer(self):
        line = self.process.stdout.readline()
        return line.strip() if line else self.test.fail(self.process.stderr.read())

    def ask(self, *words):
        print(*words, file=self.process.stdin, flush=True)
        return self.answer()

    def do(self, *words):
        self.test.assertEqual(self.ask(*words), "done")

    def finish(self):
        """Checks for a clean end without further output, and returns the agent's messages."""
        output, errors = self.process.communicate(timeout=PATIENCE_SECONDS)
        self.test.assertEqual((self.process.returncode, output), (0, ""), errors)
        return [line for line in errors.splitlines() if line.startswith("stubscope-jvmti: ")]

    def wait_until_idle(self):
        """Until its threads, those in the background too, have done what they were woken for."""

        def all_sleep():
            with contextlib.suppress(OSError):
                return all(") S " in stat.read_text() for stat in Path(f"/proc/{self.pid}").glob("task/*/stat"))

        self.test.wait_until(all_sleep, "the JVM is idle")

    def symbols(self):
        return json_lines(self.test.stubscope("list", "-p", self.pid, "--json").stdout)

    def wait_for(self, prefix):
        """The symbols whose names begin so, once their events have come through."""
        return self.test.wait_until(
            lambda: [each for each in self.symbols() if each["symbol"].startswith(prefix)],
            f"{prefix} is published",
        )

    def probe(self, prefix):
        """The attach point of the shortest such name, once it has one."""
        symbol = min((each["symbol"] for each in self.wait_for(prefix)), key=len)
        command = ("probe", "-p", self.pid, symbol)
        return self.test.wait_until(
            lambda: self.test.stubscope(*command, status=None).stdout.strip(),
            f"{symbol} takes probes",
        )


class JvmScenario(Scenario):
    jdk = JDKS[0] if JDKS else None

    def setUp(self):
        super().setUp()
        if not (JDKS and AGENT.exists()):
            self.missing_package("openjdk-17-jdk-headless")
        for variable in ("JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"):
            self.env.pop(variable, None)

    def need_jdk(self, oldest, feature):
        if version_of(self.jdk) < oldest:
            self.skipTest(f"JDK {version_of(self.jdk)} has no {feature}")

    def with_agent_from_start(self, java, sinks="journal"):
        """`record` attaches to a JDK that has a C library of its own, as scripts/fetch's 26 has."""
        headers = self.run_command("readelf", "-l", java[0]).stdout
        if "interpreter: /lib" in headers:
            return java
        return (java[0], agent(f"sinks={sinks}"), *java[1:])

    def wait_until_attached(self, recorder, program):
        """Until it has attached to the JVM with that argument, has chosen not to, or has ended. Its
        thread "attach" takes a lease on the JVM, which is a descriptor, and ends when it is done."""

        def is_done():
            with contextlib.suppress(OSError):
                leases = [Path(path) for path in open_files(recorder.pid) if path.endswith("/ns")]
                commands = [lease.with_name("cmdline").read_text() for lease in leases if lease.exists()]
                threads = [name.read_text() for name in Path(f"/proc/{recorder.pid}").glob("task/*/comm")]
                return any(re.search(program, command) for command in commands) and "attach\n" not in threads

        self.wait_until(lambda: is_done() or recorder.poll() is not None, "the attach has ended")

    def java(self, *arguments, classes=CLASSES):
        # Without its counters, a JVM leaves no folder in /tmp.
        return (self.jdk / "bin/java", "-XX:-UsePerfData", "-cp", classes, *arguments)
