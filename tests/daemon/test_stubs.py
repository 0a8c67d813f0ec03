"""The daemon's own stubs, through the commands and the bare protocol."""

import json
import signal
import struct

from support.daemon import Connection, DaemonScenario, map_entries, table_of
from support.scenario import IS_ROOT, NOBODY, PATIENCE_SECONDS, as_user, perf_map_of
from support.tools import Bpftrace

XCHG = "StubRoutines::atomic_xchg"


def jitdump_loads(path):
    data = path.read_bytes()
    at = struct.unpack_from("I", data, 8)[0]
    while at < len(data):
        kind, size = struct.unpack_from("II", data, at)
        if kind == 0:
            name = data[at + 56 : data.index(0, at + 56)].decode()
            yield (name, *struct.unpack_from("QQ", data, at + 32))
        at += size


class Commands(DaemonScenario):
    def test_list_resolve_generate_and_call_agree(self):
        self.start_daemon()
        [copy] = self.items("generate", "copy", 100)
        self.assertEqual((copy["group"], copy["name"]), ("StubRoutines", "copy_100"))
        self.assertEqual(self.items("generate", "copy", 100), [copy])
        listed = self.items("list")
        self.assertEqual(listed[-1], copy)
        self.assertEqual([stub["index"] for stub in listed], list(range(1, len(listed) + 1)))
        self.assertCountEqual(table_of(listed), map_entries(perf_map_of(self.daemon.pid)))
        self.assertRegex(self.stubscope("list").stdout, rf"{copy['address']} +{copy['size']}  Stub")

        last = int(copy["address"], 16) + copy["size"] - 1
        self.assertEqual(
            self.stubscope("resolve", f"{last:x}", "0x10").stdout,
            f"{last:#x} StubRoutines::copy_100+{copy['size'] - 1:#x}\n0x10 [unknown]\n",
        )
        many = self.items("resolve", *[copy["address"]] * 700)
        self.assertEqual([item["symbol"] for item in many], [copy["symbol"]] * 700)
        self.assertEqual(self.items("call", "copy_100", "--count", 7)[0]["count"], 7)
        self.assertEqual(self.items("probe", listed[0]["name"])[0]["symbol"], listed[0]["symbol"])
        [adapter] = self.items("generate", "adapter", "(IJD)D")
        self.assertEqual(adapter["name"], "adapter_IJD_D")

    def test_a_long_call_stalls_nobody_and_ends_with_its_client(self):
        self.start_daemon()
        Connection(self).send(command="call", symbol=XCHG, count=2**62)
        self.assertEqual(self.items("call", XCHG, "--count", 100000)[0]["count"], 100000)
        self.daemon.terminate()
        self.assertEqual(self.daemon.wait(PATIENCE_SECONDS), 0)
        self.assertFalse((self.scratch / "socket").exists())

    def test_bpftrace_counts_each_call_and_sees_the_caller(self):
        self.need_ring()
        self.start_daemon()
        probe = self.stubscope("probe", XCHG).stdout.strip()
        trace = Bpftrace(self, self.daemon.pid, probe + " { @n = count(); @[ustack(2)] = count(); }")
        self.stubscope("call", XCHG, "--count", 12345)
        for size in (1, 24, 333):
            self.stubscope("generate", "copy", size)
            self.stubscope("call", f"copy_{size}", "--count", 10)
        maps = trace.finish()
        self.assertEqual(maps["@n"], 12345)
        [stack] = maps["@"]
        self.assertRegex(stack, rf"^\s*{XCHG}\+0\s+\w*exercise\w*\+\d+\s*$")

    def test_watch_agrees_with_the_perf_map_and_the_jitdump(self):
        self.need_ring()
        self.start_daemon()
        watch = self.start_watch("--json", "-p", self.daemon.pid)
        self.stubscope("generate", "copy", 77)
        event = json.loads(watch.stdout.readline())
        self.assertEqual((event["event"], event["pid"]), ("load", self.daemon.pid))
        [entry] = table_of([event])
        self.assertEqual(entry[0], "StubRoutines::copy_77")
        self.assertIn(entry, map_entries(perf_map_of(self.daemon.pid)))
        self.assertIn(entry, list(jitdump_loads(self.dir / f"jit-{self.daemon.pid}.dump")))
        watch.send_signal(signal.SIGINT)
        self.assertEqual(watch.wait(PATIENCE_SECONDS), 0)


