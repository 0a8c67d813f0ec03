"""Each runtime runs a program in which `heavy` does three times the work of `light`.
scripts/compat runs these, and their logs have the figures of docs/reference/record.md."""

from versions import FIRMWARE_HEAVY, FIRMWARE_LIGHT, PHP_JIT, PROGRAMS, RuntimeScenario

SECONDS = 0.8


class Ratio(RuntimeScenario):
    # At the default rate, chance alone moves a share by two points, and at times by seven.
    rate = ("-F", 3989)

    def start_record(self, *arguments, **options):
        return super().start_record(*self.rate, *arguments, **options)

    def check(self, report, heavy, light, whole):
        """`whole` is the least share of the two functions' samples that must reach the root."""
        in_heavy, in_light = report.weight(f";{heavy}"), report.weight(f";{light}")
        unnamed = report.leaves()["[unknown]"]
        cut = report.weight(rf";\[incomplete\](;.*)?;({heavy}|{light})")
        total = in_heavy + in_light
        self.assertGreater(total, 600, report.stderr)
        print(
            f"{self.id()}: {in_heavy / total:.1%} in heavy, {unnamed / (total + unnamed):.1%} "
            f"unnamed, {1 - cut / total:.1%} whole"
        )
        self.assertAlmostEqual(in_heavy / total, 0.75, delta=0.07)
        self.assertLess(unnamed, (total + unnamed) / 100)
        self.assertGreaterEqual(1 - cut / total, whole)
        self.assertEqual(report.weight(f";{heavy}.*;{light}|;{light}.*;{heavy}"), 0)
        self.assertNotIn("went unnamed", report.stderr)


class Python(Ratio):
    def test_with_its_switch(self):
        command = ["python3", PROGRAMS / "ratio.py", SECONDS]
        if self.version_of("python3", "--version") < (3, 12):
            self.skipTest("Python names its functions from 3.12")
        report = self.record("--publish", "python", "--", *command)
        self.check(report, "(py::)?heavy", "(py::)?light", 0.98)
        self.assertEqual(report.weight("_start;.*heavy"), report.weight("_start;.*driver.*heavy"))


class LuaJIT(Ratio):
    def setUp(self):
        super().setUp()
        self.need_tools("luajit")

    def test_by_default(self):
        report = self.record("--", "luajit", PROGRAMS / "ratio.lua", SECONDS)
        self.check(report, r"[^;]*ratio.lua:[45]\b", r"[^;]*ratio.lua:(9|10)\b", 0.98)

    def test_traces_that_spill_and_are_flushed(self):
        report = self.record("--", "luajit", PROGRAMS / "spills.lua", SECONDS)
        in_traces = report.weight(r";[^;]*spills.lua:\d+")
        self.assertGreater(in_traces, 600, report.stderr)
        self.assertGreater(report.weight(r";main;.*;lua_pcall;[^;]*spills.lua"), 0.98 * in_traces)
        self.assertEqual(report.summary.ambiguous, 0)


class Ruby(Ratio):
    def test_with_its_switch(self):
        if self.version_of("ruby", "--version") < (3, 3):
            self.skipTest("YJIT names its code from 3.3")
        command = ["ruby", "--yjit", PROGRAMS / "ratio.rb", SECONDS]
        report = self.record("--publish", "ruby", "--", *command)
        self.check(report, r"[^;]*\bheavy\b", r"[^;]*\blight\b", 0.95)


class PHP(Ratio):
    def setUp(self):
        super().setUp()
        if self.version_of("php", "--version") < (8,):
            self.skipTest("PHP has a JIT from 8.0")

    def test_traces_by_default(self):
        report = self.record("--", "php", *PHP_JIT, PROGRAMS / "ratio.php", SECONDS)
        self.check(report, r"[^;]*\bheavy\b", r"[^;]*\blight\b", 0)

    def test_functions_under_a_script_with_its_switch(self):
        command = ["php", *PHP_JIT, "-dopcache.jit=function", PROGRAMS / "ratio.php", SECONDS]
        report = self.record("--publish", "php", "--", "env", *command)
        self.check(report, r"[^;]*\bheavy\b", r"[^;]*\blight\b", 0)


class Erlang(Ratio):
    def run_ratio(self, *options, whole):
        release = self.otp_release()
        if release < 24:
            self.skipTest("Erlang has a JIT from OTP 24")
        report = self.record(*options, "--", "escript", PROGRAMS / "ratio.erl", SECONDS)
        self.check(report, "ratio:heavy/2", "ratio:light/2", whole(release))
        rooted = report.weight(r"^[^;]*;(?!\[incomplete).*;ratio:heavy/2")
        self.assertEqual(report.weight(r"escript:run/\d;ratio:driver/2;ratio:heavy/2"), rooted)

    def test_by_default(self):
        self.run_ratio(whole=lambda release: 0.98 if release >= 29 else 0)

    def test_with_frame_pointers(self):
        self.run_ratio("--publish", "erlang", whole=lambda release: 0.98 if release >= 25 else 0)


class QEMU(Ratio):
    def setUp(self):
        super().setUp()
        self.need_x86_64()
        if self.version_of("qemu-x86_64", "-version") < (8,):
            self.skipTest("QEMU writes a perf map from 8.0")

    def test_a_system_by_default(self):
        report = self.record("--", *self.pc_with_firmware(24000), status=1)
        self.check(report, FIRMWARE_HEAVY, FIRMWARE_LIGHT, 0.98)

    def test_a_program_with_its_switch(self):
        guest = self.scratch / "guest"
        self.run_command("cc", "-O2", "-static", "-o", guest, PROGRAMS / "ratio.c")
        report = self.record("--publish", "qemu", "--", "qemu-x86_64", guest, SECONDS)
        # A QEMU that is built without libdw names each instruction by its address.
        patterns = {}
        for line in self.run_command("nm", "-S", guest).stdout.splitlines():
            if line.endswith((" heavy", " light")):
                start, size, _, name = line.split()
                addresses = range(int(start, 16), int(start, 16) + int(size, 16))
                patterns[name] = "|".join([name, *(f"guest-{address:#x}" for address in addresses)])
        self.check(report, f"({patterns['heavy']})", f"({patterns['light']})", 0.98)


class Julia(Ratio):
    def test_by_default(self):
        has_frame_pointers = self.version_of("julia", "--version") >= (1, 10)
        report = self.record("--", "julia", PROGRAMS / "ratio.jl", SECONDS)
        self.check(report, r"(julia_)?heavy", r"(julia_)?light", 0.98 if has_frame_pointers else 0)
        self.assertEqual(report.weight("_start;.*heavy"), report.weight("_start;.*driver.*heavy"))
