"""`--push`: what is sent, and what becomes of windows when the server fails."""

import base64
from collections import Counter

from push.pushing import PERIOD, Pushing
from push.receiver import HANG_UP, PATH, Reply, refusal
from support.reports import parse_folded
from support.scenario import STUBSCOPE, TEST_BIN

DOWN = refusal(503, "unavailable", "no ingester")


def series(service, **labels):
    return frozenset({"__name__": "process_cpu", "service_name": service, "host": "web-1", **labels}.items())


class Content(Pushing):
    def test_each_service_gets_its_samples_and_labels(self):
        shop = {"process": "java", "unit": "shop.service"}
        boxed = {"process": 'n"o\\dé', "unit": "docker-0123.scope", "container": "0123456789ab"}
        shell = {"process": "make", "unit": "session-4.scope"}
        self.window(0, [("exec-1;run;pay", 3, shop), ("exec-2;run;pay", 4, shop), ("t;a", 2, boxed), ("t;b", 1, shell),
                        ("t;c", 5, {"process": "kworker/0:1"}), ("t;c", 1, {"process": "kworker/u4:2"})])  # fmt: skip
        receiver = self.receiver()
        self.assertEqual(self.push(receiver, 4, "--push-label", "zone=a=b, {c}", "--push-tenant", "team-1"), "")
        zone = {"zone": "a=b, {c}"}
        expected = {
            (series("shop", **shop, **zone), "exec-*;run;pay"): 7,
            (series("0123456789ab", **boxed, **zone), "t;a"): 2,
            (series("make", **shell, **zone), "t;b"): 1,
            (series("kworker", process="kworker", **zone), "t;c"): 6,
        }
        self.assertEqual(receiver.samples(), expected)
        self.assertEqual(sum(profile.nanoseconds for profile in receiver.profiles), 16 * PERIOD)
        self.assertEqual(
            {(p.type, p.time // 10**9, p.duration) for p in receiver.profiles},
            {("process_cpu:cpu:nanoseconds:cpu:nanoseconds", self.origin, 60 * 10**9)},
        )
        self.assertEqual(
            {(r.path, r.headers["X-Scope-OrgID"], r.headers["Authorization"]) for r in receiver.requests},
            {(PATH, "team-1", None)},
        )

    def test_waiting_and_a_service_of_the_users(self):
        self.window(0, [("t;read", 2, {"process": "app", "state": "waiting"})], wall=True)
        receiver = self.receiver()
        receiver.url += "/behind/proxy/"
        self.push(receiver, 1, "--push-label", "service_name=shop", "--push-label", "host=h")
        labels = series("shop", __name__="wall", host="h", process="app", state="waiting")
        self.assertEqual(receiver.samples(), {(labels, "t;read"): 2})
        self.assertEqual(receiver.profiles[0].type, "wall:wall:nanoseconds:wall:nanoseconds")
        self.assertEqual(receiver.profiles[0].nanoseconds, 2 * PERIOD)
        self.assertEqual(receiver.requests[0].path, "/behind/proxy" + PATH)

    def test_a_window_past_the_servers_limits_arrives_whole(self):
        many = [f"t;a{i // 128};b{i % 128}" for i in range(16100)]
        long = [f"t;{'x' * 3000}_{i}" for i in range(750)]
        self.window(0, [(s, 1, {"process": "many"}) for s in many] + [(s, 1, {"process": "long"}) for s in long])
        receiver = self.receiver()
        self.assertEqual(self.push(receiver, 5), "")
        self.assertEqual(Counter({stack: n for (_, stack), n in receiver.samples().items()}), Counter(many + long))

    def test_a_slow_server_gets_a_windows_services_at_once(self):
        self.window(0, [(f"t;f{i}", 1, {"process": f"p{i}"}) for i in range(20)])
        self.window(1)
        receiver = self.receiver()
        receiver.gate.clear()
        receiver.script = [None, DOWN, Reply(413), DOWN]
        pusher = self.start_pusher(receiver.url)
        self.wait_until(lambda: len(receiver.requests) == 8, "eight requests wait")
        receiver.gate.set()
        self.wait_until(lambda: self.ask(pusher) == (0, 1, 1, ""), "one window is sent whole, and one in part")
        stacks = receiver.stacks()
        self.assertEqual((len(receiver.requests), len(stacks), len(set(stacks)), stacks[-1]), (23, 20, 20, "t;m1"))

    def test_a_recording_sends_what_its_folder_holds(self):
        self.need_sampling()
        receiver = self.receiver()
        receiver.gate.clear()
        recorder = self.start(STUBSCOPE, "record", "--every", "0.1", "-F", "499", "-o", self.folder,
                              "--push", receiver.url, "--", "sh", "-c", "ls -l /proc/self/fd/ >fds; while [ ! -e end ]; do :; done")  # fmt: skip
        self.wait_until(lambda: receiver.requests, "a request hangs")
        before = len(list(self.folder.glob("*.pb.gz")))
        self.wait_until(lambda: len(list(self.folder.glob("*.pb.gz"))) > before + 1, "sampling has gone on")
        receiver.gate.set()
        (self.scratch / "end").touch()
        self.finish(recorder)
        self.assertNotIn("socket:", (self.scratch / "fds").read_text())
        self.push(receiver, 1)  # whatever a slow machine had no time for
        sent = Counter()
        for (_, stack), count in receiver.samples().items():
            sent[tuple(stack.split(";"))] += count
        self.assertEqual(sent, parse_folded(self.stubscope("flame", self.folder, "--pools", "-o", "-").stdout))


class Failures(Pushing):
    def test_windows_wait_for_the_server_and_go_in_order(self):
        receiver = self.receiver(listening=False)
        oldest = self.window(0)
        self.window(2), self.window(1)
        pusher = self.start_pusher(receiver.url)
        self.wait_for_problem(pusher, "no answer from " + receiver.url)
        oldest.unlink()
        self.window(3), self.window(4)
        self.ask(pusher, "wake")
        self.wait_until(lambda: self.ask(pusher)[:3] == (4, 0, 1), "the backlog is counted")
        receiver.listen()
        self.wait_until(lambda: self.ask(pusher) == (0, 4, 1, ""), "the backlog is gone")
        self.assertEqual(receiver.stacks(), ["t;m1", "t;m2", "t;m3", "t;m4"])
        self.assertRegex(self.finish(pusher), r"^: cannot push for now.*\n: the server answers again.*\n$")

    def test_a_window_without_samples_says_nothing_about_the_server(self):
        receiver = self.receiver(listening=False)
        _, busy, _ = self.window(0, []), self.window(1), self.window(2, [])
        pusher = self.start_pusher(receiver.url)
        self.wait_for_problem(pusher, "no answer")
        self.assertEqual(self.ask(pusher)[:3], (2, 0, 0))
        busy.unlink()
        self.wait_until(lambda: self.ask(pusher, "wake").backlog == 0, "the idle window is done")
        self.assertEqual(self.ask(pusher)[:3], (0, 0, 1))
        self.assertIn("no answer", self.ask(pusher).problem)
        self.window(3), self.window(4, [])
        receiver.listen()
        self.ask(pusher, "wake")
        self.wait_until(lambda: self.ask(pusher) == (0, 1, 1, ""), "one window is sent")
        self.assertRegex(self.finish(pusher), r"^: cannot push for now.*\n: the server answers again.*\n$")

    def test_an_outage_that_ends_in_a_refusal_does_not_hide_the_next(self):
        self.window(0), self.window(1, [])
        receiver = self.receiver()
        receiver.script, receiver.outage = [DOWN, Reply(413)], DOWN
        pusher = self.start_pusher(receiver.url)
        self.wait_until(lambda: self.ask(pusher)[:3] == (0, 0, 1), "one window is refused")
        self.window(2)
        self.ask(pusher, "wake")
        self.wait_for_problem(pusher, "503")
        self.assertRegex(self.finish(pusher), r"\n: the server answers again.*\n: cannot push for now")

    def test_backoff_and_retry_after(self):
        self.window(0), self.window(1)
        receiver = self.receiver()
        receiver.script = [DOWN, DOWN, None, refusal(429, "resource_exhausted", "slow down", {"Retry-After": 1})]
        self.push(receiver, 2)
        times = [request.arrival for request in receiver.requests]
        for request, least in ((1, 0.125), (2, 0.25), (4, 1)):
            self.assertGreaterEqual(times[request] - times[request - 1], least)

    def test_no_other_answer_loses_a_window(self):
        self.window(0)
        receiver, elsewhere = self.receiver(), self.receiver()
        for reply, words in (
            (DOWN, "status 503 from .*: no ingester"),
            (refusal(500, "internal", "é\x1b" * 300), r"é\\x1b"),
            (refusal(401, "unauthenticated", "bad token"), "check --push-credentials"),
            (Reply(400, "<h1>HTTP sent to an HTTPS port</h1>"), "status 400"),
            (Reply(200, "<h1>Log in</h1>" * 1000), "not Pyroscope's answer"),
            (Reply(404), "not Pyroscope's answer"),
            (Reply(307, "", {"Location": elsewhere.url + PATH}), "not Pyroscope's answer"),
            (HANG_UP, "no answer"),
        ):
            receiver.outage = reply
            self.assertRegex(self.failure(receiver), words + ".*\n: 1 window is not pushed")
        receiver.outage = None
        self.push(receiver, 1)
        self.assertEqual((receiver.stacks(), elsewhere.requests), (["t;m0"], []))

    def test_what_can_never_go_holds_nothing_up(self):
        too_old, _, too_large, _ = self.window(-100), self.window(-99), self.window(0), self.window(2)
        self.window(1).write_bytes(b"damaged")
        (self.folder / "notes.pb.gz").write_bytes(too_large.read_bytes())
        receiver = self.receiver()
        receiver.script = [None, None, Reply(413)]
        pusher = self.start_pusher(receiver.url)
        self.wait_until(lambda: self.ask(pusher) == (0, 1, 4, ""), "four are dropped")
        self.assertRegex(self.finish(pusher), f"^: cannot push {too_old.name}.*outside of ingestion window\n$")
        self.assertEqual(receiver.stacks(), ["t;m2"])
        self.assertTrue(too_old.exists())

    def test_a_restart_sends_nothing_twice(self):
        self.window(5)
        self.window(6, [(f"t;{name}", 1, {"process": name}) for name in "abc"])
        receiver = self.receiver()
        receiver.script, receiver.outage = [None, None], DOWN
        pusher = self.start_pusher(receiver.url)
        self.wait_for_problem(pusher, "503")
        pusher.kill()
        pusher.wait()
        log = self.folder / ".pushed"
        self.assertEqual(log.stat().st_mode & 0o777, 0o600)
        log.write_text(log.read_text() + "stubscope-20")
        self.window(1)  # as after the clock was set back
        second = self.receiver()
        self.push(second, 3)
        self.push(second, 3)
        self.assertCountEqual(receiver.stacks() + second.stacks(), ["t;m5", "t;a", "t;m1", "t;b", "t;c"])
        self.assertEqual(second.stacks()[0], "t;m1")

    def test_the_log_does_not_grow(self):
        receiver = self.receiver()
        windows = [self.window(i / 60) for i in range(110)]
        pusher = self.start_pusher(receiver.url)
        self.wait_until(lambda: len(receiver.profiles) == 110, "the windows have arrived")
        for window in windows:
            window.unlink()
        last = self.window(5)
        self.ask(pusher, "wake")
        self.wait_until(lambda: (self.folder / ".pushed").read_text() == f"{last.name} done\n", "it has one line")


class Secrets(Pushing):
    def certificate(self, name, address):
        self.need_tools("openssl")
        files = self.scratch / f"{name}.pem", self.scratch / f"{name}.key"
        self.run_command("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
                         "-subj", f"/CN={name}", "-addext", f"subjectAltName={address}", "-out", files[0], "-keyout", files[1])  # fmt: skip
        return files

    def test_tls_is_verified(self):
        self.window(0)
        right, other = self.certificate("right", "IP:127.0.0.1"), self.certificate("other", "DNS:other.invalid")
        receiver, misnamed = self.receiver(right), self.receiver(other)
        for server, options in ((receiver, []), (receiver, ["--push-ca", other[0]]), (misnamed, ["--push-ca", other[0]])):
            self.assertRegex(self.failure(server, *options), "no answer from .*certificate")
            self.assertEqual(server.requests, [])
        self.push(receiver, 1, "--push-ca", right[0])

    def test_credentials_as_people_save_them_and_when_rotated(self):
        file, receiver = self.scratch / "secret", self.receiver()
        file.write_text("expired")
        self.window(0)
        receiver.outage = refusal(403, "permission_denied", "expired is no token")
        pusher = self.start_pusher(receiver.url, "--push-credentials", file)
        self.wait_for_problem(pusher, "403")
        basic = "Basic " + base64.b64encode("ann:p: wé".encode()).decode()
        for minute, (text, header) in enumerate((("\ufeffann:p: wé\r\n", basic), ("t0k.en= \n\n", "Bearer t0k.en="))):
            (self.scratch / "new").write_bytes(text.encode())
            (self.scratch / "new").rename(file)
            seen = len(receiver.requests)
            self.window(minute)
            self.ask(pusher, "wake")
            self.wait_until(lambda: header in (r.headers["Authorization"] for r in receiver.requests[seen:]), "it is used")
            receiver.outage = None
            self.wait_until(lambda: len(receiver.profiles) > minute, "the window has arrived")
        self.assertNotIn("expired", self.finish(pusher))

    def test_no_message_quotes_what_the_server_echoes(self):
        (self.scratch / "secret").write_text("hunter2")
        self.window(0)
        receiver = self.receiver()
        receiver.outage = refusal(500, "internal", "cannot look up Bearer hunter2")
        self.assertRegex(self.failure(receiver, "--push-credentials", "secret"), "500 [^ ]+ [^ ]+ its text quotes the credentials\n")

    def test_proxies(self):
        receiver, proxy = self.receiver(), self.receiver()
        self.env["http_proxy"] = proxy.url
        self.window(0)
        self.push(receiver, 1)
        self.assertEqual(proxy.requests, [])
        proxy.url = f"http://[::ffff:127.0.0.1]:{receiver.port}"  # not known for loopback
        self.window(1)
        self.push(proxy, 1)
        self.assertEqual((receiver.stacks(), proxy.stacks()), (["t;m0"], ["t;m1"]))
        self.env["http_proxy"] = f"htp://ann:hunter2@127.0.0.1:{proxy.port}"
        self.window(2)
        stderr = self.failure(proxy)
        self.assertIn("http_proxy", stderr)
        self.assertNotIn("hunter2", stderr)

    def test_bad_options_send_nothing_and_quote_no_secret(self):
        self.window(0)
        receiver = self.receiver()
        url, port = receiver.url, receiver.port
        for name, text in (("good", b"hunter2"), ("two", b"hunter2\nX: y"), ("wide", "hunter2".encode("utf-16")), ("empty", b"\n")):
            (self.scratch / name).write_bytes(text)
        for words, *options in (
            ("server's address", f"127.0.0.1:{port}"),
            ("server's address", f"ftp://127.0.0.1:{port}"),
            ("no query", url + "?token=hunter2"),
            ("into a file", f"http://ann:hunter2@127.0.0.1:{port}"),
            ("in the clear", f"http://[::ffff:127.0.0.1]:{port}", "--push-credentials", "good"),
            ("one line", url, "--push-credentials", "two"),
            ("one line", url, "--push-credentials", "empty"),
            ("UTF-8", url, "--push-credentials", "wide"),
            ("missing", url, "--push-credentials", "missing"),
            ("https://", url, "--push-ca", "good"),
            ("no certificate", f"https://127.0.0.1:{port}", "--push-ca", "good"),
            ("--push-tenant takes", url, "--push-tenant", "a\r\nX: y"),
            ("NAME=VALUE", url, "--push-label", "a-b=c"),
            ("NAME=VALUE", url, "--push-label", "a="),
            ("reserved", url, "--push-label", "unit=c"),
            ("reserved", url, "--push-label", "__name__=c"),
            ("twice", url, "--push-label", "a=b", "--push-label", "a=c"),
            ("more than 20", url, *(f"--push-label=a{i}=b" for i in range(21))),
        ):
            stderr = self.run_command(TEST_BIN / "push_folder", "--push", *options, self.folder, input="wake\n", status=1).stderr
            self.assertIn(words, stderr)
            self.assertNotIn("hunter2", stderr)
        self.assertIn("--every", self.stubscope("record", "--push", url, "--", "true", status=2).stderr)
        stderr = self.stubscope("record", "--every", "1", "-o", self.folder, "--push-tenant", "a", "--", "true", status=2).stderr
        self.assertIn("--push URL", stderr)
        self.assertEqual(receiver.requests, [])
