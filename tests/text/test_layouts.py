"""Lines of perf, bpftrace and bcc that the installed versions and this machine cannot print."""

from support.reports import flame, parse_folded
from support.scenario import Scenario

HEADER = "t  1234  1000.000000: cycles: "
CALLER = "\t             a00 main+0x1 (/bin/x)\n"

# Each header, with its thread and its weight.
HEADERS = {
    "dd 29776 666709.771979:   10101010 cpu-clock: ": ("dd", 10101010),
    "java 19983 cycles:": ("java", 1),
    "sum 21 [001] 14.5:       cycles: ": ("sum", 1),
    "app 12 12345.000000: 7 cycles:": ("app", 7),
    "app 12 12345.000000:          7 cycles:": ("app 12", 7),
    "C2 CompilerThre 7/9 [000] 1.000000002: 5 cycles:ppp:": ("C2 CompilerThre", 5),
    "Worker 1  1234 1.5: 3 cpu/cycles,period=3/u:": ("Worker 1", 3),
    "Worker 1  1234 cycles:": ("Worker 1", 1),
    "java  1234     250000 cycles:": ("java", 250000),
    "java     1/2         250000 cycles:": ("java", 250000),
    "java       1/2           250000 cycles:": ("java", 250000),
    "    0  1.500000: cycles:": (":0", 1),
    "a: b;c 5 K     1.5: cycles:": ("a: b;c", 1),
    "# 1 worker 5 1.5: cycles:": ("# 1 worker", 1),
    ":-1    -1 [002] 1.5: cycles:": (":-1", 1),
    "sleep 3 [001] 1.5: sched:sched_switch: prev_comm=sleep prev_pid=3": ("sleep", 1),
    "sleep sched:sched_switch: prev_comm=sleep prev_pid=3": ("sleep", 1),
    "ls 3 1.5: 1 page-faults:     7ffd12345678 [unknown] ([stack])": ("ls", 1),
    "   12/13    1.5:": (":13", 1),
    "dd  1234": ("dd", 1),
    "node ": ("node", 1),
}

PERF_FRAMES = {
    "A::f(int, B*) const (/lib/a.so)": ["A::f"],
    "std::vector<int> A::f<int>(int)+0x1 (/lib/a.so)": ["A::f<int>"],
    "bool operator< <A>(A, A)+0x1 (/lib/a.so)": ["operator< <A>"],
    "f(int)::{lambda()#1}::operator()() const+0x1 (/lib/a.so)": ["f(int)::{lambda()#1}::operator()"],
    "A::f(int)@plt+0x1 (/lib/a.so)": ["A::f@plt"],
    "A::operator()+0x1 (/lib/a.so)": ["A::operator()"],
    "f<void (*)(int)>+0x1f (/a (1)/b (deleted))": ["f<void (*)(int)>"],
    "(anonymous namespace)::g (/a (1/b+0x4000)": ["(anonymous namespace)::g"],
    "RegExp:(a (/b) (/tmp/perf-1.map)": ["RegExp:(a (/b)"],
    "RegExp:a+1 (/tmp/perf-1.map)": ["RegExp:a+1"],
    "RegExp:a\nb+0x4 (/tmp/jitted-1-2.so)": ["RegExp:a\\x0ab"],
    "JS:*f /@types/a.js:1+0x4 (/tmp/jitted-1-2.so)": ["f a.js:1"],
    "JS:f (/a.js)+0x4 ([JIT] tid 12)": ["f (/a.js)"],
    "bpf_prog_0123_gate+0x10 (bpf_prog_0123_gate)": ["bpf_prog_0123_gate"],
    "bpf_trampoline_64 (bpf_trampoline_64)": ["bpf_trampoline_64"],
    "ext4_read+0x1 ([ext4])": ["ext4_read"],
    "operator+ (inlined)": ["operator+"],
    "A::operator->+0x1 (/tmp/perf-1.map)": ["A::operator->"],
    "p.A::run->p.B::<init>->p.C::get+0x1 (/tmp/perf-1.map)": ["p.A::run", "p.B::<init>", "p.C::get"],
    "memcpy@GLIBC_2.2.5+0x1 (/lib/libc.so.6)": ["memcpy"],
    "memcpy@plt+0x1 (/bin/x)": ["memcpy@plt"],
    "A::f [clone .cold]+0x1 (/bin/x)": ["A::f"],
    "_ZN1A1fEi+0x1 (/bin/x)": ["A::f"],
    "_ZN1A1fEi+0x1 (/tmp/perf-1.map)": ["A::f(int)"],
    "_RNvCs1234_4demo3run+0x1 (/bin/x)": ["demo::run"],
    "[unknown] (/lib/libz.so.1 (deleted))": ["[libz.so.1]"],
    "[unknown] (/lib/libz.so.1+0x1f)": ["[libz.so.1]"],
    "[unknown] ([kernel.kallsyms])": ["[kernel]"],
    "[unknown] (/memfd:code (deleted))": ["[unknown]"],
    "[unknown] (//anon)": ["[unknown]"],
    "[unknown] ([unknown])": ["[unknown]"],
    "([vdso])": ["[vdso]"],
}

