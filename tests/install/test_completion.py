"""Completion, in the real bash with bash-completion."""

from pathlib import Path

from support.daemon import DaemonScenario
from support.scenario import SOURCE, STUBSCOPE, STUBSCOPED

LIBRARY = Path("/usr/share/bash-completion/bash_completion")
DRIVER = """
source "$1"; source "$2"; shift 2
COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)) COMP_LINE="$*"
COMP_POINT=${#COMP_LINE}
"_${1##*/}"
printf '%s\\n' "${COMPREPLY[@]}"
"""


class Completion(DaemonScenario):
    def complete(self, *words):
        if not LIBRARY.exists():
            self.missing_package("bash-completion")
        script = SOURCE / "packaging/completion.bash"
        return self.run_command("bash", "-c", DRIVER, "bash", LIBRARY, script, *words).stdout.split()

    def test_commands(self):
        self.assertEqual(self.complete(STUBSCOPE, "re"), ["record", "resolve"])

    def test_options(self):
        self.assertEqual(self.complete(STUBSCOPE, "record", "--du"), ["--duration"])
        self.assertEqual(self.complete(STUBSCOPE, "record", "--publish", "p"), ["php", "python"])
        self.assertEqual(self.complete(STUBSCOPED, "--work"), ["--workload"])
        self.assertEqual(self.complete(STUBSCOPED, "--code-cache", "a"), ["anonymous"])
        self.assertEqual(self.complete(STUBSCOPE, "exec", "--code-cache", "a"), ["anonymous"])

    def test_folders(self):
        (self.scratch / "one").mkdir()
        (self.scratch / "other").touch()
        self.assertEqual(self.complete(STUBSCOPE, "attach", "--dir", "o"), ["one"])

    def test_symbols_of_the_daemon(self):
        self.start_daemon()
        # Bash breaks words at colons, and replaces only the last piece.
        offered = self.complete(STUBSCOPE, "call", "StubRoutines::atomic_x")
        self.assertEqual(offered, ["atomic_xchg", "atomic_xchg_long"])
