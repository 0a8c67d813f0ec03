"""samply names an object's functions from the jitdump, and has nothing to say of our other files."""

import json

import test_compilers
from support.tools import perf_record


class Samply(test_compilers.Compiler):
    def test_import(self):
        self.need_tools("samply")
        data = perf_record(self, self.example("tcc_jit", "libtcc-dev"), test_compilers.CHAIN)
        self.assertTrue(list(self.dir.glob("*.journal")))
        said = self.run_command("samply", "import", "--save-only", "-o", "out.json", data, env={"HOME": self.scratch})
        self.assertNotIn(str(self.dir), said.stdout + said.stderr)
        threads = json.loads((self.scratch / "out.json").read_text())["threads"]
        names = {thread["stringArray"][name] for thread in threads for name in thread["funcTable"]["name"]}
        self.assertLessEqual({"leaf", "middle", "main"}, names)
