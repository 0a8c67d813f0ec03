"""clean, always below a root of the scenario's own, on files that real producers left."""

import fcntl
import mmap
import os
import shutil
import time
from pathlib import Path

from support.daemon import ENTER_CONTAINER, DaemonScenario, Producer, symfs_of
from support.scenario import NOBODY, TEST_BIN, Scenario, as_user, json_lines, perf_map_of

DAY = 24 * 3600
UNUSED_PID = 999_999_999  # above the kernel's limit
OTHER_ID = "0123456789abcdef"


def files_below(folder):
    return {path for path in folder.rglob("*") if not path.is_dir()}


class Clean(Scenario):
    def setUp(self):
        super().setUp()
        self.root = self.scratch / "root"
        self.tmp = self.make_folder("tmp")
        self.default = self.make_folder(f"var/tmp/stubscope-{os.geteuid()}")

    def make_folder(self, path):
        (self.root / path).mkdir(parents=True)
        return self.root / path

    def producer(self, folder):
        """With its perf map below our root."""
        producer = Producer(self, program=TEST_BIN / "trace-target", env={"STUBSCOPE_DIR": folder})
        for command in ("install stub", "publish 0 first", "publish 0 second"):
            producer.do(command)
        producer.map = Path(shutil.copy2(perf_map_of(producer.pid), self.tmp))
        return producer

    def ended_producer(self, folder):
        producer = self.producer(folder)
        self.stop(producer.process)
        return producer

    def clean(self, *arguments, age="0", **options):
        """Returns the files that it removed, having checked that it says so."""
        before = files_below(self.scratch)
        result = self.stubscope(
            *("clean", "--json", "--root", self.root, *arguments),
            *(("--older-than", age) if age else ()),
            env={"STUBSCOPE_DIR": ""},
            **options,
        )
        self.listed = {Path(row["path"]) for row in json_lines(result.stdout)}
        removed = before - files_below(self.scratch)
        if "--dry-run" not in arguments:
            self.assertEqual(self.listed, removed)
        return removed

    def test_removes_all_of_the_dead_and_nothing_of_the_living(self):
        service = self.make_folder("var/lib/stubscope")
        for folder in (self.default, service):
            pid = self.ended_producer(folder).pid
        (service / f"jitted-{pid}-1.so").touch()
        apart = self.default / f"stubscope-{UNUSED_PID}-{OTHER_ID}"
        apart.mkdir()
        (apart / f"jit-{UNUSED_PID}.dump").touch()
        dead = files_below(self.root)
        self.assertEqual({path.suffix for path in dead}, {".journal", ".elf", ".dump", ".map", ".so"})
        living = self.producer(self.default)

        self.assertEqual((self.clean("--dry-run"), self.listed), (set(), dead))
        self.assertEqual(self.clean(), dead)
        self.assertFalse(apart.exists())
        living.do("call stub 1")

    def test_proves_a_map_after_history_was_dropped_at_the_disk_limit(self):
        env = {"STUBSCOPE_DIR": self.default, "STUBSCOPE_DISK_LIMIT": "65536"}
        producer = Producer(self, program=TEST_BIN / "trace-target", env=env)
        for number in range(200):
            producer.do("publish", number, "filler" * 35)
        shutil.copy2(perf_map_of(producer.pid), self.tmp)
        self.stop(producer.process)
        self.assertLess(next(self.default.glob("*.journal")).read_bytes().count(b"filler"), 200 * 35)
        self.clean()
        self.assertEqual(files_below(self.root), set())

    def test_keeps_what_is_younger_than_a_week(self):
        self.ended_producer(self.default).map.unlink()
        files = files_below(self.root)
        for days, age, expected in ((6, None, set()), (8, "200h", set()), (8, None, files)):
            for path in files:
                os.utime(path, (time.time() - days * DAY,) * 2)
            self.assertEqual(self.clean(age=age), expected)

    def test_keeps_the_files_of_a_process_that_runs_on_without_them(self):
        producer = self.producer(self.default)
        for path in files_below(self.default):
            copy = shutil.copy2(path, self.scratch / "copy")
            os.rename(copy, path)
        self.assertEqual(self.clean(), set())
        self.stop(producer.process)
        self.assertEqual(len(self.clean()), 4)

    def test_keeps_what_is_mapped_or_locked(self):
        self.ended_producer(self.default)
        (image,), (dump,) = self.default.glob("*.elf"), self.default.glob("*.dump")
        with image.open() as first, dump.open() as second:
            fcntl.flock(second, fcntl.LOCK_SH)
            with mmap.mmap(first.fileno(), 1, prot=mmap.PROT_READ):
                self.clean()
                self.assertEqual(files_below(self.root), {image, dump})
        self.assertEqual(self.clean(), {image, dump})

    def test_keeps_names_that_only_resemble_ours(self):
        for name in (
            "stubscope-2026-12-01-profile.html",
            f"jit-{UNUSED_PID}.dump.keep",
            "jit-0123.dump",
            "jit-0.dump",
            f"jitted-{UNUSED_PID}-01.so",
            f"stubscope-{UNUSED_PID}-{OTHER_ID}",
            f"stubscope-{UNUSED_PID}-{OTHER_ID}-1.elf.gz",
            f"perf-{UNUSED_PID}.map",
        ):
            (self.default / name).touch()
        ours = self.default / f"jit-{UNUSED_PID}.dump.new"
        ours.touch()
        self.assertEqual(self.clean(), {ours})

    def test_keeps_other_programs_perf_maps(self):
        shared, replaced, emptied = (self.ended_producer(self.default).map for _ in range(3))
        with shared.open("a") as file:
            file.write("1000 20 JS:*other\n")
        replaced.write_text("1000 20 py::other\n")
        emptied.write_text("")
        os.utime(emptied, (time.time() - DAY,) * 2)
        unrelated = self.tmp / f"perf-{UNUSED_PID}.map"
        unrelated.write_text("1000 20 other\n")
        self.clean()
        self.assertEqual(files_below(self.root), {shared, replaced, emptied, unrelated})

    def test_a_chosen_folder_loses_only_what_is_proven_ours(self):
        producer = self.ended_producer(self.dir)
        ours = files_below(self.scratch)
        self.ended_producer(self.default)
        (dump,) = self.default.glob("*.dump")
        shutil.copy(dump, self.dir)
        for name in ("notes.txt", "stubscope-1-notes.journal", f"jitted-{UNUSED_PID}-1.so"):
            (self.dir / name).touch()
        self.assertIn(producer.map, ours)
        self.assertEqual(self.clean("--dir", self.dir), ours)

    def test_removes_a_containers_copies_and_map(self):
        def host_copy(pid):
            tree = self.make_folder(f"tmp/perf-{pid}.symfs/var/code")
            self.ended_producer(tree).map.rename(self.tmp / f"perf-{pid}.map")
            next(tree.glob("*.dump")).unlink()

        host_copy(UNUSED_PID)
        dead = files_below(self.root)
        host_copy(os.getpid())
        users_own = self.make_folder(f"tmp/perf-{UNUSED_PID - 1}.symfs/usr/lib")
        self.assertEqual(self.clean(age="1h"), set())
        self.assertEqual(self.clean(), dead)
        self.assertFalse((self.tmp / f"perf-{UNUSED_PID}.symfs").exists())
        self.assertTrue(users_own.exists())

    def test_never_goes_through_a_symbolic_link(self):
        producer = self.ended_producer(self.dir)
        producer.map.rename(self.dir / producer.map.name)
        targets = files_below(self.dir)
        producer.map.symlink_to(self.dir / producer.map.name)
        for path in targets:
            (self.default / path.name).symlink_to(path)
        journal = next(self.default.glob("*.journal"))
        journal.unlink()
        shutil.copy2(self.dir / journal.name, journal)
        for link in (
            self.default / f"stubscope-{UNUSED_PID}-{OTHER_ID}",
            self.tmp / f"perf-{UNUSED_PID}.symfs",
            self.make_folder(f"tmp/perf-{UNUSED_PID - 1}.symfs") / "inside",
            self.make_folder("var/lib") / "stubscope",
        ):
            link.symlink_to(self.dir)
        self.assertEqual(self.clean(), {journal})

        shutil.rmtree(self.default)
        self.default.symlink_to(self.dir)
        self.assertEqual(self.clean(), set())
        self.assertEqual(self.clean("--dir", f"{self.default}/", status=1), set())

    def test_root_cleans_for_all_and_a_user_only_for_itself(self):
        self.need_root("another user's files")
        theirs = self.make_folder(f"var/tmp/stubscope-{NOBODY}")
        misnamed = self.make_folder("var/tmp/stubscope-4711")
        name = f"stubscope-{UNUSED_PID}-{OTHER_ID}-1.elf"
        for folder in (theirs, misnamed, self.default):
            folder.chmod(0o777)
            (folder / name).touch()
        program = self.private_build() / "bin/stubscope"
        for path in (theirs, theirs / name):
            os.chown(path, NOBODY, NOBODY)
        result = self.run_command(
            *(program, "clean", "--dry-run", "--older-than", 0, "--root", self.root),
            env={"STUBSCOPE_DIR": ""},
            **as_user(NOBODY),
        )
        self.assertEqual(result.stdout, f"{theirs / name}\n")
        self.assertEqual(self.clean(), {theirs / name, self.default / name})

    def test_bad_arguments_remove_nothing(self):
        self.ended_producer(self.default)
        for age in ("7", "-1d", "1w", "d", "99999999999999999999d"):
            self.assertEqual(self.clean(age=age, status=2), set())
        self.assertEqual(self.clean("--dir", "", status=2), set())
        self.assertEqual(self.clean("--dir", self.scratch / "absent", status=1), set())


class AfterTheDaemon(DaemonScenario):
    def test_removes_what_the_daemon_kept_for_a_private_tmp(self):
        self.need_ring()
        self.need_tools("unshare", "setpriv")
        self.start_daemon()
        producer = Producer(self, wrapper=("unshare", "--mount", "sh", "-c", ENTER_CONTAINER))
        self.other_pids.append(producer.pid)
        producer.do("install", "stub")
        self.assert_table(producer.pid, producer.table())
        for name in ("first", "second"):
            producer.publish(0, name)
        producer.exit()
        self.assertEqual(self.process_row(producer.pid)["state"], "ended")
        self.stop(self.daemon)

        tmp = self.scratch / "root/tmp"
        tmp.mkdir(parents=True)
        self.run_command("cp", "-a", perf_map_of(producer.pid), symfs_of(producer.pid), tmp)
        self.assertEqual({path.suffix for path in files_below(tmp)}, {".map", ".journal", ".elf"})
        self.stubscope("clean", "--root", tmp.parent, "--older-than", 0, env={"STUBSCOPE_DIR": ""})
        self.assertEqual(list(tmp.iterdir()), [])
