"""Made-up windows, and the pusher that sends them to a receiver."""

import gzip
import struct
import time
from collections import namedtuple

from push.receiver import Receiver
from support.scenario import PATIENCE_SECONDS, TEST_BIN, Scenario

PERIOD = 52631578
Status = namedtuple("Status", "backlog sent dropped problem")


def varint(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def message(*pairs):
    return b"".join(
        varint(id << 3) + varint(value) if isinstance(value, int) else varint(id << 3 | 2) + varint(len(value)) + value
        for id, value in pairs
    )


def window_pprof(start, samples, wall):
    """A sample is a thread and its frames, joined by ";", a count, and labels."""
    strings, functions = {"": 0}, {}

    def text(string):
        return strings.setdefault(string, len(strings))

    kind = message((1, text("wall" if wall else "cpu")), (2, text("nanoseconds")))
    top = [(1, message((1, text("samples")), (2, text("count")))), (1, kind), (11, kind), (12, PERIOD)]
    recording = message((3, int(wall)), (4, PERIOD), (8, int(wall)), (11, 60 * 10**9), (12, text("web-1")))
    top += [(9, start * 10**9), (10, 60 * 10**9), (100, recording)]
    weight = int.from_bytes(struct.pack(">d", PERIOD if wall else 1), "little")
    for stack, count, labels in samples:
        thread, *frames = stack.split(";")
        ids = b"".join(varint(functions.setdefault(name, len(functions) + 1)) for name in reversed(frames))
        tags = [(3, message((1, text(k)), (2, text(v)))) for k, v in {"thread": thread, **labels}.items()]
        parts = (varint(0) + varint(weight)) * count
        top.append((2, message((1, ids), (2, varint(count) + varint(count * PERIOD)), *tags, (100, parts))))
    for name, id in functions.items():
        top += [(5, message((1, id), (2, text(name)))), (4, message((1, id), (4, message((1, id)))))]
    return gzip.compress(message(*top, *((6, string.encode()) for string in strings)), 1)


class Pushing(Scenario):
    def setUp(self):
        super().setUp()
        self.env = {name: value for name, value in self.env.items() if not name.lower().endswith("_proxy")}
        self.folder = self.scratch / "windows"
        self.folder.mkdir()
        self.origin = int(time.time()) - 1800

    def receiver(self, certificate=None, listening=True):
        receiver = Receiver(certificate)
        self.addCleanup(receiver.close)
        if listening:
            receiver.listen()
        return receiver

    def window(self, minute, samples=None, wall=False):
        """By default its one stack says the minute."""
        start = self.origin + round(60 * minute)
        stamps = (time.strftime("%Y%m%dT%H%M%S.000Z", time.gmtime(at)) for at in (start, start + 60))
        path = self.folder / f"stubscope-{'-'.join(stamps)}.pb.gz"
        if samples is None:
            samples = [(f"t;m{minute}", 1, {"process": "app"})]
        draft = self.scratch / "draft"
        draft.write_bytes(window_pprof(start, samples, wall))
        return draft.rename(path)

    def start_pusher(self, url, *options):
        pusher = self.start(TEST_BIN / "push_folder", "--push", url, *options, self.folder)
        self.ask(pusher, "wake")
        return pusher

    def ask(self, pusher, what="status"):
        print(what, file=pusher.stdin, flush=True)
        *counts, problem = pusher.stdout.readline().rstrip("\n").split(" ", 3)
        return Status(*map(int, counts), problem)

    def wait_for_problem(self, pusher, text):
        self.wait_until(lambda: text in self.ask(pusher).problem, f"the pusher says {text}")

    def finish(self, pusher):
        stderr = pusher.communicate(timeout=PATIENCE_SECONDS)[1]
        self.assertEqual(pusher.returncode, 0, stderr)
        return stderr

    def failure(self, receiver, *options):
        """The messages of a pusher that has had a problem."""
        pusher = self.start_pusher(receiver.url, *options)
        self.wait_until(lambda: self.ask(pusher).problem, "a push has failed")
        return self.finish(pusher)

    def push(self, receiver, count, *options):
        """Until the receiver has so many profiles. Returns the messages."""
        pusher = self.start_pusher(receiver.url, *options)
        self.wait_until(lambda: len(receiver.profiles) >= count, "the windows have arrived")
        return self.finish(pusher)
