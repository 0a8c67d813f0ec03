"""A daemon on a private copy of the product, which therefore tracks only the scenario's processes."""

import json
import os
import shutil
import signal
import socket
from contextlib import contextmanager
from pathlib import Path

from support.scenario import (
    NOBODY,
    PATIENCE_SECONDS,
    TEST_BIN,
    Scenario,
    as_user,
    json_lines,
    perf_map_of,
)

# For `unshare --mount sh -c`: runs its argument as nobody, with a /tmp of its own.
ENTER_CONTAINER = f"""
    mount -t tmpfs tmpfs /tmp && mkdir -m 700 /tmp/code && chown {NOBODY} /tmp/code &&
    STUBSCOPE_DIR=/tmp/code exec setpriv --reuid {NOBODY} --regid {NOBODY} --clear-groups "$0" """


def children_of(pid):
    return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def proc_status(pid):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return {key: value.strip() for key, value in (line.split(":", 1) for line in lines)}


def symfs_of(pid):
    return Path(f"/tmp/perf-{pid}.symfs")


def table_of(items):
    return [(item["symbol"], int(item["address"], 16), item["size"]) for item in items]


def map_entries(path):
    rows = (line.split(" ", 2) for line in path.read_text().splitlines())
    return [(name, int(address, 16), int(size, 16)) for address, size, name in rows]


class Connection:
    """Speaks the protocol by hand."""

    def __init__(self, test):
        self.socket = socket.socket(socket.AF_UNIX)
        test.addCleanup(self.socket.close)
        self.socket.connect(test.env["STUBSCOPE_SOCKET"])
        self.socket.settimeout(PATIENCE_SECONDS)
        self.lines = self.socket.makefile("rb")
        test.addCleanup(self.lines.close)

    def send(self, **request):
        self.socket.sendall(json.dumps(request).encode() + b"\n")

    def read(self):
        return json.loads(self.lines.readline())

    def reply(self):
        """The items, and the line that ends them."""
        items = []
        while "item" in (message := self.read()):
            items.append(message["item"])
        return items, message

    def ask(self, **request):
        self.send(**request)
        return self.reply()


class Producer:
    """tests/daemon/programs/producer.c, which has its commands at the top."""

    def __init__(self, test, wrapper=(), program=None, **options):
        self.test = test
        self.process = test.start(*wrapper, program or test.producer_program, **options)
        # Ends it even behind a wrapper that passes on no signal.
        test.addCleanup(self.process.stdin.close)
        self.pid = self.process.pid
        self.read()

    def read(self):
        lines = []
        while (line := self.process.stdout.readline()) != "ok\n":
            if not line:
                self.test.fail(f"the producer ended: {self.process.stderr.read()}")
            lines.append(line[:-1])
        return lines

    def send(self, *words):
        print(*words, file=self.process.stdin, flush=True)

    def do(self, *words):
        self.send(*words)
        return self.read()

    def publish(self, slot, name):
        return int(self.do("publish", slot, name)[0], 16)

    def table(self):
        rows = (line.split(" ", 2) for line in self.do("table"))
        return [(name, int(address, 16), int(size)) for address, size, name in rows]

    def exit(self):
        self.send("exit")
        self.test.assertEqual(self.process.wait(PATIENCE_SECONDS), 0)


class DaemonScenario(Scenario):
    def setUp(self):
        super().setUp()
        self.build = self.private_build()
        self.producer_program = Path(shutil.copy(TEST_BIN / "daemon-producer", self.build / "bin"))
        self.log = self.scratch / "daemon.log"
        self.other_pids = []
        self.addCleanup(self.remove_host_files)

    def remove_host_files(self):
        """Of `other_pids`, once the daemon has gone."""
        for pid in self.other_pids:
            perf_map_of(pid).unlink(missing_ok=True)
            shutil.rmtree(symfs_of(pid), ignore_errors=True)

    def need_ring(self):
        self.need_root("the eBPF ring")
        if not Path("/sys/kernel/btf/vmlinux").exists():
            self.skipTest("the eBPF ring needs a kernel with BTF")

    def launch_daemon(self, *arguments, wrapper=(), **options):
        with self.log.open("w") as log:
            self.daemon = self.start(
                *wrapper, self.build / "bin/stubscoped", *arguments, stderr=log, **options
            )
        return self.daemon

    def start_daemon(self, *arguments, **options):
        self.launch_daemon(*arguments, **options)
        self.wait_until(
            lambda: "serving" in self.log.read_text() or self.daemon.poll() is not None,
            "the daemon serves",
        )
        self.assertIsNone(self.daemon.poll(), self.log.read_text())
        return self.daemon

    @contextmanager
    def daemon_stopped(self):
        self.daemon.send_signal(signal.SIGSTOP)
        self.wait_until(lambda: proc_status(self.daemon.pid)["State"][0] == "T", "it stops")
        try:
            yield
        finally:
            self.daemon.send_signal(signal.SIGCONT)

    def folder_for(self, uid):
        folder = self.scratch / f"user-{uid}"
        folder.mkdir(mode=0o700, exist_ok=True)
        os.chown(folder, uid, uid)
        return folder

    def producer_of(self, uid):
        return Producer(self, env={"STUBSCOPE_DIR": self.folder_for(uid)}, **as_user(uid))

    def stubscope(self, *arguments, **options):
        return self.run_command(self.build / "bin/stubscope", *arguments, **options)

    def items(self, *arguments, **options):
        return json_lines(self.stubscope(*arguments, "--json", **options).stdout)

    def status(self):
        return Connection(self).ask(command="status")[1]["done"]

    def daemon_table(self, pid):
        """From the daemon itself: the command would fall back on the process's files."""
        items, end = Connection(self).ask(command="list", pid=pid)
        self.assertIn("done", end)
        return table_of(items)

    def assert_table(self, pid, expected):
        """unittest's own comparison takes minutes to explain two long lists."""
        table = self.daemon_table(pid)
        differing = sorted(set(table) ^ set(expected))[:5]
        self.assertTrue(table == expected, f"{len(table)} for {len(expected)} symbols: {differing}")

    def process_row(self, pid):
        return [row for row in self.items("ps") if row["pid"] == pid][-1]

    def assert_fails(self, arguments, message, status=1, **options):
        result = self.stubscope(*arguments, status=status, **options)
        self.assertEqual(result.stdout, "")
        self.assertEqual(result.stderr.count("\n"), 1, result.stderr)
        self.assertIn(message, result.stderr)

    def start_watch(self, *arguments, **options):
        watch = self.start(self.build / "bin/stubscope", "watch", *arguments, **options)
        self.assertIn("watching", watch.stderr.readline())
        return watch
