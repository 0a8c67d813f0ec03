"""An interpreter that describes itself through libperfmap has its functions in the stacks."""

from support.recording import RecordingScenario
from support.scenario import TEST_BIN

SPINS = {"spin_in_first": "first", "spin_in_second": "second", "spin_after_move": "second"}


class Interpreters(RecordingScenario):
    def test_a_reused_id_and_a_moved_function_have_the_names_of_their_time(self):
        report = self.record("--", TEST_BIN / "small_interpreter")
        for spin, function in SPINS.items():
            self.assertGreater(report.weight(spin), 0)
            self.assertEqual(
                report.weight(f";main;script;call;{function};{spin}"), report.weight(spin), report.stacks
            )