class Faults(DaemonScenario):
    def test_absent_daemon(self):
        for command in (["list"], ["ps"], ["watch"], ["call", XCHG], ["generate", "copy", 8]):
            self.assert_fails(command, f"no daemon is listening at {self.scratch}/socket")

    def test_wrong_usage(self):
        self.assert_fails(["resolve", "xyz"], "not a hexadecimal address", status=2)
        self.assert_fails(["resolve", "--at", "1", "10"], "--at needs -p", status=2)
        self.assert_fails(["generate", "copy", "0"], "not a positive number", status=2)
        self.assert_fails(["generate", "fill", "8"], "a copy or an adapter", status=2)
        self.assert_fails(["call", XCHG, "--count=-1"], "--count takes", status=2)
        for option in ("--sinks=x", "--code-cache=x", "--workload=0", "--keep=0", "--ring-size=1"):
            result = self.run_command(self.build / "bin/stubscoped", option, status=2)
            self.assertIn(option.split("=")[0] + " takes", result.stderr)

    def test_unknown_and_uncallable_stubs(self):
        self.start_daemon("--code-cache", "anonymous")
        self.assert_fails(["call", "nope"], "there is no stub 'nope'")
        self.assert_fails(["probe", "no\x1bpe"], "there is no stub 'no\\x1bpe'")
        self.assert_fails(["call", "forward_exception"], "cannot be called")
        self.assert_fails(["probe", XCHG], "anonymous memory")
        self.assert_fails(["generate", "copy", 2**40], "bytes")
        self.stubscope("call", XCHG)

    def test_full_code_cache(self):
        self.start_daemon("--cache-limit", "64K")
        connection = Connection(self)
        for size in range(1, 5000):
            if "error" in connection.ask(command="generate", kind="copy", bytes=size)[1]:
                break
        self.assert_fails(["generate", "copy", size], "the code cache is full")
        self.stubscope("call", f"copy_{size - 1}")

    def test_missing_folder(self):
        self.start_daemon("--dir", self.scratch / "missing")
        complaints = [line for line in self.log.read_text().splitlines() if "missing" in line]
        self.assertEqual(len(complaints), 1, complaints)
        self.assertIn("No such file or directory", complaints[0])
        self.stubscope("call", XCHG)

    def test_each_bad_request_gets_one_error_and_the_connection_goes_on(self):
        self.start_daemon()
        connection = Connection(self)
        for line, code in (
            (b"nonsense", "malformed"),
            (b"\xff\x00", "malformed"),
            (b"[]", "malformed"),
            (b"[" * 20000, "malformed"),
            (b'{"command": 1}', "malformed"),
            (b'{"command": "fly"}', "malformed"),
            (b'{"command": "call", "symbol": "fence", "count": "many"}', "malformed"),
            (b'{"command": "call", "symbol": "fence", "pid": 1}', "malformed"),
            (b'{"command": "resolve", "addresses": [16]}', "malformed"),
            (b'{"command": "call", "symbol": "' + b"x" * 40000 + b'"}', "too_large"),
            (b"x" * 3000000, "too_large"),
        ):
            connection.socket.sendall(line + b"\n")
            self.assertEqual(connection.read()["error"]["code"], code, line[:60])
        self.assertEqual(connection.ask(command="status")[1]["done"]["pid"], self.daemon.pid)

    def test_two_daemons_leave_each_others_socket_alone(self):
        self.start_daemon()
        result = self.run_command(self.build / "bin/stubscoped", status=1)
        self.assertIn("another daemon is listening", result.stderr)
        self.stubscope("call", XCHG)
        first = self.daemon
        (self.scratch / "socket").unlink()
        self.start_daemon()
        self.stop(first)
        self.stubscope("call", XCHG)

    def test_unprivileged_it_says_once_that_the_ring_is_off(self):
        user = {}
        if IS_ROOT:
            folder = self.folder_for(NOBODY)
            self.env.update(STUBSCOPE_DIR=str(folder), STUBSCOPE_SOCKET=str(folder / "socket"))
            user = as_user(NOBODY)
        self.start_daemon(**user)
        self.stubscope("call", XCHG, **user)
        self.assert_fails(["watch"], "ring is off: loading it needs root", **user)
        self.assertEqual(self.log.read_text().count("ring is off"), 1)
        self.assertTrue(self.items("list", "-p", self.daemon.pid, **user))
