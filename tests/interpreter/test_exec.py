"""The command itself: refusals, limits, usage and listings, and what perf and bpftrace see."""

import re
import resource
from pathlib import Path

from class_writer import SUPPORTED, ClassWriter
from java_tools import EXAMPLES, HERE, JavaScenario
from support.reports import parse_folded
from support.scenario import STUBSCOPE, json_lines
from support.tools import Bpftrace, perf_record, perf_samples


class Exec(JavaScenario):
    @classmethod
    def sources(cls, folder):
        programs = [HERE / f"programs/{name}.java" for name in ("Faults", "Signatures", "FloatEdges")]
        return [HERE / "Partly.java", *programs, *EXAMPLES.glob("*.java")]

    def test_a_method_that_can_reach_objects_is_refused_by_instruction(self):
        for case, reason in {
            "allocates": r"Partly.allocates: new at offset 0 \(line 10\) needs objects",
            "measures": "Partly.measures: ldc at offset 0 .* needs strings",
            "rarely 1": "Partly.rarely, which can reach Partly.allocates: new at offset 0",
            "counts": "Partly.counts, which can reach Partly.<clinit>: ldc at offset 0",
            "nests": "multianewarray at offset 2",
            "sine": "invokestatic at offset 1 .* needs java/lang/Math.sin",
            "prints": "getstatic at offset 0 .* needs java/lang/System.out",
            "catches 1": "astore_1 at offset 4 .* needs exception handlers",
            "locks": "needs threads",
            "outside": "native",
            "takes text": "parameters or its result need objects",
            "instance": "not static",
        }.items():
            with self.subTest(case):
                refused = self.exec("Partly", *case.split(), status=1)
                self.assertRegex(refused.stderr, f"^stubscope: cannot run .*{reason}")
                self.assertEqual(refused.stdout, "")

    def test_the_other_methods_still_run(self):
        ran = self.exec("Partly", "pure", -5)
        self.assertEqual(ran.stdout, "-4\n")
        self.assertIn("runs without the class initializer", ran.stderr)

    def test_a_field_that_a_supertype_may_have_set_is_not_read(self):
        for name, supertype in {"Child": "Parent", "Signer": "Contract"}.items():
            self.assertRegex(self.exec(name, "reads", status=1).stderr,
                             f"cannot run {name}.reads: getstatic .* the initializer of {supertype} ")
        self.assertEqual(self.exec("Child", "looksUp").stdout, "7\n")

    def test_an_unknown_feature_in_the_mask_is_named_as_the_cause(self):
        run = self.stubscope("exec", "--disasm", env={"STUBSCOPE_CPU_MASK": "avx9"}, status=1)
        self.assertIn("STUBSCOPE_CPU_MASK names an unknown feature", run.stderr)

    def test_wrong_usage_says_what_would_be_right(self):
        for case, hint in {
            "Fib": "needs CLASSFILE METHOD",
            "Fib fob 1": r"those that can run: fib\(I\)I \(",
            "Fib fib": "takes 1 argument, not 0",
            "Fib fib 2147483648": "is of type int: write a decimal from -2147483648 to 2147483647",
            "Fib fib 1.5": "is of type int",
            "Fib fib 1 --json": "before the class file",
            "Signatures twice 1": r"twice\(I\)I, twice\(D\)D",
            "Signatures twice(D)D 1e999": "double: write a number in its range",
            "Signatures twice(D)D 1e-999": "double: write a number in its range",
            "Faults length [1,x]": r"is of type int\[\]",
            "Signatures mixed true 128 c 0 0 0 0 0": "argument 2 .* byte",
            "Signatures mixed true 0 cc 0 0 0 0 0": "argument 3 .* char",
        }.items():
            with self.subTest(case):
                self.assertRegex(self.exec(*case.split(), status=2).stderr, hint)
        self.assertIn("--sinks takes a list", self.exec("Fib", "fib", 1, options=["--sinks=x"], status=2).stderr)
        self.assertEqual(list(self.dir.iterdir()), [])

    def test_other_files_are_named_for_what_they_are(self):
        whole = self.class_file("Fib").read_bytes()
        for content, message in {
            b"": "not a class file",
            (EXAMPLES / "Fib.java").read_bytes(): "not a class file",
            b"PK\3\4": "this is a jar",
            whole[:40]: r"byte \d+, in the constant pool: the file ends too early",
            whole + b"\n": f"byte {len(whole)}, .* more bytes follow",
        }.items():
            (self.scratch / "file").write_bytes(content)
            self.assertRegex(self.stubscope("exec", "file", "fib", 1, status=1).stderr, message)
        self.assertIn("No such file", self.exec("Missing", "fib", 1, status=1).stderr)
        self.assertIn("Is a directory", self.stubscope("exec", ".", "fib", status=1).stderr)

    def test_decimals_are_the_shortest_that_read_back(self):
        ClassWriter("Echo").method("echo", "([D)[D", "aload_0 areturn").save(self.classes)
        text = "[2.0E23, 4.9E-324, 5.684341886080802E-14, 9.99E-4, 0.001, 9999999.0, 1.0E7, -0.0, NaN]"
        self.assertEqual(self.exec("Echo", "echo", text).stdout, text + "\n")

    def test_json_holds_results_and_exceptions(self):
        result, time = json_lines(self.exec("Fib", "fib", 10, options=["--json", "--time"]).stdout)
        self.assertEqual(result, {"method": "Fib.fib", "type": "int", "result": "55"})
        self.assertEqual(list(time), ["microseconds"])
        [thrown] = json_lines(self.exec("Faults", "divide", 0, options=["--json"], status=1).stdout)
        self.assertEqual(thrown["exception"], "java.lang.ArithmeticException")
        self.assertEqual([frame.split("(")[0] for frame in thrown["stack"]],
                         ["Faults.quotient", "Faults.divide"])

    def test_the_heap_ends_at_its_limit(self):
        fitting = (2**20 - 16) // 8
        self.assertEqual(self.exec("Faults", "make", fitting, options=["--heap=1"]).stdout, f"{fitting}\n")
        full = self.exec("Faults", "make", fitting + 1, options=["--heap=1"], status=1)
        self.assertIn("java.lang.OutOfMemoryError: Java heap space\n\tat Faults.make(", full.stderr)

    def test_arguments_that_overfill_the_heap_are_named(self):
        ClassWriter("Takes").method("run", "([J[J[J)V", "return").save(self.classes)
        array = ",".join("0" * 50000)
        full = self.exec("Takes", "run", array, array, array, options=["--heap=1"], status=1)
        self.assertIn("argument 3 of Takes.run does not fit in the heap", full.stderr)

    def test_a_small_stack_overflows_as_java_does(self):
        def shrink():
            resource.setrlimit(resource.RLIMIT_STACK, (256 << 10, 256 << 10))

        ClassWriter("Huge").method("run", "()V", "return", locals=65535).save(self.classes)
        for case in ("Faults forever 0", "Huge run"):
            self.assertIn("StackOverflowError", self.exec(*case.split(), status=1, preexec_fn=shrink).stderr)
        self.exec("Huge", "run")

    def test_names_in_a_class_file_stay_text(self):
        ClassWriter("Odd\x1b[2J").method("run", "()I", "iconst_0 dup idiv ireturn").save(self.classes)
        ran = self.exec("Odd\x1b[2J", "run", options=["--disasm"], status=1)
        self.assertIn("at Odd\\x1b[2J.run(Unknown Source)", ran.stderr)
        self.assertNotIn("\x1b", ran.stdout + ran.stderr)

    def test_the_listing_has_each_template(self):
        listing = self.stubscope("exec", "--disasm").stdout
        self.assertLessEqual(SUPPORTED, set(re.findall(r"^Interpreter::(\w+)", listing, re.MULTILINE)))
        self.assertRegex(listing, r"(?s)\nInterpreter::iadd [^\n]*\n *itos:\n[^\n]*pop[^\n]*\n[^\n]*add ")
        self.assertIn("\nFib.fib ", self.exec("Fib", options=["--disasm"]).stdout)
        self.assertEqual(list(self.dir.iterdir()), [])

    def test_perf_sees_methods_call_methods_and_bytecodes(self):
        command = (STUBSCOPE, "exec", self.class_file("Fib"), "fib", 32)
        for options in (["-g"], ["--call-graph", "dwarf", "-F", "999"]):
            with self.subTest(options):
                samples = perf_samples(self, perf_record(self, *command, options=options))
                stacks = [";".join(frame.symbol for frame in reversed(s.frames)) for s in samples]
                in_java = [stack for stack in stacks if re.search(r"Fib\.fib;Interpreter\w*::\w+$", stack)]
                self.assertGreater(len(in_java), 5)
                for stack in in_java:
                    self.assertRegex(stack, r";main;.*;StubRoutines::call_stub;(Fib\.fib;)+Int")
                self.assertTrue(any("Fib.fib;Fib.fib;Interpreter::" in stack for stack in in_java))

    def test_record_sees_only_the_calls_that_the_program_makes(self):
        self.need_sampling()
        command = (STUBSCOPE, "exec", self.class_file("Mix"), "run", 4)
        self.stubscope("record", "-F", 3000, "-o", "out.folded", "--", *command)
        calls = set()
        for stack in map(";".join, parse_folded((self.scratch / "out.folded").read_text())):
            if "Mix." not in stack:
                continue
            # A method's entry may be the innermost frame; otherwise a template is above the method.
            self.assertRegex(stack, r"^stubscope;_start;.*;StubRoutines::call_stub;Interpreter::call_entry;Mix")
            self.assertNotRegex(stack, r"Mix\..*;Interpreter\w*::.*;Mix\.")
            methods = ["", *re.findall(r"Mix\.([\w<>]+)", stack)]
            calls.update(zip(methods, methods[1:]))
            if re.search(r"Mix\.escapeTime;Interpreter::d(load|store|mul|add|sub)", stack):
                calls.add(("escapeTime", "a bytecode for doubles"))
        busy = {("", "run"), ("run", "fib"), ("fib", "fib"), ("run", "countPrimes"), ("run", "median"),
                ("countPrimes", "strikeMultiples"), ("median", "sort"), ("sort", "sort"), ("sort", "merge"),
                ("run", "mandelbrot"), ("mandelbrot", "escapeTime"), ("escapeTime", "a bytecode for doubles")}
        self.assertEqual(calls - {("", "<clinit>"), ("median", "random")}, busy)

    def start_waiting(self, class_name, *words):
        process = self.start(STUBSCOPE, "exec", "--wait", self.class_file(class_name), *words)
        self.assertIn(f"process {process.pid} waits", process.stderr.readline())
        return process

    def release(self, process):
        output, _ = process.communicate("\n")
        self.assertEqual(process.returncode, 0)
        return output

    def count_with_bpftrace(self, symbols, *case):
        self.need_root("bpftrace")
        process = self.start_waiting(*case)
        maps = Path(f"/proc/{process.pid}/maps").read_text()
        image = re.search(rf"r-xp .* ({self.dir}/\S+(?<!\.dump))$", maps, re.MULTILINE)[1]
        tracer = Bpftrace(self, process.pid, " ".join(
            f'uprobe:{image}:"{symbol}" {{ @runs["{symbol}"] = count(); }}' for symbol in symbols))
        self.assertEqual(self.release(process), self.exec(*case).stdout)
        return tracer.finish()["@runs"]

    # fib(12) makes 465 calls. Of them 232 add, and 233 end the recursion.
    FIB_12 = {"Fib.fib": 465, "Interpreter::iadd": 232, "Interpreter::iload_0": 465 + 233 + 2 * 232,
              "Interpreter::ireturn": 465, "Interpreter::invokestatic": 464}

    def test_bpftrace_counts_calls_and_bytecodes_exactly(self):
        self.assertEqual(self.count_with_bpftrace(self.FIB_12, "Fib", "fib", 12), self.FIB_12)

    def test_bpftrace_counts_a_bytecode_through_each_of_its_entries(self):
        cached = {"nop": "", "iconst_0": "pop", "lconst_0": "pop2", "fconst_0": "pop", "dconst_0": "pop2",
                  "aconst_null": "pop"}
        code = " ".join(f"{push} iconst_5 pop {drop}" for push, drop in cached.items())
        ClassWriter("States").method("run", "()I", f"{code} iconst_2 ineg nop ineg ireturn").save(self.classes)
        expected = {"Interpreter::iconst_5": 6, "Interpreter::ineg": 2}
        self.assertEqual(self.count_with_bpftrace(expected, "States", "run"), expected)
