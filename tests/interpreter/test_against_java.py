"""Programs print on the interpreter what they print on the real java, and use every bytecode."""

import os
import re
import struct
from collections import Counter

from class_writer import SUPPORTED, ClassWriter
from java_tools import EXAMPLES, HERE, QUICK_START, JavaScenario
from random_methods import random_class
from support.scenario import json_lines

PROGRAMS = sorted((HERE / "programs").glob("*.java"))
FIRST_SEED = int(os.environ.get("FIRST_SEED", 0))
SEEDS = range(FIRST_SEED, FIRST_SEED + int(os.environ.get("SEED_COUNT", 30)))
FIRST_JDK_WITH_SHORTEST_DECIMALS = 19
WIDE_FORMS = {f"wide_{t}{op}" for t in "ilfda" for op in ("load", "store")} | {"wide_iinc"}


def large_class():
    """So many locals, constants and bytes that javac needs wide, ldc_w and goto_w."""
    padding = "".join(f"long p{n} = {100000 + n} * n + {n}.5f > 0 ? 1 : 2;\n" for n in range(150))
    branches = "".join(f"int v{n}; if (n > {n}) n += v{n} = 1; else n--;\n" for n in range(900))
    return f"""class Large {{
        static int branches(int n) {{
            {branches}
            return n;
        }}
        static double locals(int n) {{
            {padding}
            int i = n; long j = n; float f = n; double d = n; int[] a = {{n}};
            i -= 1000; j *= i; f /= j; d += f;
            return i + j + f + d + a[0] + p149;
        }}
        static int far(int n) {{
            int sum = 0;
            while (n-- > 0) {{ {"sum += 1000;" * 6000} }}
            return sum;
        }}
    }}"""


def write_unusual_class(folder):
    """What the JVM allows and javac never writes. Returns the cases."""
    writer, cases = ClassWriter("Unusual"), []

    def add(name, descriptor, code):
        writer.method(name, descriptor, code)
        cases.append(f"Unusual {name}")

    growth = dict(nop=0, pop=-1, pop2=-2, dup=1, dup_x1=1, dup_x2=1, dup2=2, dup2_x1=2, dup2_x2=2, swap=0)
    for shuffle, more in growth.items():
        as_digits = "bipush 10 imul iadd " * (3 + more)
        add(shuffle, "()I", f"iconst_1 iconst_2 iconst_3 iconst_4 {shuffle} {as_digits} ireturn")
    add("underLong", "()J", "lconst_1 iconst_5 dup_x2 lshl l2i iadd i2l lreturn")
    add("overFloat", "()D", "fconst_2 dconst_1 dup2_x1 pop2 f2d dsub dreturn")
    writer.field("constant", "I", -77)
    add("constant", "()I", f"getstatic {writer.reference('constant', 'I')} ireturn")
    for letter in "ZBCS":
        writer.field(letter, letter)
        writer.method(f"give{letter}", f"(){letter}", "sipush s:-130 iconst_3 ishl ireturn")
        add(f"returned{letter}", "()I", f"invokestatic {writer.reference(f'give{letter}', f'(){letter}')} ireturn")
        add(f"stored{letter}", "()I", f"sipush s:-130 bipush 9 ishl bipush -126 iadd "
            f"putstatic {writer.reference(letter, letter)} getstatic {writer.reference(letter, letter)} ireturn")
    add("storedInBooleans", "()I", "iconst_1 newarray 4 dup iconst_0 iconst_2 bastore iconst_0 baload ireturn")
    writer.save(folder)
    return cases


def as_numbers(text, kind):
    """Before JDK 19, java printed some values with a needless digit."""
    code = "f" if kind.startswith("float") else "d"
    return [struct.pack(code, float(word)) for word in text.strip("[]").split(", ") if word]


class AgainstJava(JavaScenario):
    @classmethod
    def sources(cls, folder):
        generated = {f"Random{seed}": random_class(f"Random{seed}", seed) for seed in SEEDS}
        for name, text in {**generated, "Large": large_class()}.items():
            (folder / f"{name}.java").write_text(text)
        return [HERE / "Oracle.java", *PROGRAMS, *EXAMPLES.glob("*.java"), *folder.glob("*.java")]

    def ask_java(self, cases):
        version, *answers = self.run_command(
            self.jdk / "java", *QUICK_START, "-XX:-ShowCodeDetailsInExceptionMessages",
            "-XX:-OmitStackTraceInFastThrow", "-cp", self.classes, "Oracle", self.classes,
            input="\n".join(cases), encoding="utf-8").stdout.split("\n")[:-1]
        self.assertEqual(len(answers), len(cases))
        return int(version), answers

    def compare(self, cases):
        """Returns java's answers."""
        version, answers = self.ask_java(cases)
        for case, answer in zip(cases, answers):
            with self.subTest(case):
                ran = self.exec(*case.split(), status=None, encoding="utf-8")
                if answer.startswith("!"):
                    expected = answer[1:].replace("\t\tat", "\n\tat").replace("\tCaused", "\nCaused")
                    # Java's own limit for one array is lower than its heap, and has other words.
                    expected = expected.replace("Requested array size exceeds VM limit", "Java heap space")
                    self.assertTrue(ran.stderr == f'Exception in thread "main" {expected}\n',
                                    (ran.stderr[:500], expected[:500]))
                    self.assertEqual((ran.returncode, ran.stdout), (1, ""))
                    continue
                self.assertEqual((ran.returncode, ran.stderr), (0, ""))
                printed = ran.stdout.removesuffix("\n")
                if printed != answer and version < FIRST_JDK_WITH_SHORTEST_DECIMALS:
                    kind = self.run_as_json(case)[0]["type"]
                    self.assertRegex(kind, "float|double")
                    self.assertTrue(as_numbers(printed, kind) == as_numbers(answer, kind))
                else:
                    differences = [pair for pair in zip(printed.split(), answer.split()) if len(set(pair)) > 1]
                    self.assertTrue(printed == answer, differences[:5])
        return answers

    def run_as_json(self, case, *options):
        ran = self.exec(*case.split(), options=("--json", *options), status=None, encoding="utf-8")
        return json_lines(ran.stdout)

    def written_cases(self):
        return [
            *(f"{path.stem} {case}" for path in PROGRAMS
              for case in re.findall("^// run: (.*)", path.read_text("utf-8"), re.MULTILINE)),
            *write_unusual_class(self.classes),
            "Large locals 3", "Large far 2", "Large branches 5", "Fib fib 20", "Mix run 1",
        ]

    def test_programs_print_the_same(self):
        self.assertGreaterEqual(len(PROGRAMS), 20)
        self.compare(self.written_cases())

    def test_random_methods_print_the_same(self):
        answers = self.compare([f"Random{seed} run" for seed in SEEDS])
        self.assertGreater(sum(answer.startswith("[") for answer in answers), len(SEEDS) // 2)

    def test_the_programs_execute_every_supported_bytecode(self):
        executed = Counter()
        for case in self.written_cases():
            for row in self.run_as_json(case, "--count", "--sinks=none")[1:]:
                executed[row["symbol"].removeprefix("Interpreter::")] += row["count"]
        self.assertEqual(set(+executed), SUPPORTED | WIDE_FORMS)
