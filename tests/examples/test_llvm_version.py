"""The example builds with the LLVM on the PATH, and each of its JITs works."""

import shutil
from pathlib import Path

import test_compilers
from support.scenario import BUILD, SOURCE


class Version(test_compilers.LLVMChecks):
    def test_each_jit(self):
        self.need_tools("lli", "clang++")
        config = Path(shutil.which("lli")).with_name("llvm-config")
        if not config.exists():
            self.missing_package(config)
        flags = self.run_command(config, "--cxxflags", "--ldflags", "--libs").stdout.split()
        folder = self.run_command(config, "--libdir").stdout.strip()
        jit = self.scratch / "llvm_jit"
        self.run_command(
            *("clang++", SOURCE / "examples/llvm_jit.cpp", "-o", jit, *flags),
            *(f"-I{SOURCE}/perfmap/include", f"-L{BUILD}/lib", "-lperfmap"),
            f"-Wl,-rpath,{folder}:{BUILD}/lib",
        )
        # Only gdb shows retiring, and the plugin's call for that differs between versions.
        for kind, check in (("rtdyld", self.check_record), ("mcjit", self.check_perf), ("jitlink", self.check_gdb)):
            with self.subTest(kind):
                shutil.rmtree(self.dir)
                self.dir.mkdir(mode=0o700)
                check(jit, kind)