# What perf prints behind a frame on a processor with branch records, or with a disassembler.
TRAILING_FIELDS = [
    " 0x401000/0x401020/P/-/-/0/COND  0x401030/0x401000/M/-/-/3/COND ",
    " 0x401000(/bin/x)/0x401020(/bin/x)/P/-/-/0 ",
    " f+0x1(/bin/x)/g+0x0(/bin/x)/P/-/-/0 ",
    "\t\tcall 0x401000",
    " \t IPC: 0.52 (36/69) ",
    "\n\tf+12:\n\t0000000000401000\tinsn: 75 02    \t# PRED 3 cycles",
    "       1f3a2b000 2M 4K",
]

# The first is from --show-round-events, with which the real perf stops sorting by time.
RECORDS = [
    "PERF_RECORD_FINISHED_ROUND",
    "t  1234  1000.000000: PERF_RECORD_COMM exec: a 4K:1234/1234",
    "t  1234 PERF_RECORD_SWITCH OUT preempt",
]

BPFTRACE_FRAMES = {
    "        f+12@/src/a b/t.c:20": "f",
    "        [inlined] ns::g@/src/@x/t.c:10": "ns::g",
    "        A::operator+(int)+7@t.cc:3": "A::operator+",
    "        int p.A.f(int)+7": "int p.A.f(int)",
    "        JS:*f /.pnpm/@a+b1@1.2/c.js:1:2+20": "f c.js:1",
    "        clock_gettime@@GLIBC_2.17+4": "clock_gettime",
    "        _$LT$a..B$GT$::run::h0123456789abcdef+4": "<a::B>::run",
    "        add+4": "add",
    "        #<Class:A>#new+4": "#<Class:A>#new",
    "        0x7f0000001000": "[unknown]",
    "        <unwind failure>": "[unknown]",
    "\t401000 add+4 (/a (1)/b)": "add",
    "\t401000 g (inlined)": "g",
    "\t401000 0x401000 (/lib/libz.so)": "[libz.so]",
    "\tffffffff81000000 vfs_read+4": "vfs_read",
    "401000": "[unknown]",
    "0123456789abcdef0123456789abcdef01234567 0x1f": "[unknown]",
}

BCC_FRAMES = {
    "add": "add",
    "A::f(int) [clone .cold]": "A::f",
    "A::f(int)+0x1f [libA.so]": "A::f",
    "0x00007f0000001000 JS:*f [a]+0x1f [perf-7.map]": "f [a]",
    "0xffffffff81000000 vfs_read+0x1f": "vfs_read",
    "0x00007f0000001000 f+0x1f (/lib/a.so+0x1000)": "f",
    "vfs_read_[k]": "vfs_read",
    "[unknown] [libz.so]": "[libz.so]",
    "[unknown] [[vdso]]": "[vdso]",
    "[Missed Kernel Stack]": "[unknown]",
}


