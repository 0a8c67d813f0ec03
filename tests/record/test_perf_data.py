"""`stubscope flame` on what the real `perf record` writes."""

import os
import random
import re
import shutil
import struct
from collections import Counter
from pathlib import Path

from perf_files import COMPRESSED, FINISHED_ROUND, record, recompressed, records_of, with_lbr_stacks
from support.recording import RecordingScenario, Report
from support.scenario import STUBSCOPE
from support.tools import perf_inject
from workloads import CHURN, JIT_FUNCTION, NODE_FUNCTION, REUSING_JIT, WORK
from workloads import assert_named_right, judge

RECORD = ("perf", "record", "-q", "-N", "--no-bpf-event", "-F", 999)
CLOCK = ("-e", "cpu-clock:u", "--user-callchains")
JITDUMP = {"STUBSCOPE_SINKS": "jitdump,perfmap"}


def own_frames(names):
    return tuple(name for name in names if name == "main" or name.startswith("spin_"))


class PerfDataScenario(RecordingScenario):
    def setUp(self):
        super().setUp()
        self.need_tools("perf")
        self.data = self.scratch / "perf.data"

    def perf(self, options, *command, **start_options):
        record = (*RECORD, "-o", self.data, *options)
        result = self.run_command(*record, "--", *command, **start_options)
        if result.stdout.strip().isdigit():
            self.addCleanup(self.remove_perf_map, int(result.stdout))

    def perf_report(self):
        """For each event: its number of samples, and the periods by innermost function."""
        text = self.run_command(
            *("perf", "report", "-i", self.data, "--stdio", "--no-children", "-g", "none"),
            *("-t", ";", "-F", "sample,period,sym"),
        ).stdout
        events = {}
        for name, table in re.findall(r"of events? '(.*?)'\n(.*?)(?=# Samples:|\Z)", text, re.S):
            rows = re.findall(r"^ *(\d+) *; *(\d+) *;\[.\] (.*?) *$", table, re.M)
            periods = Counter()
            for _, period, function in rows:
                periods[function] += int(period)
            events[name] = sum(int(row[0]) for row in rows), periods
        return events

    def assert_agrees(self, report, expected):
        samples, periods = expected
        self.assertEqual(report.summary.samples, samples)
        self.assertEqual(report.weight(), sum(periods.values()))
        for function in (name for name in periods if name.startswith("spin_")):
            self.assertEqual(report.leaves()[function], periods[function], function)


