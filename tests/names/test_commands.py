"""Every command gives code the same name, and takes the names that `list` prints."""

import shutil
import sys
from pathlib import Path

from support.daemon import DaemonScenario, Producer
from support.scenario import BUILD, SOURCE, TEST_BIN, json_lines, perf_map_of

sys.path.append(str(SOURCE / "tests/trace"))
from tracing import Trace, TraceScenario

PROGRAM = TEST_BIN / "names-two-libraries"
# As the program takes them, and as every command spells them.
ODD = {r"bad\377\001name": r"bad\xff\x01name", r"\040a\\x41[?]*\040": r" a\x41[?]* "}


class Names(TraceScenario):
    def setUp(self):
        super().setUp()
        self.need_sampling()

    def listed(self, pid):
        items = json_lines(self.stubscope("list", "-p", pid, "--json").stdout)
        return {item["address"]: item["symbol"] for item in items}

    def resolved(self, pid, addresses):
        items = json_lines(self.stubscope("resolve", "-p", pid, "--json", *addresses).stdout)
        return {item["address"]: item["symbol"] for item in items}

    def library(self, name):
        return shutil.copy(BUILD / "lib/libperfmap.so", self.scratch / name)


class Libraries(Names):
    def two_copies(self):
        return [
            *(f"open {self.library(name)}" for name in ("a.so", "b.so")),
            *("publish 0 0 old_0", "publish 1 1 old_1", "publish 1 0 new_0", "publish 0 1 new_1"),
            r"publish 0 2 bad\377\001name",
        ]

    def test_the_later_of_two_copies_names_an_address(self):
        names = ["new_0", "new_1", r"bad\xff\x01name"]
        script = [*self.two_copies(), *(f"call {slot} 150000" for slot in range(3))]
        self.stubscope("record", "-o", "out.folded", "--", PROGRAM, input="\n".join(script) + "\n")
        stacks = (self.scratch / "out.folded").read_text().splitlines()
        leaves = {line.rsplit(" ", 1)[0].split(";")[-1] for line in stacks}
        self.assertEqual(leaves & {*names, "old_0", "old_1"}, set(names))

        target = self.target(program=PROGRAM)
        addresses = [line for command in self.two_copies() for line in target.do(command)][2:]
        expected = dict(zip(addresses, names))
        self.assertEqual(self.listed(target.pid), expected)
        self.assertEqual(self.resolved(target.pid, addresses), expected)
        for name in names:
            probed = self.stubscope("probe", "-p", target.pid, name)
            self.assertIn(f"{name} is in anonymous memory", probed.stderr)
        self.assertIn("no symbol", self.stubscope("probe", "-p", target.pid, "old_?", status=1).stderr)
        trace = Trace(self, target.pid, "*")
        for slot in range(3):
            target.do("call", slot, slot + 1)
        self.assertEqual(trace.finish(), dict(zip(names, (1, 2, 3))))

        target.process.communicate("")
        self.assertEqual(self.listed(target.pid), expected)
        self.assertEqual(self.resolved(target.pid, addresses), expected)

    def test_a_name_is_spelled_alike_from_each_kind_of_file(self):
        opening = f"open {self.library('a.so')}"
        for sink in ("journal", "jitdump", "perfmap"):
            with self.subTest(sink=sink):
                target = self.target(opening, program=PROGRAM, env={"STUBSCOPE_SINKS": sink})
                expected = {
                    target.do("publish 0", slot, name)[0]: ODD[name] for slot, name in enumerate(ODD)
                }
                self.assertEqual(self.listed(target.pid), expected)
                self.assertEqual(self.resolved(target.pid, expected), expected)
                text = self.stubscope("list", "-p", target.pid).stdout
                self.assertEqual([line[29:] for line in text.splitlines()], list(ODD.values()))
                target.do("publish 0 6 Group::grouped")
                trace = Trace(self, target.pid, *ODD.values(), "grouped")
                self.assertEqual(set(trace.finish()), {*ODD.values(), "Group::grouped"})

    def test_trace_follows_a_copy_that_is_loaded_later(self):
        target = self.target(f"open {self.library('a.so')}", "publish 0 0 first", program=PROGRAM)
        trace = Trace(self, target.pid, "*")
        target.do("call 0 3")
        target.do("open", self.library("b.so"))
        target.do("publish 1 0 second")
        journals = lambda: {name for name in trace.descriptors() if name.endswith(".journal")}
        self.wait_until(lambda: len(journals()) == 2, "trace has found the second journal")
        trace.catch_up()
        target.do("call 0 40")
        trace.finish()
        first, second = trace.rows["first"], trace.rows["second"]
        self.assertEqual((first["count"] + first["uncertain"], second["count"]), (3, 40))

    def test_calls_of_a_later_copys_code_do_not_count_for_the_old_name(self):
        target = self.target(f"open {self.library('a.so')}", "publish 0 0 first", program=PROGRAM)
        library = self.library("b.so")
        trace = Trace(self, target.pid, "*")
        for command in (f"open {library}", "publish 1 0 second", "call 0 40"):
            target.do(command)
        trace.catch_up()
        self.assertEqual(trace.finish()["first"], 0)

    def test_a_forked_child_has_its_parents_names_and_its_own_counts(self):
        target = self.target(f"open {self.library('a.so')}", "publish 0 0 shared", program=PROGRAM)
        parent = Trace(self, target.pid, "*")
        [child] = target.do("fork")
        self.addCleanup(self.remove_perf_map, child)
        trace = Trace(self, child, "*")
        target.do("call 0 5")
        self.assertEqual(trace.finish(), {"shared": 5})
        target.do("publish 0 1 own")
        trace = Trace(self, child, "*")
        target.do("call 0 2")
        target.do("call 1 3")
        self.assertEqual(trace.finish(), {"shared": 2, "own": 3})
        self.assertEqual(parent.finish(), {"shared": 0})

    def test_trace_follows_a_child_that_begins_to_publish(self):
        target = self.target(f"open {self.library('a.so')}", "publish 0 0 shared", program=PROGRAM)
        [child] = target.do("fork")
        self.addCleanup(self.remove_perf_map, child)
        trace = Trace(self, child, "*")
        target.do("call 0 5")
        target.do("publish 0 1 own")
        own_journal = lambda: any(f"/stubscope-{child}-" in name for name in trace.descriptors())
        self.wait_until(own_journal, "trace has found the child's journal")
        trace.catch_up()
        target.do("call 0 2")
        target.do("call 1 3")
        self.assertEqual(trace.finish(), {"shared": 7, "own": 3})

    def test_trace_follows_a_perf_map_that_is_replaced(self):
        target = self.target(program=PROGRAM, env={"STUBSCOPE_SINKS": "perfmap"})
        target.do("open", self.library("a.so"))
        [address] = target.do("publish 0 0 before")
        trace = Trace(self, target.pid, "*")
        target.do("call 0 3")
        trace.catch_up()
        perf_map = perf_map_of(target.pid)
        successor = perf_map.with_suffix(".new")
        successor.write_text(f"{address} a after\n")
        successor.replace(perf_map)
        trace.catch_up()
        target.do("call 0 40")
        self.assertEqual(trace.finish(), {"before": 3, "after": 40})

    def test_trace_follows_an_exec_into_a_program_that_writes_its_map_late(self):
        script = """
            export map=/tmp/perf-$$.map; rm -f $map
            echo "1000 10 before" >$map; echo ok; read go; rm $map
            exec sh -c 'echo ok; read go; echo "2000 10 after" >$map; echo ok; read go'"""
        target = Producer(self, wrapper=("sh", "-c"), program=script)
        trace = Trace(self, target.pid, "*")
        has_map = lambda: any(f"/perf-{target.pid}.map" in name for name in trace.descriptors())
        target.do("exec")
        self.wait_until(lambda: not has_map(), "trace has seen the exec")
        target.do("publish")
        self.wait_until(lambda: has_map() or trace.process.poll(), "trace has found the new map")
        self.assertEqual(trace.finish(), {"before": 0, "after": 0})

    def test_trace_takes_every_match_and_probe_the_best(self):
        names = ("foo", "A::foo", "JS:*work a.js:1:2", "JS:^work a.js:1:2")
        target = self.target(f"open {self.library('a.so')}", program=PROGRAM)
        for slot, name in enumerate(names):
            target.do("publish 0", slot, name)
        for pattern, matches in (("foo", names[:2]), ("work", names[2:]), (names[2], names[2:])):
            self.assertEqual(set(Trace(self, target.pid, pattern).finish()), set(matches))
        for name in names:
            probed = self.stubscope("probe", "-p", target.pid, name)
            self.assertIn(f": {name} is in anonymous memory", probed.stderr)


