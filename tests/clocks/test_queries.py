"""resolve, trace, clean and the daemon, when they or the producer are in a time namespace."""

import itertools
import json
import signal
import time

from namespaces import AHEAD, BEHIND, FRACTION, SECOND, need_time_namespaces, shifted
from support.daemon import ENTER_CONTAINER, DaemonScenario, Producer, children_of
from support.scenario import PATIENCE_SECONDS, json_lines, perf_map_of


class Queries(DaemonScenario):
    def setUp(self):
        super().setUp()
        need_time_namespaces(self)

    def start_in(self, offset, *arguments):
        return self.start(*shifted(offset), self.build / "bin/stubscope", *arguments)

    def run_in(self, offset, *arguments, **options):
        command = (*shifted(offset), self.build / "bin/stubscope", *arguments)
        return self.run_command(*command, **options)

    def with_history(self, offset, sinks="journal,ring"):
        """A producer, its address, and the name that this had at each of some times."""
        producer = Producer(self, wrapper=shifted(offset), env={"STUBSCOPE_SINKS": sinks})
        history = {time.monotonic_ns(): None}
        for name in ("first", "second"):
            address = producer.publish(0, name)
            history[time.monotonic_ns()] = name
        return producer, address, history

    def assert_history(self, producer, address, history):
        for offset, (moment, name) in itertools.product((0, BEHIND, FRACTION), history.items()):
            at = f"{(moment + offset) / SECOND:.9f}"
            arguments = ("resolve", "--json", "-p", producer.pid, "--at", at, hex(address))
            self.assertEqual(json.loads(self.run_in(offset, *arguments).stdout)["symbol"], name)

    def test_resolve_at_a_time_of_the_callers_clock(self):
        for offset in (BEHIND, FRACTION):
            self.assert_history(*self.with_history(offset, "jitdump"))
            producer, *history = self.with_history(offset)
            self.assert_history(producer, *history)
            producer.exit()
            self.assert_history(producer, *history)

    def test_the_daemon(self):
        self.need_ring()
        for daemons, producers in ((0, BEHIND), (BEHIND, FRACTION), (FRACTION, 0)):
            with self.subTest(daemons=daemons, producers=producers):
                cases = [self.with_history(producers)]
                self.start_daemon(wrapper=shifted(daemons))
                cases += [self.with_history(producers, sinks) for sinks in ("ring", "journal,ring")]
                for producer, address, history in cases:
                    history[time.monotonic_ns()] = "second"
                    producer.publish(0, "third")
                    history[time.monotonic_ns()] = "third"
                    self.assert_history(producer, address, history)
                    rows = [row for row in self.items("ps") if row["pid"] == producer.pid]
                    self.assertEqual([(r["state"], r["complete"]) for r in rows], [("running", True)])
                    producer.exit()
                self.stop(self.daemon)

    def test_flame_by_the_daemons_copies_of_a_container_that_has_gone(self):
        self.need_ring()
        self.need_tools("perf", "unshare", "setpriv")
        self.start_daemon(wrapper=shifted(AHEAD))
        perf = ("perf", "record", "-qNB", "--no-bpf-event", "-e", "cpu-clock:u", "-k", "mono")
        container = (*shifted(FRACTION), "unshare", "--mount", "sh", "-c", ENTER_CONTAINER)
        env = {"STUBSCOPE_CODE_CACHE": "anonymous"}
        producer = Producer(self, wrapper=(*perf, "-o", "perf.data", "--", *container), env=env)
        [pid] = children_of(producer.pid)
        self.other_pids.append(pid)
        producer.do("spin", 100)
        self.assert_table(pid, producer.table())
        producer.exit()
        self.assertEqual(self.process_row(pid)["state"], "ended")
        self.assertIn("updateBytesCRC32", self.stubscope("flame", "perf.data", "-o", "-").stdout)

    def test_watch_shows_times_on_the_callers_clock(self):
        self.need_ring()
        self.start_daemon(wrapper=shifted(BEHIND))
        producer = Producer(self, wrapper=shifted(FRACTION))
        watch = self.start_in(AHEAD, "watch", "--json", "-p", producer.pid)
        self.assertIn("watching", watch.stderr.readline())
        before = time.monotonic_ns()
        producer.publish(0, "first")
        moments = [before, json.loads(watch.stdout.readline())["time"] - AHEAD, time.monotonic_ns()]
        self.assertEqual(moments, sorted(moments))

    def test_a_perf_map_belongs_to_a_process_older_than_the_callers_clock(self):
        producer = Producer(self, env={"STUBSCOPE_SINKS": "perfmap"})
        producer.publish(0, "first")
        time.sleep(0.05)
        wrapper = shifted(AHEAD, boottime=-time.clock_gettime_ns(time.CLOCK_BOOTTIME))
        command = (*wrapper, self.build / "bin/stubscope", "list", "-p", producer.pid)
        self.assertIn("first", self.run_command(*command).stdout)
        self.run_command("touch", "-d", "1 minute ago", perf_map_of(producer.pid))
        self.assertIn("older than the process", self.run_command(*command, status=1).stderr)

    def test_trace_counts_code_that_comes_later(self):
        self.need_root("a uprobe")
        for ours, theirs in ((0, AHEAD), (AHEAD, BEHIND)):
            producer = Producer(self, wrapper=shifted(theirs))
            producer.do("install", "leaf_old")
            trace = self.start_in(ours, "trace", "--json", "-p", producer.pid, "leaf*")
            self.assertIn("tracing", trace.stderr.readline())
            producer.do("call", 7)
            before = time.monotonic_ns()
            producer.do("install", "leaf_new")
            time.sleep(0.3)
            trace.send_signal(signal.SIGINT)
            output = trace.communicate(timeout=PATIENCE_SECONDS)[0]
            rows = {row["symbol"]: row for row in json_lines(output)}
            self.assertEqual((rows["leaf_old"]["count"], rows["leaf_old"]["uncounted_ns"]), (7, 0))
            self.assertIn(rows["leaf_new"]["uncounted_ns"], range(1, time.monotonic_ns() - before))

    def test_clean_keeps_the_closed_journal_of_a_running_process(self):
        clean = ("clean", "--root", self.scratch, "--dir", self.dir, "--older-than", 0)
        for ours, theirs in ((0, FRACTION), (BEHIND, 0)):
            producer = Producer(self, wrapper=shifted(theirs), env={"STUBSCOPE_SINKS": "journal"})
            producer.do("reopen")
            self.run_in(ours, *clean)
            self.assertEqual(len(list(self.dir.glob("*.journal"))), 2)
            producer.exit()
            self.run_in(ours, *clean)
            self.assertEqual(list(self.dir.glob("*.journal")), [])