class Agreement(PerfDataScenario):
    def test_totals_and_top_functions_with_threads_and_children(self):
        self.perf((*CLOCK, "-g"), WORK, "shares", "thread", "children", "renaming")
        report = self.flame(self.data)
        (expected,) = self.perf_report().values()
        self.assert_agrees(report, expected)
        self.assertEqual(report.leaves().most_common(2), expected[1].most_common(2))
        self.assertEqual(report.weight("spin_in_thread"), report.weight("^worker;.*spin_in_thread"))
        self.assertEqual(report.weight("^first name;.*spin_short|^second:name;.*spin_long"), 0)

    def test_kernel_functions(self):
        self.need_root("sampling the kernel")
        self.perf(("-e", "cpu-clock", "-g"), "dd", "if=/dev/zero", "of=/dev/null", "count=300000")
        report = self.flame(self.data)
        ((samples, periods),) = self.perf_report().values()
        self.assertEqual(report.summary.samples, samples)
        self.assertGreater(report.weight("vfs_read"), 0)
        self.assertEqual(report.leaves()["do_syscall_64"], periods["do_syscall_64"])

    def test_two_events_of_different_layouts(self):
        events = ("-e", "task-clock/call-graph=fp/u", "-e", "page-faults/period=1,call-graph=no/u")
        self.perf((*events, "--user-callchains"), WORK, "thread")
        clock, faults = self.perf_report().values()
        first = self.flame(self.data)
        self.assert_agrees(first, clock)
        self.assertRegex(first.stderr, "--event picks another: page-faults")
        self.assert_agrees(self.flame(self.data, "--event", "page-faults"), faults)
        refusal = self.stubscope("flame", self.data, "-o", self.output, "--event", "x", status=1)
        self.assertRegex(refusal.stderr, "no samples of 'x'; it has: task-clock.*, page-faults")

    def test_the_events_of_a_hybrid_processor_are_one_profile(self):
        names = {"cpu_atom_cycles_": "cpu-clock", "cpu_core_cycles_": "task-clock"}
        events = ",".join(f"{event}/name={name}/u" for name, event in names.items())
        for options in (("-g",), ("--call-graph", "dwarf,1024")):
            with self.subTest(options):
                self.perf(("-e", f"{events},page-faults:u", *options), WORK, "thread")
                atom, core, _ = self.perf_report().values()
                content = self.data.read_bytes()
                self.data.write_bytes(re.sub(rb"(cpu_....)_cycles_", rb"\1/cycles/", content))
                both = self.flame(self.data)
                self.assert_agrees(both, (atom[0] + core[0], atom[1] + core[1]))
                self.assertIn("this shows cycles alone; --event picks another: page-f", both.stderr)
                self.assertEqual(self.flame(self.data, "--event", "cycles").stacks, both.stacks)
                self.assert_agrees(self.flame(self.data, "--event", "cpu_core/cycles/"), core)

    def test_an_event_that_is_recorded_twice_counts_once(self):
        self.perf((*CLOCK, *CLOCK, "-g"), WORK, "thread")
        script = self.run_command("perf", "script", "-i", self.data, "-G", "-F", "period").stdout
        share = self.flame(self.data).summary.samples / len(script.split())
        self.assertAlmostEqual(share, 0.5, delta=0.1)

    def test_other_layouts(self):
        for options in (
            ("-g", "--buildid-mmap", "-d", "--sample-cpu", "-W"),
            ("-g", "--per-thread", "--no-timestamp"),
            ("-g", "-z"),
            ("--call-graph", "dwarf,2048"),
            (),
        ):
            with self.subTest(options):
                self.perf((*CLOCK, *options), WORK, "renaming")
                report = self.flame(self.data)
                self.assert_agrees(report, *self.perf_report().values())
                callers = "main;(.*;)?" if options else ""
                self.assertGreater(report.weight(f"^first name;.*{callers}spin_long"), 0)
                self.assertEqual("no callers" in report.stderr, not options)

    def test_pipe_form_from_a_file_and_from_standard_input(self):
        for options in ((), ("-z",)):
            with self.subTest(options), self.data.open("wb") as data:
                command = (*RECORD, *CLOCK, "-g", *options, "-o", "-", "--", WORK, "thread")
                self.run_command(*command, stdout=data)
                report = self.flame(self.data)
                self.assert_agrees(report, *self.perf_report().values())
                cat = self.start("cat", self.data)
                self.assertEqual(self.flame("-", stdin=cat.stdout).stacks, report.stacks)

    def test_compressed_dwarf_stacks_need_neither_perf_nor_a_temporary_file(self):
        self.perf((*CLOCK, "-z", "--call-graph", "dwarf,65528"), WORK, "thread")
        bare = {"PATH": self.dir, "TMPDIR": str(self.scratch / "missing")}
        report = self.flame(self.data, env=bare)
        self.assert_agrees(report, *self.perf_report().values())
        cat = self.start("cat", self.data)
        self.assertEqual(self.flame("-", stdin=cat.stdout, env=bare).stacks, report.stacks)

    def test_a_stream_that_outgrows_memory_is_whole_and_encrypted_on_disk(self):
        with self.data.open("wb") as data:
            self.run_command(*RECORD, *CLOCK, "-g", "-o", "-", "--", WORK, "thread", stdout=data)
        plain, expected = self.data.read_bytes(), self.flame(self.data).stacks
        middle = list(records_of(plain))[-100][0]
        noise = [record(FINISHED_ROUND, os.urandom(65000)) for _ in range(600)]
        flame = self.start(STUBSCOPE, "flame", "-", "-o", self.output, errors=None)
        flame.stdin.write(plain[:middle] + b"".join(noise))
        flame.stdin.flush()
        links = [f"/proc/{flame.pid}/fd/{fd}" for fd in os.listdir(f"/proc/{flame.pid}/fd")]
        (kept,) = (Path(link).read_bytes() for link in links if "(deleted)" in os.readlink(link))
        self.assertGreater(len(kept), 1 << 20)
        self.assertEqual([each for each in noise[500:] if each[100:116] in kept], [])
        _, summary = flame.communicate(plain[middle:])
        self.assertEqual(Report(self.output, "", summary.decode()).stacks, expected)

        self.data.write_bytes(plain + b"".join(noise))
        cat = self.start("cat", self.data)
        report = self.flame("-", stdin=cat.stdout, env={"TMPDIR": self.scratch / "missing"})
        self.assertEqual(report.weight(), sum(expected.values()))
        self.assertRegex(report.stderr, "only the first 3. MiB of standard input: .*set TMPDIR")

    def test_records_that_straddle_compressed_blocks_of_either_kind(self):
        self.need_tools("zstd")
        with self.data.open("wb") as data:
            self.run_command(*RECORD, *CLOCK, "-g", "-o", "-", "--", WORK, "thread", stdout=data)
        plain, expected = self.data.read_bytes(), self.flame(self.data).stacks
        for kind in COMPRESSED:
            with self.subTest(kind):
                self.data.write_bytes(recompressed(plain, kind))
                report = self.flame(self.data)
                self.assertEqual(report.stacks, expected)
                self.assertNotIn("byte", report.stderr)

    def test_a_folder_from_several_threads(self):
        self.perf((*CLOCK, "-g", "-z", "--threads"), WORK, "thread", "children")
        self.assert_agrees(self.flame(self.data), *self.perf_report().values())
        alone = shutil.copy(self.data / "data", self.scratch)
        refusal = self.stubscope("flame", alone, "-o", self.output, status=1)
        self.assertIn("--threads; name the folder", refusal.stderr)

    def script_stacks(self):
        """perf's own stacks, as far as they lie in the workload's functions."""
        text = self.run_command("perf", "script", "-i", self.data, "-F", "period,ip,sym").stdout
        stacks = Counter()
        for period, *frames in (sample.strip().split("\n") for sample in text.split("\n\n")[:-1]):
            stacks[own_frames(frame.split()[1] for frame in reversed(frames))] += int(period)
        return stacks

    def own_stacks(self):
        stacks = Counter()
        for stack, weight in self.flame(self.data).stacks.items():
            stacks[own_frames(stack)] += weight
        return stacks

    def test_lbr_stacks(self):
        with self.data.open("wb") as data:
            self.run_command(*RECORD, *CLOCK, "-g", "-o", "-", "--", WORK, "shares", stdout=data)
        expected = self.own_stacks()
        self.assertGreater(max(map(len, expected)), 1)
        self.data.write_bytes(with_lbr_stacks(self.data.read_bytes()))
        self.assertEqual(self.own_stacks(), expected)
        self.assertEqual(self.script_stacks(), expected)

    def test_deferred_call_chains(self):
        self.need_root("sampling the kernel")
        options = ("-e", "cpu-clock", "--call-graph", "fp,defer")
        command = ("dd", "if=/dev/zero", "of=/dev/null", "bs=64k", "count=100000")
        self.run_command(*RECORD, "-o", self.data, *options, "--", *command, status=None)
        if not self.data.exists() or 22 not in (r[1] for r in records_of(self.data.read_bytes())):
            self.skipTest("deferred call chains need Linux and perf 6.19")
        report = self.flame(self.data)
        # Not vfs_read, which the loader too reaches, by other functions.
        self.assertGreater(report.weight("read_zero"), 0)
        self.assertEqual(report.weight(r"\b_*(libc_)?read;.*read_zero"), report.weight("read_zero"))

    def test_a_program_rebuilt_since_is_not_named_from_the_new_file(self):
        program = shutil.copy(WORK, self.scratch)
        self.perf((*CLOCK, "-g"), program, "thread")
        shutil.copyfile(STUBSCOPE, program)
        report = self.flame(self.data)
        self.assertGreater(report.summary.unnamed, report.summary.samples / 2)
        self.assertIn(f"unnamed in {program}", report.stderr)


