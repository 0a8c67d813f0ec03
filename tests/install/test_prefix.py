"""Installs to a prefix, and builds and runs an outside program there."""

import re
import shlex
from pathlib import Path

from support.scenario import BUILD, Scenario, perf_map_of

OUTSIDE = Path(__file__).parent / "outside"
CRC_ROUTINE = "StubRoutines::updateBytesCRC32"


class Prefix(Scenario):
    def setUp(self):
        super().setUp()
        self.need_tools("cmake", "cc", "pkg-config", "readelf")
        self.run_command("cmake", "--install", BUILD, "--prefix", self.scratch / "first")
        # Nothing may remember where it was installed.
        self.prefix = (self.scratch / "first").rename(self.scratch / "moved")
        self.lib = next(self.prefix.rglob("libperfmap.so")).parent

    def check_user(self, program, **options):
        result = self.run_command(program, **options)
        self.assertEqual(result.stdout, f"cbf43926 {CRC_ROUTINE}\n")
        self.assertIn(f" {CRC_ROUTINE}\n", perf_map_of(result.pid).read_text())

    def dynamic_entries(self, file, tag):
        text = self.run_command("readelf", "-d", file).stdout
        return re.findall(rf"\({tag}\).*\[(.*)\]", text)

    def build_with_pkg_config(self, *, static):
        query = ("pkg-config", "--cflags", "--libs", *["--static"] * static, "stubgen")
        flags = self.run_command(*query, env={"PKG_CONFIG_PATH": self.lib / "pkgconfig"}).stdout
        program = self.scratch / "user"
        compiler = ("cc", "-Wall", "-Wextra", "-Werror", *["-static"] * static)
        self.run_command(*compiler, OUTSIDE / "user.c", "-o", program, *shlex.split(flags))
        return program

    def test_pkg_config_shared(self):
        program = self.build_with_pkg_config(static=False)
        self.assertIn("libperfmap.so.0", self.dynamic_entries(program, "NEEDED"))
        self.check_user(program, env={"LD_LIBRARY_PATH": self.lib})

    def test_pkg_config_static(self):
        self.check_user(self.build_with_pkg_config(static=True))

    def test_cmake_package(self):
        folder = self.scratch / "outside"
        self.run_command("cmake", "-S", OUTSIDE, "-B", folder, f"-DCMAKE_PREFIX_PATH={self.prefix}")
        self.run_command("cmake", "--build", folder)
        self.check_user(folder / "with_stubgen")
        self.check_user(folder / "with_stubgen_static")
        self.assertEqual(self.dynamic_entries(folder / "with_stubgen_static", "NEEDED"),
                         ["libc.so.6"])

    def test_libraries_export_only_versioned_names_of_their_own(self):
        prefixes = {"perfmap": "(perfmap_|__jit_debug_)", "stubgen": "(stub|masm_|x64_|a64_)"}
        for library, ours in prefixes.items():
            listing = self.run_command("nm", "-D", "--defined-only", self.lib / f"lib{library}.so")
            functions = re.findall(r" [^A] (\S+)", listing.stdout)
            self.assertTrue(functions)
            for function in functions:
                self.assertRegex(function, rf"^{ours}\w+@@{library.upper()}_")

    def test_installed_programs_find_their_libraries(self):
        self.run_command(self.prefix / "bin/stubscoped", "--workload", "0.05")
        version = self.run_command(self.prefix / "bin/stubscope", "--version").stdout
        self.assertRegex(version, r"^stubscope \d+\.\d+\.\d+\n$")
