"""The text that the installed perf and bpftrace print. perf's must give what its perf.data gives."""

import gzip
import itertools
import re
import shutil
from collections import Counter

from support.reports import flame, parse_folded
from support.scenario import TEST_BIN, Scenario
from support.tools import perf_record

SPIN = TEST_BIN / "text_spin"
THREAD = "#1 worker 2"
PERIOD = 250000
LEAVES = {
    "spin",
    "add",
    "(anonymous namespace)::Box<void (*)(int, char*)>::operator()",
    "demo::Queue::push",
    "count_down",
    "get size (/a b/c.js:1:2)",
    "Ldemo/Inner;::step",
}
NAMES = LEAVES | {"main", "Ldemo/Outer;::run", "clock_gettime", "vfs_read"}

ALL_DATA = "-d --phys-data --data-page-size --code-page-size --sample-cpu -W -I --user-regs"
ALL_RECORDS = "--switch-events --namespaces --all-cgroups"
# Fields to add, in groups by where perf prints them. One that the installed perf lacks is left out.
ADDED_FIELDS = [
    "pid cpu misc tod machine_pid vcpu",
    "flags addr data_src weight ins_lat retire_lat cgroup",
    "dsoff srcline srccode callindent metric",
    "iregs uregs brstack ipc",
    "insn insnlen disasm",
    "phys_addr data_page_size code_page_size",
]
# Not rounds: to show those, perf stops sorting by time, and then names samples differently.
RECORDS = "task mmap switch namespace cgroup lost bpf text-poke".split()
SHOW_ALL = ["--header", "-I", *(f"--show-{record}-events" for record in RECORDS)]


def summed(stacks, key):
    sums = Counter()
    for stack, weight in stacks.items():
        sums[key(stack)] += weight
    return sums


def without_inlined(stack):
    """As `perf script --no-inline` has it: only the perf map's inlined frame stays."""
    kept = (name for name in stack if name.startswith("Ldemo/") or not name.endswith("_[i]"))
    return tuple(re.sub(r"_\[[ijk]\]$", "", name) for name in kept)


def comparable(stack):
    """perf and we may pick different aliases in libc, the vDSO and the kernel. And where code has
    no frame pointer, perf names what the walk finds in data."""
    frames = itertools.dropwhile(lambda name: name not in NAMES, stack[1:])
    return (stack[0], *(name if name in NAMES else "other" for name in frames))


