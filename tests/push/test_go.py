"""Go's pprof reads each body that is pushed; and the one slow case of pushing. For scripts/compat."""

import re
from collections import Counter

from push.pushing import Pushing
from support.reports import work_with_lines


class Go(Pushing):
    def test_each_body(self):
        self.need_tools("go")
        self.need_sampling()
        self.env.update(GOTOOLCHAIN="local", CGO_ENABLED="0")
        receiver = self.receiver()
        self.window(0, [("t;read", 2, {"process": "app", "unit": "a.service", "state": "waiting"})], wall=True)
        self.stubscope("record", "--every", "0.5", "-F", "499", "-o", self.folder, "--push", receiver.url,
                       "--", *work_with_lines(self))  # fmt: skip
        self.assertGreater(len(receiver.profiles), 1)
        for profile in receiver.profiles:
            (self.scratch / "body.pb.gz").write_bytes(profile.pprof)
            traces = self.run_command("go", "tool", "pprof", "-traces", "-sample_index=samples", "body.pb.gz").stdout
            theirs, ours = Counter(), Counter()
            for trace in re.split(r"(?m)^-+\+-+\n", traces)[1:-1]:
                self.assertIn("process:", trace)
                count, frames = re.search(r"(?ms)^ *(\d+)   (.*)\n", trace).groups()
                names = [name.strip().removesuffix(" (inline)") for name in frames.split("\n")]
                theirs[";".join(reversed(names))] += int(count)
            for (_, stack), count in profile.samples.items():
                ours[stack] += count
            self.assertEqual(theirs, ours)

    def test_a_server_that_hangs_does_not_hold_up_the_end(self):
        receiver = self.receiver()
        receiver.gate.clear()
        self.window(0)
        pusher = self.start_pusher(receiver.url)
        self.wait_until(lambda: receiver.requests, "a request hangs")
        self.assertRegex(self.finish(pusher), "the recording has ended\n: 1 window is not pushed")
