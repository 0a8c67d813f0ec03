"""The tables that the daemon keeps of other processes."""

import json
import os
import resource
import select
import shutil
import time

from support.daemon import Connection, DaemonScenario, Producer, children_of, proc_status
from support.scenario import NOBODY, PATIENCE_SECONDS, as_user

RING_ONLY = {"STUBSCOPE_SINKS": "ring"}
CLOCK_OFFSET_IN_JOURNAL = 152


class Collector(DaemonScenario):
    def setUp(self):
        super().setUp()
        self.need_ring()

    def assert_matches(self, producer):
        self.assert_table(producer.pid, producer.table())
        self.assertTrue(self.process_row(producer.pid)["complete"])

    def resolve(self, pid, address, **request):
        items, _ = Connection(self).ask(
            command="resolve", pid=pid, addresses=[hex(address)], **request
        )
        return items[0]["symbol"]

    def test_table_by_address_and_time_outlives_the_process_for_a_while(self):
        self.start_daemon()
        for env in ({}, RING_ONLY):
            producer = Producer(self, env=env)
            address = producer.publish(0, "first")
            between = time.monotonic_ns()
            producer.publish(0, "second")
            for slot, length in enumerate((127, 128, 1023, 1024, 16383), 1):
                producer.publish(slot, "n" * length)
            self.assert_matches(producer)
            table = producer.table()
            producer.exit()
            self.assert_table(producer.pid, table)
            self.assertEqual(self.resolve(producer.pid, address), "second")
            self.assertEqual(self.resolve(producer.pid, address, time=between), "first")
            self.assertIsNone(self.resolve(producer.pid, address, time=time.monotonic_ns()))
            self.assertIn("has ended", self.stubscope("list", "-p", producer.pid).stderr)
            self.assertRegex(self.stubscope("ps").stdout, rf"{producer.pid} +0 ended +6 +1 +0  dae")

    def test_an_ended_process_is_forgotten_when_its_time_is_up(self):
        self.start_daemon("--keep", 1)
        producer = Producer(self)
        producer.publish(0, "brief")
        self.assert_matches(producer)
        producer.exit()
        self.wait_until(lambda: self.status()["processes"] == 1, "only the daemon is left")

    def test_a_process_that_has_gone_before_the_daemon_looks(self):
        self.start_daemon()
        with self.daemon_stopped():
            producer = Producer(self)
            producer.do("fill", 0, 100)
            table = producer.table()
            producer.exit()
        self.assert_table(producer.pid, table)

    def test_tables_match_after_kill_and_restart(self):
        producers = [Producer(self) for _ in range(3)]
        producers[0].do("fill", 0, 2000)
        self.start_daemon()
        producers[1].do("fill", 0, 2000)
        for producer in producers[:2]:
            self.assert_matches(producer)
        [helper] = children_of(self.daemon.pid)
        helper_exit = os.pidfd_open(helper)
        self.addCleanup(os.close, helper_exit)
        self.daemon.kill()
        self.daemon.wait()
        self.assertTrue(select.select([helper_exit], [], [], PATIENCE_SECONDS)[0])
        for producer in producers:
            producer.do("fill", 1500, 1000)
            producer.do("retire", 1800, 400)
        self.start_daemon()
        producers[2].do("fill", 5000, 10)
        for producer in producers:
            self.assert_matches(producer)

    def test_overflow_is_counted_and_made_up_from_the_journal(self):
        self.start_daemon("--ring-size", "64K")
        known, late = Producer(self), Producer(self)
        known.publish(0, "early")
        self.assert_matches(known)
        watch = self.start_watch("--json", "-p", known.pid)
        with self.daemon_stopped():
            for producer in (known, late):
                producer.do("fill", 0, 3000)
                producer.do("retire", 100, 500)
        for producer in (known, late):
            self.assert_matches(producer)
        self.assertEqual(self.process_row(late.pid)["lost"], 3500)
        received = 0
        while (event := json.loads(watch.stdout.readline()))["event"] != "lost":
            received += 1
        self.assertEqual(received + event["count"], 3501)
        self.assertEqual(self.status()["lost"], 3500 + event["count"])

    def test_overflow_without_a_journal_gives_no_name_rather_than_an_old_one(self):
        self.start_daemon("--ring-size", "64K")
        producer = Producer(self, env=RING_ONLY)
        address = producer.publish(0, "old")
        self.assert_matches(producer)
        with self.daemon_stopped():
            producer.do("fill", 1, 3000)
            producer.publish(0, "new")
        self.assertIsNone(self.resolve(producer.pid, address))
        self.assertIn("missed some code", self.stubscope("list", "-p", producer.pid).stderr)

    def test_a_journal_that_is_replaced_at_its_disk_limit(self):
        self.start_daemon("--ring-size", "64K")
        env = {"STUBSCOPE_SINKS": "journal,ring", "STUBSCOPE_DISK_LIMIT": 1 << 20}
        producer = Producer(self, env=env)
        producer.publish(900, "stays")
        self.assert_matches(producer)
        [journal] = self.dir.glob(f"stubscope-{producer.pid}-*.journal")
        with journal.open() as first:
            with self.daemon_stopped():
                for _ in range(30):
                    producer.do("fill", 0, 500)
            self.assertEqual(os.fstat(first.fileno()).st_nlink, 0)
        self.assert_matches(producer)
        for _ in range(30):
            producer.do("fill", 100, 500)
        self.assert_matches(producer)

    def test_a_journal_that_has_stopped_gives_no_old_names(self):
        self.need_tools("prlimit")
        wrapper = ("prlimit", "--fsize=200000")
        journal_only = Producer(self, wrapper, env={"STUBSCOPE_SINKS": "journal"})
        producer = Producer(self, wrapper, env={"STUBSCOPE_SINKS": "journal,ring"})
        addresses = {each: each.publish(0, "old") for each in (journal_only, producer)}
        self.start_daemon("--ring-size", "64K")
        for each in addresses:
            self.assert_matches(each)
        with self.daemon_stopped():
            for each in addresses:
                each.do("fill", 1, 6000)
                each.publish(0, "new")
        for each, address in addresses.items():
            self.assertIsNone(self.resolve(each.pid, address))
        self.stop(self.daemon)
        producer.exit()
        for each in addresses:
            result = self.stubscope("list", "-p", each.pid)
            self.assertIn("stopped early", result.stderr)
            self.assertEqual(result.stdout, "")

    def test_a_damaged_journal_harms_only_its_own_table(self):
        damaged, sound = Producer(self), Producer(self)
        for producer in (damaged, sound):
            producer.do("fill", 0, 100)
        [journal] = self.dir.glob(f"stubscope-{damaged.pid}-*.journal")
        with journal.open("r+b") as file:
            file.seek(2000)
            file.write(b"\xff" * 500)
        self.start_daemon()
        self.assert_matches(sound)
        self.assert_table(damaged.pid, [])
        self.assertFalse(self.process_row(damaged.pid)["complete"])

    def test_a_journal_from_another_time_namespace_names_only_the_present(self):
        producer = Producer(self)
        address = producer.publish(0, "code")
        [journal] = self.dir.glob(f"stubscope-{producer.pid}-*.journal")
        with journal.open("r+b") as file:
            file.seek(CLOCK_OFFSET_IN_JOURNAL)
            file.write((10**12).to_bytes(8, "little"))
        self.start_daemon()
        self.assertEqual(self.resolve(producer.pid, address), "code")
        self.assertIsNone(self.resolve(producer.pid, address, time=time.monotonic_ns()))

    def test_exec_starts_a_new_table_or_leaves_none(self):
        self.start_daemon()
        producer = Producer(self)
        address = producer.publish(0, "before")
        earlier = time.monotonic_ns()
        producer.do("exec", self.producer_program)
        producer.publish(1, "after")
        self.assert_matches(producer)
        self.assertEqual(self.resolve(producer.pid, address, time=earlier), "before")
        producer.send("exec", shutil.which("cat"))
        self.wait_until(lambda: proc_status(producer.pid)["Name"] == "cat", "it runs cat")
        producer.do("ok")
        _, end = Connection(self).ask(command="list", pid=producer.pid)
        self.assertEqual(end["error"]["code"], "unknown_process")

    def test_exec_is_seen_where_addresses_are_not_randomized(self):
        producer = Producer(self, wrapper=("setarch", "-R"))
        producer.publish(0, "before")
        self.start_daemon()
        self.assert_matches(producer)
        producer.do("exec", self.producer_program)
        producer.publish(1, "after")
        self.assert_matches(producer)

    def test_a_process_outlives_its_main_thread(self):
        early, late = Producer(self), self.producer_of(NOBODY)
        early.do("leave")
        early.do("install", "code")
        self.start_daemon()
        late.publish(0, "before")
        self.assert_matches(late)
        late.do("leave")
        late.do("install", "code")
        for producer, user in ((early, {}), (late, as_user(NOBODY))):
            self.assert_matches(producer)
            self.assertEqual(self.process_row(producer.pid)["state"], "running")
            [probe] = self.items("probe", "-p", producer.pid, "code", **user)
            self.assertEqual(probe["image_symbol"], "code")

    def test_a_reused_pid_starts_a_new_table(self):
        # In a pid namespace of its own with the daemon, where the next pid can be chosen.
        self.need_tools("unshare")
        script = """
            "$0"/stubscoped --sinks none 2>"$1" & until grep -q serving "$1"; do sleep 0.02; done
            for name in first second; do
                "$0"/stubscope ps >/dev/null # waits for the helper's jobs, which take pids too
                echo 499 >/proc/sys/kernel/ns_last_pid
                "$0"/daemon-producer <<<"publish 0 $name" >/dev/null
            done
            "$0"/stubscope ps --json; "$0"/stubscope list -p 500 --json"""
        self.log.touch()
        result = self.run_command(
            *("unshare", "--pid", "--fork", "--kill-child", "--mount-proc", "bash", "-c", script),
            *(self.build / "bin", self.log),
            env={"STUBSCOPE_SINKS": "journal,ring"},
        )
        *rows, symbol = map(json.loads, result.stdout.splitlines())
        self.assertEqual([(row["pid"], row["symbols"]) for row in rows], [(500, 1), (500, 1)])
        self.assertEqual(symbol["symbol"], "second")

    def test_fork_and_reopen(self):
        self.start_daemon()
        producer = Producer(self)
        producer.do("fill", 0, 50)
        producer.do("retire", 10, 5)
        parent, parents_table = producer.pid, producer.table()
        producer.pid = int(producer.do("fork")[0])
        self.other_pids.append(producer.pid)
        producer.publish(0, "the child's")
        self.assert_matches(producer)
        self.assert_table(parent, parents_table)
        producer.do("reopen")
        address = producer.publish(1, "by the second library")
        self.assertEqual(self.resolve(producer.pid, address), "by the second library")
        self.assertEqual(len(self.daemon_table(producer.pid)), len(parents_table))
        producer.exit()

    def test_of_two_copies_of_the_library_the_later_load_holds(self):
        copy = shutil.copy(self.build / "lib/libperfmap.so", self.scratch / "copy.so")

        def overwrite_each_other(**options):
            producer = Producer(self, **options)
            producer.do("copy", copy)
            first = producer.publish(0, "old_0")
            producer.do("publish2", 1, "old_1")
            between = time.monotonic_ns()
            producer.do("publish2", 0, "new_0")
            return producer, between, [first, producer.publish(1, "new_1")]

        def check(producer, between, addresses):
            self.assert_table(producer.pid, list(zip(("new_0", "new_1"), addresses, (32, 32))))
            for number, address in enumerate(addresses):
                self.assertEqual(self.resolve(producer.pid, address), f"new_{number}")
                self.assertEqual(self.resolve(producer.pid, address, time=between), f"old_{number}")
            self.assertEqual(self.process_row(producer.pid)["symbols"], 2)

        from_journals = overwrite_each_other()
        self.start_daemon("--attach", copy)
        for case in (from_journals, overwrite_each_other(), overwrite_each_other(env=RING_ONLY)):
            check(*case)
            case[0].exit()
            check(*case)

    def test_only_the_newest_sixteen_openings_of_the_library_are_kept(self):
        self.start_daemon()
        producer = Producer(self)
        for slot in range(18):
            producer.publish(slot, f"code_{slot}")
            self.assertEqual(self.process_row(producer.pid)["complete"], slot < 16)
            if slot < 17:
                producer.do("reopen")
        names = [name for name, _, _ in self.daemon_table(producer.pid)]
        self.assertEqual(names, [f"code_{slot}" for slot in range(2, 18)])

    def test_running_out_of_memory_ends_it_with_one_line(self):
        self.start_daemon("--ring-size", "16M")
        self.items("ps")
        size = int(proc_status(self.daemon.pid)["VmSize"].split()[0]) << 10
        resource.prlimit(self.daemon.pid, resource.RLIMIT_AS, (size, size))
        producer = Producer(self, env=RING_ONLY)
        for slot in range(500):
            producer.publish(slot, "n" * 16000)
        self.assertEqual(self.daemon.wait(PATIENCE_SECONDS), 1)
        self.assertRegex(self.log.read_text(), r"serving.*\nstubscoped: out of memory; .*\n\Z")

    def test_another_copy_is_tracked_only_with_attach(self):
        other = shutil.copytree(self.build, self.scratch / "other", symlinks=True)
        producer = Producer(self, program=other / "bin/daemon-producer")
        self.start_daemon()
        producer.publish(0, "unheard")
        self.assertNotIn(producer.pid, [row["pid"] for row in self.items("ps")])
        self.stop(self.daemon)
        self.start_daemon("--attach", other / "lib/libperfmap.so", "--attach", self.log)
        self.assertIn("daemon.log: it does not hold libperfmap", self.log.read_text())
        watch = self.start_watch("-p", producer.pid)
        producer.publish(1, "heard")
        self.assertRegex(watch.stdout.readline(), rf"^load +{producer.pid}  0x\w+ +32  heard$")
        self.assert_matches(producer)

    def test_an_attached_path_may_lead_to_new_folders(self):
        current = self.scratch / "app/current"
        self.start_daemon("--attach", current / "lib/libperfmap.so.0")
        for count, release in enumerate(("first", "second"), 2):
            folder = shutil.copytree(self.build, current.with_name(release), symlinks=True)
            (self.scratch / "link").symlink_to(folder)
            os.replace(self.scratch / "link", current)
            producer = Producer(self, program=current / "bin/daemon-producer")
            producer.publish(0, release)
            self.wait_until(lambda: self.status()["processes"] == count, "it is known")
            self.assert_matches(producer)

    def test_a_jvm_with_the_agent_is_tracked(self):
        self.need_tools("java")
        self.start_daemon()
        agent = f"-agentpath:{self.build}/lib/libstubscope-jvmti.so"
        java = self.run_command("java", agent, "-XX:-UsePerfData", "-version")
        names = [name for name, _, _ in self.daemon_table(java.pid)]
        self.assertIn("StubRoutines::call_stub", names)

    def test_an_upgraded_library_is_attached_and_the_old_one_stays_so(self):
        self.start_daemon()
        old = Producer(self, env=RING_ONLY)
        library = (self.build / "lib/libperfmap.so").resolve()
        os.replace(shutil.copy(library, self.scratch / "upgrade"), library)
        new = Producer(self)
        for producer in (old, new):
            producer.publish(0, "code")
        self.wait_until(lambda: self.status()["processes"] == 3, "both are known")
        for producer in (old, new):
            self.assert_matches(producer)

    def test_a_slow_watcher_is_told_what_it_missed(self):
        self.start_daemon("--ring-size", "16M")
        producer = Producer(self, env=RING_ONLY)
        watcher = Connection(self)
        watcher.send(command="watch", pid=producer.pid)
        self.assertEqual(watcher.read()["item"], {"event": "ready"})
        producer.do("fill", 0, 20000)
        self.assertEqual(self.process_row(producer.pid)["symbols"], 20000)
        received = 0
        while (event := watcher.read()["item"])["event"] == "load":
            received += 1
        self.assertEqual(received + event["count"], 20000)
        producer.do("retire", 0, 1)
        self.assertEqual(watcher.read()["item"]["event"], "unload")
