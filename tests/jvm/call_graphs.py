"""Makes a random Java program, and knows every call that it can make.

Its methods lie in layers and call only the next, so a stack that skips a frame holds a false call.
"""

import json
import random
import re
from string import Template

LAYERS = 8
WIDTH = 5
NATIVES = 4
PHASES = 12
FRAME = re.compile(r"Graph(\$\w+)?\.(main|m\d+|n\d|up\d|call)\b|Java_Graph_n\d")

PROGRAM = Template("""
import java.lang.management.ManagementFactory;

public class Graph {
    static final RuntimeException THROWN = new RuntimeException();
    static long sink;
    static int phase, wanted;

    /** Loads a subclass, under the compiled frames that assumed there was none. */
    static void advance() {
        phase = wanted;
        $loads
    }

    $members

    public static void main(String[] arguments) throws Exception {
        System.load(arguments[0]);
        long step = Long.parseLong(arguments[1]) * 1_000_000 / $phases, x = 1;
        long end = ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime();
        for (wanted = 0; wanted < $phases; wanted++) {
            if (wanted == 2) {
                System.out.println("ready");
                System.in.read();
            }
            end += step;
            while (ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() < end)
                for (int i = 0; i < 500; i++) {
                    x = x * 6364136223846793005L + 1442695040888963407L;
                    try {
                        $calls
                    } catch (RuntimeException thrown) {
                        sink++;
                    }
                }
        }
    }
}
""")


class Graph:
    """`calls` has each (caller, callee). `modes` says how each method is to run."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.calls, self.modes, self.members, self.loads = set(), {}, [], []
        self.natives = 0
        for layer in range(LAYERS):
            for number in self.layer(layer):
                self.add_method(number, layer)
        self.source = PROGRAM.substitute(
            calls=self.choose("Graph.main", self.layer(0)),
            members="\n".join(self.members),
            loads="\n".join(self.loads),
            phases=PHASES,
        )

    def layer(self, layer):
        return list(range(layer * WIDTH, (layer + 1) * WIDTH))

    def native_call(self, caller, callee):
        number, self.natives = self.natives, self.natives + 1
        path = (caller, f"Graph.n{number}", f"Java_Graph_n{number}", f"Graph.up{number}")
        self.calls.update(zip(path, (*path[1:], f"Graph.{callee}")))
        self.members.append(f"static native long n{number}(long x);")
        self.members.append(f"static long up{number}(long x) {{ return {callee}(x, 1, 2.0); }}")
        if number % 2:
            self.modes[f"n{number}"] = "interpreter"
        return f"n{number}(x)"

    def virtual_call(self, caller, callee):
        base, derived = f"Base{len(self.loads)}", f"Derived{len(self.loads)}"
        for name, extends in ((base, ""), (derived, f"extends {base}")):
            method = f"Graph${name}.call"
            self.calls |= {(caller, method), (method, f"Graph.{callee}")}
            self.members.append(
                f"static class {name} {extends} {{ static {base} it = new {name}();"
                f" long call(long x) {{ return {callee}(x, 3, 4.0) + 1; }} }}"
            )
        self.loads.append(
            f"if (phase == {self.random.randrange(3, PHASES)}) {base}.it = {derived}.it;"
        )
        return f"{base}.it.call(x)"

    def call(self, caller, number):
        way = self.random.random()
        if way < 0.08 and self.natives < NATIVES:
            return self.native_call(caller, f"m{number}")
        if way < 0.2:
            return self.virtual_call(caller, f"m{number}")
        self.calls.add((caller, f"Graph.m{number}"))
        return f"m{number}(x, (int) x, 0.5)"

    def choose(self, caller, callees):
        cases = (f"case {i}: x += {self.call(caller, c)}; break;" for i, c in enumerate(callees))
        return f"switch ((int) (x >>> 40) % {len(callees)}) {{ {' '.join(cases)} }}"

    def add_method(self, number, layer):
        pick = self.random
        self.modes[f"m{number}"] = pick.choice(("interpreter", "c1", "c2", "inlined"))
        body = "x = x * 2862933555777941757L + a;"
        body += pick.choice(
            (
                "",
                "x += (long) Math.sin(b);",
                "long p = x, q = p / 3, r = q ^ p, s = r + q; x += s;",
                # Rare and long, so that it is entered in the interpreter and replaced on the stack.
                "if (x >>> 50 == 0) for (int i = 0; i < 70_000; i++) x += x >>> 3;",
                # Compiled as a trap, which each later phase springs.
                "".join(f"if (phase == {p}) sink += {p};" for p in pick.sample(range(PHASES), 3)),
            )
        )
        if layer == LAYERS - 1:
            body += "if (phase != wanted) advance(); if (x >>> 58 == 0) throw THROWN;"
        else:
            calls = self.choose(f"Graph.m{number}", pick.sample(self.layer(layer + 1), 3))
            catches = f"try {{ {calls} }} catch (RuntimeException thrown) {{ x++; }}"
            body += catches if pick.random() < 0.2 else calls
        lock = "synchronized" if pick.random() < 0.15 else ""
        self.members.append(
            f"static {lock} long m{number}(long x, int a, double b) {{ {body} return x; }}"
        )

    def in_mode(self, mode):
        return [name for name, its_mode in self.modes.items() if its_mode == mode]

    def compile_commands(self):
        return "".join(
            f"{command} Graph {name}\n"
            for command, modes in (
                ("exclude", ("interpreter",)),
                ("dontinline", ("interpreter", "c1", "c2")),
                ("inline", ("inlined",)),
            )
            for mode in modes
            for name in self.in_mode(mode)
        )

    def directives(self):
        """Keeps C2 from the methods that are C1's. JDK 8 cannot."""
        methods = [f"Graph.{name}" for name in self.in_mode("c1")] or ["Graph.none"]
        return json.dumps([{"match": methods, "c2": {"Exclude": True}}])

    def false_calls(self, stack):
        """Takes a report's frames, from the outermost."""
        frames = [match[0] for match in map(FRAME.match, stack) if match]
        if frames and "[incomplete]" not in stack and frames[0] != "Graph.main":
            return [("the root", frames[0])]
        return [call for call in zip(frames, frames[1:]) if call not in self.calls]
