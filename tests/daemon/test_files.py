"""list, resolve and probe with no daemon, from a process's files."""

import shutil
import time
from pathlib import Path

from support.daemon import DaemonScenario, Producer, proc_status, table_of
from support.scenario import NOBODY, as_user, perf_map_of
from support.tools import Bpftrace


class Files(DaemonScenario):
    def test_list_from_each_kind_of_file(self):
        for sinks in ("journal", "jitdump", "perfmap"):
            producer = Producer(self, env={"STUBSCOPE_SINKS": sinks})
            producer.do("fill", 0, 300)
            producer.publish(5, "in place of the sixth")
            self.assertEqual(table_of(self.items("list", "-p", producer.pid)), producer.table())

    def test_resolve_now_earlier_and_after_exit(self):
        producer = Producer(self)
        address = producer.publish(0, "first")
        between = time.monotonic()
        producer.publish(0, "second\x1b")
        resolve = ("resolve", "-p", producer.pid, hex(address + 3))
        self.assertEqual(self.stubscope(*resolve).stdout, f"{address + 3:#x} second\\x1b+0x3\n")
        producer.send("exit")
        self.wait_until(lambda: proc_status(producer.pid)["State"][0] == "Z", "it has exited")
        result = self.stubscope(*resolve, "--at", between)
        self.assertEqual(result.stdout, f"{address + 3:#x} first+0x3\n")
        self.assertIn("has ended", result.stderr)

    def test_an_empty_setting_does_not_trust_another_users_journal(self):
        self.need_root("files of two other users")
        producer = Producer(self)
        producer.publish(0, "foreign")
        producer.exit()
        reader = NOBODY - 10
        default = Path(f"/var/tmp/stubscope-{reader}")
        default.mkdir()
        self.addCleanup(shutil.rmtree, default)
        copy = Path(shutil.copy(next(self.dir.glob("*.journal")), default))
        copy.chmod(0o644)
        shutil.chown(copy, NOBODY)
        listing = ("list", "-p", producer.pid)
        named = self.stubscope(*listing, env={"STUBSCOPE_DIR": default}, **as_user(reader))
        self.assertIn("foreign", named.stdout)
        empty = self.stubscope(*listing, env={"STUBSCOPE_DIR": ""}, status=1, **as_user(reader))
        self.assertEqual(empty.stdout, "")

    def test_probe_takes_a_name_as_list_prints_it_and_guesses_no_group(self):
        producer = Producer(self)
        producer.do("install", "odd\x1b")
        [listed] = self.items("list", "-p", producer.pid)
        [probe] = self.items("probe", "-p", producer.pid, listed["symbol"])
        self.assertEqual(probe["symbol"], "odd\\x1b")
        producer.publish(0, "A::twin")
        self.assertEqual(self.items("probe", "-p", producer.pid, "twin")[0]["symbol"], "A::twin")
        producer.publish(1, "B::twin")
        self.assert_fails(["probe", "-p", producer.pid, "twin"], "'A::twin' or 'B::twin'")

    def test_what_has_no_answer(self):
        while perf_map_of((silent := self.start("cat")).pid).exists():
            pass  # an earlier process with that pid has left its map
        self.assert_fails(["list", "-p", silent.pid], "has no journal, jitdump or perf map")
        self.assert_fails(["list", "-p", 2**30], "there is no process")
        producer = Producer(self)
        producer.publish(0, "plain")
        self.assert_fails(["probe", "-p", producer.pid, "other"], "has no symbol 'other'")
        (self.scratch / "a:b").mkdir()
        colon = Producer(self, env={"STUBSCOPE_DIR": self.scratch / "a:b"})
        colon.do("install", "code")
        self.assert_fails(["probe", "-p", colon.pid, "code"], "a path with a colon")
        untimed = Producer(self, env={"STUBSCOPE_SINKS": "perfmap"})
        untimed.publish(0, "plain")
        self.assert_fails(["resolve", "-p", untimed.pid, "--at", 1, 10], "publishes no times")

    def test_probe_is_ready_to_paste_whatever_the_name_and_folder(self):
        self.need_root("bpftrace")
        folder = self.scratch / "a folder with+signs"
        folder.mkdir()
        producer = Producer(self, env={"STUBSCOPE_DIR": folder})
        name = 'operator+ "quoted" [1]*'
        producer.do("install", name)
        probe = self.stubscope("probe", "-p", producer.pid, name).stdout.strip()
        trace = Bpftrace(self, producer.pid, probe + " { @n = count(); }")
        producer.do("call", 50)
        self.assertEqual(trace.finish()["@n"], 50)