class GeneratedCode(PerfDataScenario):
    def test_reused_addresses_need_no_inject_step(self):
        self.perf((*CLOCK, "-k", "mono", "-g"), REUSING_JIT, env=JITDUMP)
        assert_named_right(self, self.flame(self.data), JIT_FUNCTION)

    def test_an_injected_recording_without_build_ids(self):
        self.perf((*CLOCK, "-k", "mono", "-g", "-B"), REUSING_JIT, env=JITDUMP)
        injected = perf_inject(self, self.data)
        assert_named_right(self, self.flame(injected), JIT_FUNCTION)
        # As if another recording of that pid had been injected since.
        os.utime(injected, (self.data.stat().st_mtime - 1,) * 2)
        self.assertIn("has changed since the recording", self.flame(injected).stderr)

    def test_reused_addresses_in_compressed_dwarf_stacks(self):
        options = ("-k", "mono", "--call-graph", "dwarf,1024", "-z")
        self.perf((*CLOCK, *options), REUSING_JIT, env=JITDUMP)
        assert_named_right(self, self.flame(self.data), JIT_FUNCTION)

    def test_node_under_churn(self):
        self.need_tools("node")
        options = {"NODE_OPTIONS": "--perf-prof --interpreted-frames-native-stack"}
        self.perf((*CLOCK, "-k", "mono", "-g"), *CHURN, 150, 400000, env=options)
        assert_named_right(self, self.flame(self.data), NODE_FUNCTION)

    def test_on_perfs_own_clock_no_name_is_guessed(self):
        self.perf((*CLOCK, "-g"), REUSING_JIT, env=JITDUMP)
        report = self.flame(self.data)
        self.assertEqual(judge(report, JIT_FUNCTION)["misnamed"], 0)
        self.assertIn("-k mono", report.stderr)