class Runtimes(Names):
    def test_node_with_a_jitdump_and_a_perf_map(self):
        self.need_tools("node")
        flags = ("--perf-prof", "--perf-basic-prof", "--interpreted-frames-native-stack")
        node = Producer(
            self,
            wrapper=("node", "--allow-natives-syntax", "--no-sparkplug", *flags),
            program=SOURCE / "tests/trace/programs/calls.js",
        )
        node.do("optimize")
        lines = [line.split(" ", 2) for line in perf_map_of(node.pid).read_text().splitlines()]
        newest = {hex(int(line[0], 16)): line[2] for line in lines[-20:] if line[-1].startswith("JS:")}
        [optimized] = [line[2] for line in lines if "work " in line[-1] and "JS:*" in line[-1]]
        self.assertIn(optimized, newest.values())
        self.assertEqual(self.resolved(node.pid, newest), newest)
        self.assertLessEqual(newest.items(), self.listed(node.pid).items())

        trace = Trace(self, node.pid, optimized)
        node.do("call 30")
        self.assertEqual(trace.finish(figure="hits")[optimized], 30)

    def test_erlang(self):
        self.need_tools("erl")
        loop = """
            Serve = fun Serve() ->
                io:format("ok~n"),
                case io:get_line("") of
                    eof -> halt();
                    _ -> [calendar:is_leap_year(Year) || Year <- lists:seq(1, 25)], Serve()
                end
            end,
            calendar:is_leap_year(0), Serve()."""
        flavor = "io:put_chars(atom_to_list(erlang:system_info(emu_flavor))), halt()."
        if self.run_command("erl", "-noshell", "-eval", flavor).stdout != "jit":
            self.skipTest("this Erlang has no JIT")
        erlang = Producer(self, wrapper=("erl", "+JPperf", "true", "-noshell", "-eval"), program=loop)
        self.addCleanup(Path(f"/tmp/jit-{erlang.pid}.dump").unlink)
        for name in ("calendar:is_leap_year/1", "$calendar:is_leap_year/1", "is_leap_year"):
            trace = Trace(self, erlang.pid, name)
            erlang.do("go")
            self.assertEqual(list(trace.finish().values()), [25])
        missed = self.stubscope("trace", "-p", erlang.pid, "-d", 0.01, "is_leep_year", status=1)
        self.assertIn("did you mean 'calendar:is_leap_year/1'?", missed.stderr)


class Stubs(DaemonScenario):
    def test_call_disasm_and_probe_match_alike(self):
        self.start_daemon()
        crc = "StubRoutines::updateBytesCRC32"
        for command in ("call", "disasm", "probe"):
            with self.subTest(command=command):
                for text in (crc, "updateBytesCRC32", "*CRC32"):
                    self.assertEqual(self.items(command, text)[0]["symbol"], crc)
                self.assert_fails([command, "updateBytesCRC*"], f"'{crc}' or '{crc}C'")
                self.assert_fails([command, "updatebytescrc32"], f"did you mean '{crc}'?")
                self.assert_fails([command, "\udcff"], r"there is no stub '\xff'")
