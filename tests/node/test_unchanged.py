"""node cannot tell that it runs under `record`, and is named all the same."""

from nodes import ENOUGH, HOT, frame
from support.both_ways import BothWaysScenario
from support.tools import node_version

SELF_PORTRAIT = """
console.log(process.execArgv, process.env.NODE_OPTIONS, Object.keys(require.cache));
console.log(require("fs").readdirSync("."), require("v8").cachedDataVersionTag());
"""


class NodeBothWays(BothWaysScenario):
    def setUp(self):
        super().setUp()
        self.need_tools("node")
        (self.work / "hot.js").write_text(HOT + SELF_PORTRAIT)

    def assert_named(self, *command, **options):
        report = self.both_ways(*command, **options)
        self.assertGreater(report.weight(frame("hot")), ENOUGH, report.stderr)
        return report


class Unchanged(NodeBothWays):
    def test_the_options_of_an_env_file_hold(self):
        if node_version(self) < 20:
            self.skipTest("--env-file needs node 20")
        (self.work / "settings").write_text("NODE_OPTIONS=--no-addons\n")
        self.assert_named("node", "--env-file=settings", "hot.js")

    def test_permissions(self):
        version = node_version(self)
        if version < 20:
            self.skipTest("the permission model needs node 20")
        option = "--permission" if version >= 22 else "--experimental-permission"
        self.assert_named("sh", "-c", f"NODE_OPTIONS='{option} --allow-fs-read=*' node hot.js")

    def test_a_snapshot_from_outside_the_recording_loads(self):
        (self.work / "entry.js").write_text(
            f"require('v8').startupSnapshot.setDeserializeMainFunction(() => {{ {HOT} }})"
        )
        build = ("node", "--snapshot-blob", "app.blob", "--build-snapshot", "entry.js")
        self.run_command(*build, cwd=self.work)
        self.assert_named("node", "--snapshot-blob", "app.blob")

    def test_npm_pack(self):
        self.need_tools("npm")
        (self.work / "package.json").write_text('{"name": "packed", "version": "1.0.0"}')
        settings = {"npm_config_cache": self.scratch / "cache", "npm_config_update_notifier": "false"}
        self.both_ways("npm", "pack", "--offline", env=settings)