class Damage(PerfDataScenario):
    def setUp(self):
        super().setUp()
        # On one processor the records are in order, so that a cut loses no earlier mapping.
        one = [min(os.sched_getaffinity(0))]
        self.perf((*CLOCK, "-g"), WORK, "thread", preexec_fn=lambda: os.sched_setaffinity(0, one))
        self.whole = self.data.read_bytes()
        self.start_of_data, self.size_of_data = struct.unpack_from("QQ", self.whole, 40)

    def flame_of(self, content, status):
        self.data.write_bytes(content)
        self.output.unlink(missing_ok=True)
        result = self.stubscope("flame", self.data, "-o", self.output, status=status)
        self.assertEqual(self.output.exists(), result.returncode == 0)
        return result

    def test_what_can_be_read_is_reported_with_the_place_of_the_damage(self):
        complete = self.flame(self.data)
        cut = self.start_of_data + self.size_of_data * 3 // 4
        summary = self.flame_of(self.whole[:cut], 0).stderr
        self.assertIn(f"byte {cut}: the file is cut short", summary)
        self.assertTrue(0 < self.flame(self.data).weight("spin_in_thread") < complete.weight())

        end_of_data = self.start_of_data + self.size_of_data
        unfinished = self.whole[:48] + bytes(8) + self.whole[56:end_of_data]
        self.assertIn("did not finish", self.flame_of(unfinished, 0).stderr)
        self.assertEqual(self.flame(self.data).stacks, complete.stacks)

        hole = self.whole[:cut] + bytes(400) + self.whole[cut + 400 :]
        self.assertRegex(self.flame_of(hole, 0).stderr, r"byte \d+: a damaged record")

        for size in (8, 50, self.start_of_data + 4):
            self.assertRegex(self.flame_of(self.whole[:size], 1).stderr, r"byte \d+: ")

    def test_more_events_than_the_limit_are_refused(self):
        entry_size, first_entry = struct.unpack_from("QQ", self.whole, 16)
        entry = self.whole[first_entry : first_entry + entry_size]
        for count in (4096, 4097):
            section = struct.pack("QQ", len(self.whole), count * entry_size)
            content = self.whole[:24] + section + self.whole[40:] + entry * count
            refused = "longer than 4096" in self.flame_of(content, None).stderr
            self.assertEqual(refused, count > 4096)

    def test_random_damage_never_crashes(self):
        generator = random.Random(1)
        for _ in range(40):
            content = bytearray(self.whole)
            reach = generator.choice((self.start_of_data, len(content)))
            for _ in range(8):
                content[generator.randrange(8, reach)] = generator.choice((0, 1, 0x80, 0xFF))
            self.assertIn(self.flame_of(content, None).returncode, (0, 1))

    def test_damage_in_a_compressed_record(self):
        # However late perf reads, each processor's samples get a record of their own.
        cpus = (pick(os.sched_getaffinity(0)) for pick in (min, max))
        script = "; ".join(f"taskset -c {cpu} {WORK} thread" for cpu in cpus)
        self.perf((*CLOCK, "-g", "-z", "-m", 2), "sh", "-c", script)
        whole, complete = self.data.read_bytes(), self.flame(self.data)
        blocks = [place for place, kind, _ in records_of(whole) if kind in COMPRESSED]
        cut = self.flame_of(whole[: blocks[-1] + 12], 0).stderr
        self.assertIn("cut short", cut)
        place = blocks[-1]
        damaged = self.flame_of(whole[: place + 8] + b"\xff" * 8 + whole[place + 16 :], 0).stderr
        self.assertRegex(damaged, f"byte {place}: a .*damaged")
        self.assertTrue(0 < self.flame(self.data).weight() <= complete.weight())
