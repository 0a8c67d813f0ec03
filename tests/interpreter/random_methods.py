"""Seeded random Java methods. They always end, and few throw."""

import random

TYPES = ("int", "long", "float", "double")
NARROW = ("byte", "char", "short")
LITERALS = {
    "int": "0 1 -1 3 31 32 100 -129 40000 0x7fffffff 0x80000000".split(),
    "long": "0L 1L -1L 63L 4294967296L 0x7fffffffffffffffL 0x8000000000000000L".split(),
    "float": "0f -0f 1f 2f 0.1f -7.25f 3e9f 1e-40f".split(),
    "double": "0.0 -0.0 1.0 0.3 -2.5 1e19 4e-320".split(),
}
ARRAY_LENGTH = 8


class MethodWriter:
    def __init__(self, rng, callees):
        self.rng, self.callees, self.loops = rng, callees, 0
        self.calls_left = 2

    def place(self, kind, depth):
        """Something of this type that can be assigned to."""
        choice = self.rng.random()
        if choice < 0.6:
            return f"{kind}{self.rng.randrange(3)}"
        stored = self.rng.choice((kind, *NARROW)) if kind == "int" else kind
        if choice < 0.75:
            return f"{stored}Field"
        return f"{stored}Array[{self.value('int', depth - 1)} & {ARRAY_LENGTH - 1}]"

    def condition(self, depth):
        rng, kind = self.rng, self.rng.choice(TYPES)
        if depth > 0 and rng.random() < 0.3:
            joint = rng.choice(("&&", "||", "^"))
            return f"({self.condition(depth - 1)} {joint} !{self.condition(depth - 1)})"
        relation = rng.choice(("<", "<=", "==", "!=", ">=", ">"))
        return f"({self.value(kind, depth - 1)} {relation} {self.value(kind, depth - 1)})"

    def operation(self, kind, depth):
        """An operator and its right operand."""
        is_whole = kind in ("int", "long")
        operator = self.rng.choice("+ - * / %".split() + is_whole * "& | ^ << >> >>>".split())
        right = self.value(kind, depth - 1)
        if is_whole and operator in "/%" and self.rng.random() < 0.98:
            right = f"({right} | 1)"
        return operator, right

    def value(self, kind, depth):
        rng = self.rng
        if depth <= 0:
            return f"({rng.choice(LITERALS[kind])})" if rng.random() < 0.3 else f"{kind}{rng.randrange(3)}"

        def inner(of=kind):
            return self.value(of, depth - 1)

        form = rng.randrange(12)
        if form == 0:
            return f"(({kind}) {inner(rng.choice(TYPES))})"
        if form == 1:
            return f"(({kind}) ({rng.choice(NARROW)}) {inner()})"
        if form == 2:
            return f"({self.condition(depth)} ? {inner()} : -{inner()})"
        if form == 3:
            return f"Math.{rng.choice(('min', 'max'))}({inner()}, Math.abs({inner()}))"
        if form == 4:
            return f"({self.place(kind, depth)}{rng.choice(('', '++', '--'))})"
        if form == 5:
            operator, right = self.operation(kind, depth)
            return f"({self.place(kind, depth)} {operator}= {right})"
        if form == 6 and self.callees and self.calls_left and not self.loops:
            self.calls_left -= 1
            name, parameters = rng.choice(self.callees)
            return f"(({kind}) {name}({', '.join(inner(of) for of in parameters)}))"
        operator, right = self.operation(kind, depth)
        return f"({inner()} {operator} {right})"

    def statement(self, depth):
        rng, form = self.rng, self.rng.randrange(8) if depth > 0 else None
        if form == 0:
            return f"if {self.condition(2)} {self.block(depth - 1)} else {self.block(depth - 1)}"
        if form == 1:
            self.loops += 1
            i, body = f"i{self.loops}", self.block(depth - 1)
            leave = f"if {self.condition(1)} {rng.choice(('break', 'continue'))};"
            self.loops -= 1
            return f"for (int {i} = 0; {i} < {rng.randrange(1, 6)}; {i}++) {{ {leave} {body} }}"
        if form == 2:
            keys = rng.sample(range(-3, 4) if rng.random() < 0.5 else range(-40, 40), 4)
            cases = " ".join(f"case {key}: {self.statement(depth - 1)} {rng.choice(('', 'break;'))}"
                             for key in keys)
            return f"switch ({self.value('int', 2)} % {max(keys) + 50}) {{ {cases} default: int0++; }}"
        kind = rng.choice(TYPES)
        operator, right = self.operation(kind, 4)
        return f"{self.place(kind, 2)} {operator}= {right};"

    def block(self, depth):
        return "{\n" + "\n".join(self.statement(depth) for _ in range(self.rng.randint(1, 3))) + "\n}"

    def method(self, name, parameters):
        kind = self.rng.choice(TYPES)
        variables = [(of, f"{of}{n}") for of in TYPES for n in range(3)]
        self.rng.shuffle(variables)
        given, own = variables[: len(parameters)], variables[len(parameters) :]
        parameters[:] = [of for of, _ in given]
        return "\n".join([
            f"static {kind} {name}({', '.join(' '.join(pair) for pair in given)}) {{",
            *(f"{of} {variable} = {self.rng.choice(LITERALS[of])};" for of, variable in own),
            *(self.statement(2) for _ in range(4)),
            *(f"note({variable});" for _, variable in variables),
            f"return {self.value(kind, 3)};\n}}",
        ])


def random_class(name, seed, method_count=6):
    """Its method `run` calls each random method, and returns every value that they noted."""
    rng, callees, methods, calls = random.Random(seed), [], [], []
    for number in range(method_count):
        parameters = [None] * rng.randrange(7)
        methods.append(MethodWriter(rng, callees).method(f"m{number}", parameters))
        callees.append((f"m{number}", parameters))
        calls.append(f"note(m{number}({', '.join(rng.choice(LITERALS[of]) for of in parameters)}));")
    state = [f"static {of} {of}Field; static {of}[] {of}Array = new {of}[{ARRAY_LENGTH}];"
             for of in TYPES + NARROW]
    calls += [f"note({of}Field); for ({of} x : {of}Array) note(x);" for of in TYPES + NARROW]
    return "\n".join([
        f"class {name} {{", *state, *methods,
        "static double[] notes = new double[20000]; static int count;",
        "static void note(double x) { notes[count++] = x; }",
        "static void note(long x) { note((double) (x >> 32)); note((double) (int) x); }",
        "static double[] run() {", *calls,
        "double[] out = new double[count]; System.arraycopy(notes, 0, out, 0, count); return out; }",
        "}",
    ])
