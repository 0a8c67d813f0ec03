"""The library as a guest: beside node, in folders that fail, and switched off."""

import graphlib
import json
import re
from pathlib import Path

from support.scenario import BUILD, TEST_BIN, Scenario, perf_map_of

GUEST = TEST_BIN / "perfmap_guest"
JOURNAL, JITDUMP = 1, 4


class Guest(Scenario):
    def test_node_keeps_its_files_and_its_overwriting_is_reported(self):
        self.need_tools("node")
        node = self.run_command(
            *("node", "--perf-basic-prof", "-e", "function theirs() {}; theirs()"),
            env={"LD_PRELOAD": TEST_BIN / "libperfmap_preload.so"},
        )
        lines = perf_map_of(node.pid).read_text().splitlines()
        self.assertGreater(len(lines), 100)
        for line in lines:
            self.assertRegex(line, r"^(0x)?[0-9a-f]+ [0-9a-f]+ .")
        self.assertIn("another writer in this process overwrites it", node.stderr)
        self.assertIn(b"ours_at_exit", (self.dir / f"jit-{node.pid}.dump").read_bytes())

    def fill(self, mount_options):
        self.need_root("a mount namespace")
        script = f'mount -t tmpfs -o {mount_options} none "$STUBSCOPE_DIR" && exec "$0" filling'
        guest = self.run_command("unshare", "--mount", "sh", "-c", script, GUEST)
        result = json.loads(guest.stdout)
        self.assertEqual(result["right"], 20000)
        self.assertEqual(result["errors"], len(guest.stderr.splitlines()))
        self.assertEqual(len(perf_map_of(guest.pid).read_text().splitlines()), 20000)
        self.assertIn("goes to anonymous memory", guest.stderr)
        return result["stopped"], guest.stderr

    def test_a_full_disk(self):
        for size in ("4k", "64k", "1m"):
            with self.subTest(size):
                stopped, messages = self.fill(f"size={size}")
                self.assertEqual(stopped, JOURNAL | JITDUMP)
                self.assertIn("the disk is full or nearly full", messages)

    def test_a_noexec_folder(self):
        stopped, messages = self.fill("noexec")
        self.assertEqual(stopped, JITDUMP)
        self.assertIn("noexec", messages)

    def test_a_read_only_folder(self):
        stopped, messages = self.fill("ro")
        self.assertEqual(stopped, JOURNAL | JITDUMP)
        self.assertIn("Read-only file system", messages)

    def test_switched_off_publishing_makes_no_system_call(self):
        self.need_tools("strace")
        trace = self.run_command("strace", GUEST, "silent", env={"STUBSCOPE_SINKS": "none"}).stderr
        self.assertEqual(re.split(r'write\(1, "round.*\n', trace)[3], "")
        self.assertEqual(list(self.dir.iterdir()), [])

    def test_markers_are_mapped_and_no_page_is_writable_and_executable(self):
        guest = self.start(GUEST, "names")
        while guest.stdout.readline() not in ("ready\n", ""):
            pass
        maps = Path(f"/proc/{guest.pid}/maps").read_text()
        self.assertEqual(len(re.findall(rf" r-xp .*/jit-{guest.pid}\.dump\n", maps)), 1)
        self.assertRegex(maps, r"\.journal\n")
        # samply complains of an executable mapping that it can open and that is no program.
        (marker,) = re.findall(r" r-xp .* (/.*\.journal.*)\n", maps)
        self.assertFalse(Path(marker).exists())
        self.assertNotIn(" rwx", maps)

    def test_the_library_exports_only_its_interface(self):
        self.need_tools("nm")
        library = BUILD / "lib/libperfmap.so"
        exported = self.run_command("nm", "-Dj", "--defined-only", library).stdout.split()
        ours = ("perfmap_", "PERFMAP_", "__jit_debug_")
        self.assertEqual([name for name in exported if not name.startswith(ours)], [])

    def test_the_librarys_files_depend_one_way(self):
        self.need_tools("nm")
        listing = self.run_command("nm", "-AP", BUILD / "lib/libperfmap.a").stdout
        symbols = re.findall(r"\[(\S+)\]: (pm_\w+) (\w)", listing)
        definer = {name: file for file, name, kind in symbols if kind != "U"}
        uses = {file: set() for file, _, _ in symbols}
        for file, name, kind in symbols:
            if kind == "U":
                uses[file].add(definer[name])
        order = list(graphlib.TopologicalSorter(uses).static_order())
        self.assertLess(order.index("registry.c.o"), order.index("library.c.o"))
