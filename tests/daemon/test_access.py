"""Who may see what, and that no client or producer crowds out the others."""

import contextlib
import json
import os

from support.daemon import Connection, DaemonScenario, Producer, children_of, proc_status
from support.scenario import NOBODY, as_user

OTHER = NOBODY - 1


def resident_kibibytes(pid):
    return int(proc_status(pid)["VmRSS"].split()[0])


class Users(DaemonScenario):
    def setUp(self):
        super().setUp()
        self.need_ring()

    def test_only_the_helper_holds_capabilities(self):
        self.start_daemon()
        for thread in os.listdir(f"/proc/{self.daemon.pid}/task"):
            status = proc_status(thread)
            self.assertEqual([int(status[kind], 16) for kind in ("CapEff", "CapPrm")], [0, 0])
            self.assertEqual(status["NoNewPrivs"], "1")
        self.items("ps")
        [helper] = children_of(self.daemon.pid)
        self.assertNotEqual(int(proc_status(helper)["CapEff"], 16), 0)

    def test_a_second_user_sees_only_their_own_processes(self):
        self.start_daemon()
        own, foreign = self.producer_of(NOBODY), self.producer_of(OTHER)
        user = as_user(NOBODY)
        watch = self.start_watch("--json", **user)
        address = foreign.publish(0, "foreign")
        own.publish(0, "own")
        self.assertEqual(json.loads(watch.stdout.readline())["symbol"], "own")
        self.assertEqual([row["pid"] for row in self.items("ps", **user)], [own.pid])
        self.assertEqual(len(self.items("ps")), 3)
        self.assertEqual(self.items("list", "-p", own.pid, **user)[0]["symbol"], "own")
        for command in (
            ["list", "-p", foreign.pid],
            ["resolve", "-p", foreign.pid, hex(address)],
            ["watch", "-p", foreign.pid],
            ["probe", "-p", foreign.pid, "foreign"],
            ["list", "-p", self.daemon.pid],
            ["list"],
            ["resolve", "10"],
            ["probe", "fence"],
            ["call", "fence"],
            ["generate", "copy", 8],
        ):
            self.assert_fails(command, "permission denied", **user)
        own.do("dumpable", 0)
        self.assert_fails(["list", "-p", own.pid], "permission denied", **user)
        own.do("dumpable", 1)
        self.assertEqual(len(self.items("list", "-p", own.pid, **user)), 1)
        own.do("dumpable", 0)
        own.publish(1, "hidden")
        own.exit()
        self.assert_fails(["list", "-p", own.pid], "permission denied", **user)

    def test_a_reply_is_made_no_faster_than_it_is_read(self):
        self.start_daemon()
        producer = self.producer_of(NOBODY)
        address = producer.publish(0, "\x01" * 16000)
        self.process_row(producer.pid)
        before = resident_kibibytes(self.daemon.pid)
        stalled = Connection(self)
        stalled.send(command="resolve", pid=producer.pid, addresses=[hex(address)] * 256)
        self.assertEqual(stalled.read()["item"]["symbol"], "\\x01" * 16000)
        self.assertLess(resident_kibibytes(self.daemon.pid) - before, 8000)

    def test_a_journals_name_leads_to_no_file_of_another(self):
        producer = self.producer_of(NOBODY)
        producer.publish(0, "code")
        [journal] = self.folder_for(NOBODY).glob("*.journal")
        private = self.dir / "private"
        private.write_bytes(journal.read_bytes())
        for replace in (lambda: journal.symlink_to(private), lambda: os.mkfifo(journal)):
            journal.unlink()
            replace()
            self.start_daemon()
            self.assert_table(producer.pid, [])
            self.stop(self.daemon)

    def test_one_producer_cannot_take_all_the_memory(self):
        self.start_daemon("--user-memory", "1M")
        greedy = self.producer_of(NOBODY)
        greedy.do("fill", 0, 15000)
        self.assertFalse(self.process_row(greedy.pid)["complete"])
        self.assertLess(self.status()["memory"], 600000)
        for uid, count in ((NOBODY, 1000), (OTHER, 3000)):
            modest = self.producer_of(uid)
            modest.do("fill", 0, count)
            self.assert_table(modest.pid, modest.table())

    def test_ended_processes_make_way_for_running_ones(self):
        self.start_daemon("--user-memory", "1M")
        for _ in range(8):
            producer = Producer(self)
            producer.do("fill", 0, 2000)
            self.assert_table(producer.pid, producer.table())
            producer.exit()
        self.assertLess(len(self.items("ps")), 6)


class Clients(DaemonScenario):
    def test_stalled_and_garbage_sending_clients_hold_up_no_good_one(self):
        self.start_daemon()
        good = Connection(self)
        loads = (b'{"command": "li', b'{"command": "list"}\n' * 3000, b"\xfe?\n" * 30000, b"x" * 90000)
        for number in range(200):
            bad = Connection(self)
            bad.socket.setblocking(False)
            with contextlib.suppress(BlockingIOError):
                bad.socket.send(loads[number % len(loads)])
        for _ in range(20):
            items, _ = good.ask(command="call", symbol="fence", count=3)
            self.assertEqual(items[0]["count"], 3)
        self.assertEqual(self.status()["clients"], 202)

    def test_past_the_limit_the_idlest_client_makes_way(self):
        self.start_daemon()
        idle = [Connection(self) for _ in range(256)]
        self.assertEqual(self.status()["clients"], 256)
        self.assertEqual(idle[0].read()["error"]["code"], "busy")

    def test_past_the_common_limit_the_user_with_most_clients_makes_way(self):
        self.need_root("clients of three users")
        self.start_daemon()

        def connect(uid, count):
            os.seteuid(uid)
            try:
                return [Connection(self) for _ in range(count)]
            finally:
                os.seteuid(0)

        fewer, most = connect(OTHER, 255), connect(NOBODY, 256)
        most[-1].ask(command="status")  # so the daemon has accepted them all
        self.assertEqual(most[0].ask(command="status")[1]["done"]["clients"], 511)
        connect(0, 1)
        self.assertEqual(self.status()["clients"], 512)
        self.assertEqual(most[1].read()["error"]["code"], "busy")
        for kept in (fewer[0], most[0]):
            self.assertIn("done", kept.ask(command="status")[1])
