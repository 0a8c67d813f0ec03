"""The example builds with the LLVM on the PATH, and each of its JITs works under each tool."""

import shutil
from pathlib import Path

import test_compilers
from support.scenario import BUILD, SOURCE


class Version(test_compilers.LLVMChecks):
    def test_each_jit_under_each_tool(self):
        self.need_tools("lli", "g++")
        config = Path(shutil.which("lli")).with_name("llvm-config")
        if not config.exists():
            self.missing_package(config)
        flags = self.run_command(config, "--cxxflags", "--ldflags", "--libs").stdout.split()
        folder = self.run_command(config, "--libdir").stdout.strip()
        jit = self.scratch / "llvm_jit"
        self.run_command(
            *("g++", SOURCE / "examples/llvm_jit.cpp", "-o", jit, *flags),
            *(f"-I{SOURCE}/perfmap/include", f"-L{BUILD}/lib", "-lperfmap"),
            f"-Wl,-rpath,{folder}:{BUILD}/lib",
        )
        for kind in ("rtdyld", "jitlink", "mcjit"):
            for check in (self.check_perf, self.check_record, self.check_gdb):
                with self.subTest(kind=kind, check=check.__name__):
                    shutil.rmtree(self.dir)
                    self.dir.mkdir(mode=0o700)
                    check(jit, kind)
