"""libperfmap from C++, from Rust, and beside PCRE2's JIT."""

import re
import shutil
from pathlib import Path

from support.scenario import BUILD, SOURCE, Scenario
from support.tools import Bpftrace

HOSTS = Path(__file__).parent / "hosts"
LIB = BUILD / "lib"
LINK = (f"-I{SOURCE}/perfmap/include", f"-L{LIB}", f"-Wl,-rpath,{LIB}", "-lperfmap")


class Hosts(Scenario):
    def make_object(self):
        source = "int twice(int x) { return 2 * x; }"
        self.run_command("cc", "-g", "-c", "-xc", "-", "-o", self.dir / "twice.o", input=source)
        return self.dir / "twice.o"

    def test_cpp(self):
        self.need_tools("c++")
        flags = ("-std=c++17", "-fno-exceptions", "-fno-rtti", "-Wall", "-Wextra", "-Wshadow", "-Werror")
        self.run_command("c++", *flags, HOSTS / "handles.cpp", "-o", self.dir / "handles", *LINK)
        self.run_command(self.dir / "handles", self.make_object())

    def test_rust(self):
        # rustup's cargo may have no toolchain behind it.
        found = shutil.which("cargo") and self.run_command("cargo", "--version", status=None).stdout
        version = re.match(r"cargo 1\.(\d+)", found or "")
        if not version or int(version[1]) < 63:
            self.skipTest("cargo 1.63 or later is not installed")
        ignore = shutil.ignore_patterns("target", "Cargo.lock")
        crate = shutil.copytree(SOURCE / "perfmap/rust", self.dir / "crate", ignore=ignore)
        env = {"LIBRARY_PATH": LIB, "LD_LIBRARY_PATH": LIB, "OBJECT": self.make_object()}
        command = ("cargo", "test", "--offline", "--test", "handles", "--manifest-path")
        output = self.run_command(*command, crate / "Cargo.toml", env=env).stdout
        self.assertIn("4 passed", output)

    def test_pcre2_takes_a_probe_and_goes_on_compiling(self):
        self.run_command("cc", HOSTS / "pcre2.c", "-o", self.dir / "pcre2", *LINK, "-lpcre2-8")
        host = self.start(self.dir / "pcre2")
        trace = Bpftrace(self, host.pid, f"{host.stdout.readline().strip()} {{ @calls = count(); }}")
        self.assertEqual(host.communicate("\n"), ("done\n", ""))
        self.assertEqual(trace.finish(), {"@calls": 100})