class Layouts(Scenario):
    def assert_read(self, text, stacks):
        with self.subTest(text=text):
            result = flame(self, text)
            self.assertEqual(parse_folded(result.stdout), stacks)
            self.assertNotIn("not understood", result.stderr)

    def test_perf_headers(self):
        for header, (thread, weight) in HEADERS.items():
            self.assert_read(f"{header}\n{CALLER}", {(thread, "main"): weight})

    def test_perf_frames(self):
        for frame, names in PERF_FRAMES.items():
            text = f"{HEADER}\n\t            1000 {frame}\n{CALLER}"
            self.assert_read(text, {("t", "main", *names): 1})

    def test_perf_text_that_lost_its_padding(self):
        for header in ("dd 12345 cycles:", "dd 7 1.5: cycles:"):
            text = f"{header}\nffffffff81000000 read ([kernel.kallsyms])\n401000 add (/bin/x)\n\n"
            self.assert_read(text * 2, {("dd", "add", "read"): 2})
        self.assert_read("dd 7 1.5: 25 faults: 7fd21a57 add+0x3d (/lib/ld.so)\n", {("dd", "add"): 25})

    def test_perf_fields_behind_the_frames(self):
        for fields in TRAILING_FIELDS:
            for frames in (f"\n{CALLER}", "           401000 main+0x1 (/bin/x)"):
                self.assert_read(f"{HEADER}{frames}{fields}\n" * 2, {("t", "main"): 2})

    def test_perf_records_between_the_samples(self):
        for record in RECORDS:
            for header, root in ((HEADER, ("t",)), ("t ", ("t",)), ("", ())):
                sample = f"{header}\n{CALLER}\n"
                self.assert_read(f"{record}\n{sample}" * 2 + record, {(*root, "main"): 2})

    def test_perf_callers_outside_any_mapping_are_dropped(self):
        lost = "\t               0 [unknown] ([unknown])\n\tffffffffffffffff [unknown] ([unknown])\n"
        self.assert_read(f"{HEADER}\n{CALLER}{lost}", {("t", "main"): 1})

    def test_perf_samples_without_frames_are_counted(self):
        text = f"{HEADER}\n\n{HEADER}\n{CALLER}"
        self.assert_read(text, {("t", "[unknown]"): 1, ("t", "main"): 1})
        self.assertIn("1 sample without any frame", flame(self, text).stderr)

    def test_overloads_keep_their_parameters(self):
        text = "@[\n    void f<int>(int)+1\n    void f<int>(long)+1\n    g(int)+1\n]: 5\n"
        self.assert_read(text, {("g", "f<int>(long)", "f<int>(int)"): 5})

    def test_bpftrace_frames(self):
        for frame, name in BPFTRACE_FRAMES.items():
            self.assert_read(f"@[\n{frame}\n        main+40@t.c:31\n]: 5\n", {("main", name): 5})

    def test_bcc_frames(self):
        for frame, name in BCC_FRAMES.items():
            text = f"    {frame}\n    main\n    {'-':16} a (b) 1 (7)\n        5\n"
            self.assert_read(text, {("a (b) 1", "main", name): 5})

    def test_bcc_prints_a_kernel_leaf_twice(self):
        text = f"    read\n    read\n    --\n    f\n    f\n    {'-':16} a (7)\n        5\n"
        self.assert_read(text, {("a", "f", "f", "read"): 5})

    def test_bcc_folded_stacks(self):
        self.assert_read("a;LA;::run->LB;::get;f 2\n", {("a", "LA;::run", "LB;::get", "f"): 2})
        self.assert_read("a;main;-;read_[k] 2\n", {("a", "main", "read_[k]"): 2})
        self.assertIn("2 unnamed", flame(self, "a;[Missed User Stack] 2\na;main 2\n").stderr)

    def test_bcc_warnings_reach_the_summary(self):
        text = f"    f\n    {'-':16} a (7)\n        5\n\nWARNING: hash table full.\n"
        self.assertIn("bcc warned: hash table full.", flame(self, text).stderr)
