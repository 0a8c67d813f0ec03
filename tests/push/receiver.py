"""A stand-in for Pyroscope on loopback, which holds requests to its documented API and default limits."""

import base64
import gzip
import json
import re
import ssl
import threading
import time
import uuid
from collections import Counter, defaultdict, namedtuple
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PATH = "/push.v1.PusherService/Push"
BURST_BYTES = 2 << 20
MAX_SAMPLES = 16000
MAX_LABELS = 30
MAX_AGE_SECONDS = 3600

Reply = namedtuple("Reply", "status body headers", defaults=["", {}])
Request = namedtuple("Request", "path headers arrival")
HANG_UP = Reply(0)


def refusal(status, code, message, headers={}):
    return Reply(status, json.dumps({"code": code, "message": message}), headers)


def varints(data):
    """Yields each with the offset after it."""
    value = shift = 0
    for offset, byte in enumerate(data, 1):
        value |= (byte & 127) << shift
        shift += 7
        if byte < 128:
            yield value, offset
            value = shift = 0


def fields(data):
    found, data = defaultdict(list), memoryview(data)
    while data:
        numbers = varints(data)
        (key, _), (value, end) = next(numbers), next(numbers)
        size = value if key & 7 == 2 else 0
        found[key >> 3].append(data[end : end + size] if key & 7 == 2 else value)
        data = data[end + size :]
    return found


class Profile:
    """`samples` has the count for each (labels, stack), and `nanoseconds` is their sum."""

    def __init__(self, request):
        (series,) = json.loads(request)["series"]
        (sample,) = series["samples"]
        uuid.UUID(sample["ID"])
        self.labels = {label["name"]: label["value"] for label in series["labels"]}
        assert len(self.labels) == len(series["labels"]), "duplicate label name"
        self.pprof = base64.b64decode(sample["rawProfile"], validate=True)
        unpacked = gzip.decompress(self.pprof)
        self.size, top = len(unpacked), fields(unpacked)
        strings = [str(text, "utf-8") for text in top[6]]
        assert strings[0] == "", "string 0 is not empty"

        def pair(message):
            return tuple(strings[fields(message)[id][0]] for id in (1, 2))

        (self.time,), (self.duration,) = top[9], top[10]
        self.type = ":".join((self.labels["__name__"], *pair(top[1][-1]), *pair(top[11][0])))
        names = {f[1][0]: strings[f[2][0]] for f in map(fields, top[5])}
        frames = {at[1][0]: [names[fields(line)[1][0]] for line in at[4]] for at in map(fields, top[4])}
        self.rows, self.samples, self.nanoseconds = len(top[2]), Counter(), 0
        for row in map(fields, top[2]):
            count, nanoseconds = (value for value, _ in varints(row[2][0]))
            labels = {**dict(map(pair, row[3])), **self.labels}
            assert len(labels) <= MAX_LABELS and labels["service_name"], "bad labels"
            assert all(re.fullmatch(r"[a-zA-Z_]\w*", name) for name in labels), "bad label name"
            stack = [name for id, _ in varints(row[1][0]) for name in frames[id]]
            self.samples[frozenset(labels.items()), ";".join(reversed(stack))] += count
            self.nanoseconds += nanoseconds


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    wbufsize = -1

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        reply = self.server.answer(Request(self.path, self.headers, time.monotonic()), body)
        if reply is HANG_UP:
            self.close_connection = True
            return
        self.send_response(reply.status)
        for name, value in {"Content-Length": len(reply.body.encode()), **reply.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply.body.encode())

    def log_message(self, *_):
        pass


class Receiver(ThreadingHTTPServer):
    """Its port is closed until `listen`. Requests get the replies of `script` first, where None is
    the server's own; then `outage`, if that is set. None is answered while `gate` is clear."""

    request_queue_size = 64

    def __init__(self, certificate=None):
        super().__init__(("127.0.0.1", 0), Handler, bind_and_activate=False)
        self.socket.bind(self.server_address)
        self.port = self.socket.getsockname()[1]
        self.url = f"{'https' if certificate else 'http'}://127.0.0.1:{self.port}"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*certificate)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        self.requests, self.profiles, self.script, self.outage = [], [], [], None
        self.lock, self.gate = threading.Lock(), threading.Event()
        self.gate.set()
        self.thread = threading.Thread(target=self.serve_forever, args=[0.01])

    def listen(self):
        self.server_activate()
        self.thread.start()

    def close(self):
        self.gate.set()
        if self.thread.is_alive():
            self.shutdown()
        self.server_close()

    def answer(self, request, body):
        with self.lock:
            reply = self.script.pop(0) if self.script else self.outage
            self.requests.append(request)
        self.gate.wait()
        if reply:
            return reply
        if not request.path.endswith(PATH):
            return Reply(404, "404 page not found")
        if request.headers["Content-Type"] != "application/json":
            return Reply(415)
        profile = Profile(body)
        if profile.size > BURST_BYTES:
            return refusal(429, "resource_exhausted", "over the rate limit")
        if profile.rows > MAX_SAMPLES:
            return refusal(400, "invalid_argument", "too many samples")
        if not -600 < time.time() - profile.time / 1e9 < MAX_AGE_SECONDS:
            return refusal(400, "invalid_argument", "outside of ingestion window")
        self.profiles.append(profile)
        return Reply(200, "{}")

    def samples(self):
        """As a query sums them: of one series and one millisecond, the first profile alone."""
        total, owners = Counter(), {}
        for profile in self.profiles:
            for (labels, stack), count in profile.samples.items():
                if owners.setdefault((labels, profile.time // 10**6), profile) is profile:
                    total[labels, stack] += count
        return total

    def stacks(self):
        return [stack for profile in self.profiles for _, stack in profile.samples]
