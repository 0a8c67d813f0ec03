"""LLVM's JITs tell only gdb of their code."""

from test_ratios import Ratio
from versions import PROGRAMS


class LLVM(Ratio):
    def run_ratio(self, *options):
        self.need_tools("lli")
        report = self.record("--", "lli", *options, PROGRAMS / "ratio.ll")
        self.check(report, "heavy", "light", 0.98)

    def test_orc(self):
        self.run_ratio("-jit-kind=orc")

    def test_mcjit(self):
        self.run_ratio("-jit-kind=mcjit")
