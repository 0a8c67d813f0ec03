"""Runs `stubscope check --json`."""

from support.scenario import Scenario, json_lines


def findings(verdict):
    """Each problem and note as (rule, place)."""
    place = "offset" if verdict["format"] == "jitdump" else "line"
    return [(found["rule"], found[place]) for found in verdict["problems"] + verdict["notes"]]


class CheckScenario(Scenario):
    def check(self, path):
        result = self.stubscope("check", "--json", path, status=None)
        (verdict,) = json_lines(result.stdout)
        self.assertEqual(result.returncode, 1 if verdict["problems"] else 0)
        for problem in verdict["problems"]:
            self.assertTrue(problem["consumers"])
        return verdict
