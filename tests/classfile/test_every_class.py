"""Every class of java.base and of Tomcat verifies once it is rewritten, and javac still works."""

from hashlib import sha256
from pathlib import Path

from hooked import HookedScenario
from jvm.jdks import on_every_jdk
from support.tomcat import HOME

SOURCES = sorted(Path(__file__).with_name("programs").glob("[CES]*.java"))


class EveryClass(HookedScenario):
    def run_everything(self, hooks):
        output = self.scratch / f"{hooks}"
        javac = ("-d", output, f"--patch-module=java.base={self.scratch}/base", *SOURCES)
        jars = sorted((HOME / "lib").glob("*.jar")) + sorted((HOME / "bin").glob("*.jar"))
        result = self.run_java("Everything", *javac, hooks=hooks, jars=jars)
        *classes, totals = result.stdout.splitlines()
        compiled = {path.name: sha256(path.read_bytes()).hexdigest() for path in output.iterdir()}
        return set(classes), compiled, tuple(map(int, totals.split())), self.refusals(result)

    @on_every_jdk
    def test_all_verify_and_javac_writes_the_same(self):
        if not HOME.exists():
            self.missing_package("tomcat10-common")
        classes, compiled, _, _ = self.run_everything(None)
        for package, least in (("java.", 2500), ("org.apache.catalina.", 700)):
            self.assertGreater(sum(line.startswith(f"verified {package}") for line in classes), least)
        self.assertIn("Shapes.class", compiled)
        for hooks in ("all", "twice"):
            verified, written, (status, entries, wrong_starts), refusals = self.run_everything(hooks)
            self.assertEqual(verified ^ classes, set())
            self.assertEqual(written, compiled)
            self.assertEqual((status, wrong_starts), (0, 0))
            self.assertGreater(entries, 1_000_000)
            self.assertEqual([line for line in refusals if "8,000 bytes" not in line], [])
