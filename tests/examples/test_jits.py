"""The example JITs compute what they say, and the real bpftrace sees each call."""

from support.scenario import BUILD, Scenario
from support.tools import Bpftrace

INPUTS = range(1, 201)


class ExampleJits(Scenario):
    def check(self, program, *arguments, computes):
        command = (BUILD / "example-bin" / program, *arguments)
        numbers = "".join(f"{x}\n" for x in INPUTS)
        answers = "".join(f"{computes(x)}\n" for x in INPUTS)
        self.assertEqual(self.run_command(*command, input=numbers).stdout, answers)

        jit = self.start(*command)
        point = jit.stderr.readline().strip()
        trace = Bpftrace(self, jit.pid, f"{point} {{ @calls = count(); @sum = sum(arg0); }}")
        self.assertEqual(jit.communicate(numbers)[0], answers)
        self.assertEqual(trace.finish(), {"@calls": len(INPUTS), "@sum": sum(INPUTS)})

    def test_tiny_jit(self):
        self.check("tiny_jit", "+**+", computes=lambda x: (x + 1) * 4 + 1)

    def test_asmjit(self):
        self.check("asmjit_square", computes=lambda x: x * x)

    def test_xbyak(self):
        self.check("xbyak_triangle", computes=lambda n: n * (n + 1) // 2)
