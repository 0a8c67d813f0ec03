"""The real javac and java, and the base of the interpreter's scenarios."""

import platform
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from support.scenario import SOURCE, Scenario

HERE = Path(__file__).resolve().parent
EXAMPLES = SOURCE / "examples/java"
QUICK_START = ("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData")


def newest_jdk():
    """The bin folder of the newest JDK here, or None."""

    def version(javac):
        return int(re.search(r'JAVA_VERSION="(\d+)', (javac.parents[1] / "release").read_text())[1])

    found = [*Path("/usr/lib/jvm").glob("*/bin/javac"), *filter(None, [shutil.which("javac")])]
    found = [Path(javac).resolve() for javac in found]
    return max(found, key=version).parent if found else None


class JavaScenario(Scenario):
    """Compiles the sources of a test class once, into `classes`."""

    jdk = newest_jdk()
    classes = None

    @classmethod
    def sources(cls, folder):
        """Paths of Java files. Generated ones may be written to `folder`."""
        return []

    def setUp(self):
        super().setUp()
        if platform.machine() != "x86_64":
            self.skipTest("the interpreter has templates only for x86-64")
        if not self.jdk:
            self.missing_package("a JDK")
        if not self.classes:
            type(self).classes = self.compile()

    @classmethod
    def compile(cls):
        folder = Path(tempfile.mkdtemp(prefix="stubscope-test-", dir="/var/tmp"))
        cls.addClassCleanup(shutil.rmtree, folder)
        if sources := cls.sources(folder):
            options = [f"-J{option}" for option in QUICK_START]
            subprocess.run([cls.jdk / "javac", *options, "-encoding", "UTF-8", "-d", folder, *sources],
                           check=True)
        return folder

    def class_file(self, name):
        return self.classes / f"{name}.class"

    def exec(self, class_name, *words, options=(), **keywords):
        return self.stubscope("exec", *options, self.class_file(class_name), *words, **keywords)
