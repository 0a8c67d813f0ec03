"""An unprivileged producer with pids and mounts of its own keeps its names after it has gone."""

import os
import shutil
import signal
import stat
import struct
from contextlib import suppress
from pathlib import Path

from support.daemon import (
    ENTER_CONTAINER,
    DaemonScenario,
    Producer,
    children_of,
    map_entries,
    symfs_of,
)
from support.scenario import NOBODY, PATIENCE_SECONDS, perf_map_of
from support.tools import Bpftrace, perf_samples

STUB = "StubRoutines::updateBytesCRC32"
JOURNAL_STOPPED = 1


def journal_flags(path):
    return struct.unpack_from("I", path.read_bytes(), 92)[0]


class Containers(DaemonScenario):
    def setUp(self):
        super().setUp()
        self.need_ring()
        self.need_tools("unshare", "setpriv")

    def contained(self, mode="image", own_pids=True, outside=(), sinks=""):
        pids = ("--pid", "--fork", "--kill-child", "--mount-proc") if own_pids else ()
        producer = Producer(
            self,
            wrapper=(*outside, "unshare", "--mount", *pids, "sh", "-c", ENTER_CONTAINER),
            env={"STUBSCOPE_CODE_CACHE": mode, **({"STUBSCOPE_SINKS": sinks} if sinks else {})},
        )
        while children := children_of(producer.pid):
            producer.pid = children[0]
        self.other_pids.append(producer.pid)
        return producer

    def record(self, mode):
        self.need_tools("perf")
        self.start_daemon()
        data = self.scratch / "perf.data"
        perf = ("perf", "record", "-q", "-N", "-B", "--no-bpf-event", "-e", "cpu-clock:u", "-g")
        producer = self.contained(mode, outside=(*perf, "-F", 999, "-k", "mono", "-o", data, "--"))
        producer.do("spin", 300)
        self.assert_table(producer.pid, producer.table())
        row = self.process_row(producer.pid)
        self.assertEqual((row["inner_pid"], row["uid"]), (1, NOBODY))
        producer.exit()
        self.assertEqual(self.process_row(producer.pid)["state"], "ended")
        return producer.pid, data

    def assert_flame_names_the_stub(self, data):
        self.stubscope("flame", data, "-o", "out.folded")
        self.assertRegex((self.scratch / "out.folded").read_text(), rf";main;.*{STUB}\S* \d+\n")

    def test_anonymous_code_is_named_by_perf_and_flame_after_exit(self):
        pid, data = self.record("anonymous")
        leaves = [sample.frames[0] for sample in perf_samples(self, data) if sample.frames]
        generated = {leaf.symbol for leaf in leaves if leaf.file == str(perf_map_of(pid))}
        self.assertIn(STUB, generated)
        self.assertNotIn("[unknown]", generated)
        self.assert_flame_names_the_stub(data)

    def test_an_image_is_named_by_perf_and_flame_after_exit(self):
        pid, data = self.record("image")
        script = self.run_command(
            "perf", "script", "-i", data, "--symfs", symfs_of(pid), "-G", "-F", "ip,sym,dso"
        )
        generated = {line.split()[1] for line in script.stdout.splitlines() if ".elf" in line}
        self.assertIn(STUB, generated)
        self.assertNotIn("[unknown]", generated)
        self.assert_flame_names_the_stub(data)
        for path in (perf_map_of(pid), symfs_of(pid), *symfs_of(pid).rglob("*")):
            status = path.lstat()
            self.assertEqual((status.st_uid, stat.S_IMODE(status.st_mode) & 0o77), (NOBODY, 0))

    def test_a_private_tmp_gets_a_map_without_overlaps_also_after_a_restart(self):
        self.start_daemon()
        producer = self.contained(own_pids=False)
        first = producer.publish(0, "retired")
        producer.do("retire", 0, 1)
        producer.publish(1, "replaced")
        [copy] = self.wait_until(lambda: list(symfs_of(producer.pid).rglob("*.journal")), "it is copied")
        self.stop(self.daemon)
        self.assertEqual(journal_flags(copy), JOURNAL_STOPPED)
        second = producer.publish(1, "two\rparts")
        self.start_daemon()
        self.process_row(producer.pid)
        producer.publish(1, "C")
        producer.process.send_signal(signal.SIGKILL)
        producer.process.wait(PATIENCE_SECONDS)
        self.process_row(producer.pid)
        self.assertEqual(journal_flags(copy), 0)
        void = "0" * len(f"{second:x}") + " 01"
        self.assertEqual(
            perf_map_of(producer.pid).read_text(),
            f"{first:x} 20 retired\n{void} replaced\n{void} two\\x0dparts\n{second:x} 20 C  \n",
        )

    def test_one_that_has_gone_before_the_daemon_looks_still_gets_a_map(self):
        self.start_daemon()
        with self.daemon_stopped():
            producer = self.contained()
            address = producer.publish(0, "brief")
            producer.exit()
        self.process_row(producer.pid)
        self.assertEqual(perf_map_of(producer.pid).read_text(), f"{address:x} 20 brief\n")

    def final_map(self, producer):
        producer.exit()
        self.process_row(producer.pid)
        lines = [line for line in map_entries(perf_map_of(producer.pid)) if line[1]]
        return sorted(lines, key=lambda line: line[1])

    def test_a_map_at_its_limit_keeps_the_live_names(self):
        self.start_daemon("--user-memory", "1M")
        producer = self.contained(sinks="journal,ring")
        producer.publish(200, "stays")
        for _ in range(4):
            for _ in range(50):
                producer.do("fill", 0, 100)
            self.process_row(producer.pid)
        table = producer.table()
        self.assertEqual(self.final_map(producer), table)
        self.assertTrue(perf_map_of(producer.pid).read_text().startswith("0 1 retired\n"))

    def test_a_map_keeps_no_name_that_lost_code_may_have_replaced(self):
        self.start_daemon("--ring-size", "64K")
        producer = self.contained(sinks="ring")
        producer.publish(0, "old")
        producer.do("retire", 0, 1)
        self.process_row(producer.pid)
        with self.daemon_stopped():
            producer.do("fill", 1, 1000)
            producer.publish(0, "lost")
        self.process_row(producer.pid)
        address = producer.publish(1, "received")
        self.assertEqual(self.final_map(producer), [("received", address, 32)])

    def test_attach_reaches_a_containers_own_copy(self):
        script = '''mount -t tmpfs tmpfs /tmp && cp -a build/lib /tmp &&
            mount --bind /tmp/lib build/lib && exec "$0" '''
        producer = Producer(self, wrapper=("unshare", "--mount", "sh", "-c", script))
        producer.publish(0, "inside")
        self.other_pids.append(producer.pid)
        self.start_daemon("--attach", f"/proc/{producer.pid}/root{self.build}/lib/libperfmap.so.0")
        self.assert_table(producer.pid, producer.table())

    def test_probe_reaches_into_the_container(self):
        self.start_daemon()
        producer = self.contained()
        producer.do("install", "inside")
        probe = self.stubscope("probe", "-p", producer.pid, "inside").stdout.strip()
        self.assertIn(f"/proc/{producer.pid}/root/tmp/code/", probe)
        trace = Bpftrace(self, producer.pid, probe + " { @n = count(); }")
        producer.do("call", 20)
        self.assertEqual(trace.finish()["@n"], 20)

    def test_links_in_place_of_the_host_files_are_not_followed(self):
        self.start_daemon()
        self.items("ps")  # so that its scan is over, and cannot find the producer before the links
        producer = self.contained()
        folder = self.folder_for(NOBODY)
        symfs_of(producer.pid).symlink_to(folder)
        self.addCleanup(symfs_of(producer.pid).unlink)
        perf_map_of(producer.pid).symlink_to(folder / "map")
        producer.do("install", "code")
        self.assert_table(producer.pid, producer.table())
        producer.exit()
        self.process_row(producer.pid)
        self.assertEqual(list(folder.iterdir()), [])
        self.assertIn(f"cannot write {symfs_of(producer.pid)}", self.log.read_text())

    def removed_files_of_daemon(self):
        paths = []
        for link in Path(f"/proc/{self.daemon.pid}/fd").iterdir():
            with suppress(FileNotFoundError):
                paths.append(os.readlink(link))
        return [path for path in paths if "/code/" in path and path.endswith(" (deleted)")]

    def test_replaced_journals_and_removed_images_are_not_held(self):
        self.start_daemon()
        self.env["STUBSCOPE_DISK_LIMIT"] = "2M"
        producer = self.contained()
        producer.do("install", "code")
        self.wait_until(lambda: list(symfs_of(producer.pid).rglob("*.elf")), "it is copied")
        self.process_row(producer.pid)  # so that no inspection is left, which would close it
        [image] = Path(f"/proc/{producer.pid}/root/tmp/code").glob("*.elf")
        image.unlink()
        self.assertTrue(self.removed_files_of_daemon())
        producer.do("reopen")
        for _ in range(30):
            producer.do("fill", 0, 1000)
        self.wait_until(lambda: not self.removed_files_of_daemon(), "they are closed")

    def test_host_files_leave_the_last_of_a_disk(self):
        script = 'mount -t tmpfs -o size=16m none /tmp && fallocate -l 16300K /tmp/x && exec "$0"'
        self.start_daemon(wrapper=("unshare", "--mount", "sh", "-c", script))
        producer = self.contained()
        producer.do("install", "code")
        producer.do("fill", 0, 1000)
        self.assert_table(producer.pid, producer.table())
        producer.exit()
        self.process_row(producer.pid)
        self.assertEqual(shutil.disk_usage(f"/proc/{self.daemon.pid}/root/tmp").used, 16300 << 10)
        self.assertIn("No space left", self.log.read_text())
