"""Rewritten methods verify, call their hooks, and otherwise do what they did."""

import handmade
from hooked import HookedScenario
from jvm.jdks import on_every_jdk, on_one_jdk

ARITHMETIC, STATE, NULL = "!ArithmeticException", "!IllegalStateException", handmade.NPE
# The notation is that of programs/Hooks.java.
SHAPES = {
    "everyParameter": "( ( ) (3,1099511627776,0.5,text,2.0 )1.0995116277785E12 )",
    "recursion": "( (3 (2 (1 )1 )2 )6 )",
    "switches": "( (0 )10 (1 )11 (2 )12 (3 )-1 )",
    "handlers": f"( (0 )-1.0 (1 )1.0 (2 {STATE} {STATE}",
    "monitors": f"( (2 )1 (0 {ARITHMETIC} {ARITHMETIC}",
    "newAcrossBranch": "( (0 )b )",
    "interfaces": "( ( ) ( )97 ( )1 )",
    "throwBeforeSuper": f"( (1 {ARITHMETIC} {ARITHMETIC}",
    "throwAfterSuper": f"( (3 (1 ) {STATE} {STATE}",
    "throwAfterNestedSuper": f"( (0.0 (1 ) (0 ) {STATE} {STATE}",
    # No handler may cover these calls, so Derived's constructor has no exit.
    "throwInSuper": f"( (2 (0 {ARITHMETIC} ^{ARITHMETIC}",
    "throwInArgumentOfThis": f"( (0.0 (0 {ARITHMETIC} ^{ARITHMETIC}",
    # Their messages name the variable, which tests the scopes.
    **dict.fromkeys(("nullParameter", "nullInFirstScope", "nullInSecondScope"), f"( (null {NULL} {NULL}"),
}
# Reflection lists the cases in any order, and in some C2 would throw without a stack trace.
COMPILED = ("-Xcomp", "-XX:CompileCommand=quiet", "-XX:CompileCommand=compileonly,Shapes*::*",
            "-XX:CompileCommand=compileonly,Monitors::*", "-Xlog:monitormismatch=info",
            "-XX:-OmitStackTraceInFastThrow")


class Rewriter(HookedScenario):
    def save(self, classes):
        """Gives the classes' logs and refusals, by full name."""
        merged = {}, {}
        for made, *tables in classes:
            made.save(self.scratch)
            for into, table in zip(merged, tables):
                into.update({f"{made.name}.{name}": value for name, value in table.items()})
        return merged

    @on_every_jdk
    def test_hooks_run_and_nothing_else_changes(self):
        # Version 50 falls back on the old verifier, which alone allows jsr.
        classes = [*map(handmade.old_code, (46, 49, 50)), *map(handmade.constructors, (49, 52)), handmade.monitors()]
        expected, _ = self.save(classes)
        expected.update({f"Shapes.{name}": log for name, log in SHAPES.items()})
        names = ["Shapes", *(made.name for made, _ in classes)]
        _, plain, _ = self.run_cases(*names, hooks=None)
        self.assertIn("Shapes.scopes(Shapes.java:", plain["Shapes.nullInSecondScope"])
        self.assertEqual(self.run_cases(*names, hooks="entries")[1:], (plain, {}))
        logs, outcomes, refusals = self.run_cases(*names, flags=COMPILED)
        self.assertEqual((logs, refusals), (expected, {}))
        for name in plain:
            if name.endswith("WithFailingHook"):
                self.assertRegex(outcomes[name], r"^java\.lang\.StackOverflowError")
            else:
                self.assertEqual(outcomes[name], plain[name])

    @on_one_jdk
    def test_a_method_at_a_limit_is_refused_and_still_runs(self):
        expected, reasons = self.save([handmade.limits(), handmade.full_pool()])
        logs, outcomes, refusals = self.run_cases("Limits", "FullPool")
        self.assertEqual({name: log for name, log in logs.items() if log}, expected)
        self.assertEqual(set(outcomes.values()), {"null"})
        self.assertEqual(refusals.keys(), reasons.keys())
        for name, reason in reasons.items():
            self.assertIn(reason, refusals[name])