class RealTools(Scenario):
    def record(self, options):
        program = self.scratch / "a (1) b/sp in"
        program.parent.mkdir()
        shutil.copy(SPIN, program)
        options = (*options.split(), "-c", PERIOD)
        self.data = perf_record(self, program, "120", THREAD, options=options)
        return parse_folded(self.stubscope("flame", self.data, "-o", "-").stdout)

    def not_inlined(self):
        marked = self.stubscope("flame", self.data, "--mark-kinds", "-o", "-").stdout
        return summed(parse_folded(marked), without_inlined)

    def script(self, *options):
        text = self.run_command("perf", "script", "-i", self.data, *options).stdout
        result = flame(self, text.encode(errors="surrogateescape"))
        self.assertNotRegex(result.stderr, "not understood|--event")
        return parse_folded(result.stdout)

    def knows(self, field):
        command = ("perf", "script", "-i", self.data, "--header-only", "-F", f"+{field}")
        return self.run_command(*command, status=None).returncode == 0

    def check_every_form(self, options):
        self.record(f"{options} {ALL_DATA} {ALL_RECORDS}")
        direct = self.not_inlined()
        self.assertLessEqual(LEAVES, {stack[-1] for stack in direct if stack[0] == THREAD})
        text = self.script("--no-inline")
        self.assertEqual(summed(text, comparable), summed(direct, comparable))

        groups = [
            ",".join(f"+{field}" for field in group.split() if self.knows(field))
            for group in ADDED_FIELDS
        ]
        for form in (
            *(["-F", fields] for fields in groups),
            ["-F", ",".join(groups), "--ns", "--no-demangle", "--show-kernel-path", *SHOW_ALL],
            ["-F", ",".join(groups) + ",-time,-event"],
            ["-F", "-tid,-symoff", "--reltime"],
            ["-F", "comm,period,ip,sym,dso", *SHOW_ALL],
        ):
            with self.subTest(form=form):
                self.assertEqual(self.script("--no-inline", *form), text)

        samples = {stack: weight / PERIOD for stack, weight in direct.items()}
        for form in ("comm,ip,sym", "comm,cpu,misc,tod,ip,sym,insn"):
            with self.subTest(form=form):
                stacks = self.script("--no-inline", "-F", form)
                self.assertEqual(summed(stacks, comparable), summed(samples, comparable))
        for form, roots in (("ip,sym,uregs", 0), ("pid,ip,sym,dso", 1)):
            with self.subTest(form=form):
                stacks = self.script("--no-inline", "--header", "-F", form)
                self.assertEqual(
                    summed(stacks, lambda stack: comparable(("", *stack[roots:]))),
                    summed(samples, lambda stack: comparable(("", *stack[1:]))),
                )

    def test_every_form_with_call_chains(self):
        self.check_every_form("-g")

    def test_every_form_without_call_chains(self):
        self.check_every_form("")

    def test_inlined_functions(self):
        direct = summed(self.record("--call-graph dwarf,1024"), lambda stack: stack[-2:])
        for form in ([], ["-F", "-dso"], ["-F", "comm,period,ip,sym,dso,srcline"]):
            with self.subTest(form=form):
                ends = summed(self.script("--inline", *form), lambda stack: stack[-2:])
                self.assertGreater(ends["spin", "count_to"], 0)
                for end in (("spin", "count_to"), ("main", "spin")):
                    self.assertEqual(ends[end], direct[end])

    def test_perf_data_from_a_pipe_and_compressed(self):
        direct = self.record("-g")
        pipe = self.start("cat", self.data).stdout
        piped = self.stubscope("flame", "-", "-o", "-", stdin=pipe)
        self.assertEqual(parse_folded(piped.stdout), direct)
        packed = flame(self, gzip.compress(self.data.read_bytes()))
        self.assertEqual(parse_folded(packed.stdout), direct)

    def test_compressed_data_of_a_program_at_a_fixed_address(self):
        """There, an address differs from its offset in the file."""
        compiled = {name for name in LEAVES if not name.startswith(("get size", "Ldemo/"))}
        for options in (("-g",), ("--call-graph", "dwarf,1024")):
            with self.subTest(options):
                self.data = perf_record(self, SPIN, "120", options=("-z", "-c", PERIOD, *options))
                stacks = self.not_inlined()
                ends = {stack[-2:] for stack in stacks if stack[-1] in compiled}
                self.assertLessEqual({("main", name) for name in compiled}, ends)
                self.assertEqual([stack for stack in stacks if "[text_spin]" in stack], [])

    def test_an_event_keeps_its_periods_beside_one_without(self):
        options = ("-z", "-c", PERIOD, "-e", "task-clock/freq=1000/")
        self.data = perf_record(self, SPIN, "50", options=options)
        text = self.run_command("perf", "script", "-i", self.data).stdout
        for event in ("cpu-clock", "task-clock"):
            periods = re.findall(rf" (\d+) +{event}", text)
            direct = self.stubscope("flame", self.data, "-e", event, "-o", "-").stdout
            self.assertEqual(sum(parse_folded(direct).values()), sum(map(int, periods)))

    def test_bpftrace_stacks(self):
        self.need_tools("bpftrace")
        self.need_root("bpftrace")
        target = self.start(SPIN, "60000", THREAD)
        program = f"""profile:hz:499 /pid == {target.pid}/ {{
            @plain[ustack] = count(); @full[kstack, ustack(perf), comm] = count();
            @seen++; if (@seen >= 60) {{ exit(); }} }}"""
        text = self.run_command("bpftrace", "-p", target.pid, "-e", program).stdout
        for name, root in (("@plain", ()), ("@full", (THREAD,))):
            result = flame(self, text, "--event", name)
            self.assertNotIn("not understood", result.stderr)
            stacks = parse_folded(result.stdout)
            counts = re.findall(rf"^{name}\[.*?\]: (\d+)$", text, re.M | re.S)
            self.assertEqual(sum(stacks.values()), sum(map(int, counts)))
            spinning = {stack[: len(root)] + stack[-2:] for stack in stacks if stack[-1] == "spin"}
            self.assertIn(root + ("main", "spin"), spinning)
            self.assertNotRegex(result.stdout, r"\+\d|->|::h0123|@GLIBC")
