"""The man pages render cleanly, and name every command, option and library function."""

import re

from support.scenario import SOURCE, STUBSCOPE, STUBSCOPED, Scenario

PAGES = SOURCE / "packaging/man"


class Manual(Scenario):
    def render(self, page):
        self.need_tools("man")
        result = self.run_command(
            "man", "--warnings", "--nh", "--nj", "-l", PAGES / page, env={"MANWIDTH": 200}
        )
        self.assertEqual(result.stderr, "")
        return result.stdout

    def options_of(self, *command):
        text = self.run_command(*command, "--help").stdout
        return set(re.findall(r"(?m)^ +(?:-., )?(--[a-z-]+)", text)) - {"--help"}

    def assert_names(self, page, names):
        self.assertTrue(names)
        self.assertEqual(set(names) - set(re.findall(r"[\w-]+", page)), set())

    def test_commands_and_their_options(self):
        page = self.render("man1/stubscope.1")
        commands = re.findall(r"(?m)^  ([a-z]+) ", self.stubscope("--help").stdout)
        self.assert_names(" ".join(re.findall(r"(?m)^ +stubscope ([a-z]+)", page)), commands)
        self.assert_names(page, set().union(*(self.options_of(STUBSCOPE, c) for c in commands)))

    def test_daemon_options(self):
        self.assert_names(self.render("man8/stubscoped.8"), self.options_of(STUBSCOPED))

    def test_library_functions(self):
        for library, headers in (("perfmap", ["perfmap"]), ("stubgen", ["stubgen", "stub_routines"])):
            page = self.render(f"man3/{library}.3")
            for header in headers:
                text = (SOURCE / library / f"include/stubscope/{header}.h").read_text()
                self.assert_names(page, re.findall(r"(?m)^[A-Z]+_API [^(]*?(\w+)\(", text))
