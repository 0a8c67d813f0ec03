"""`record --every`, and `flame` on its folder."""

import gzip
import os
import shutil
import signal
from contextlib import suppress
from datetime import datetime
from itertools import accumulate
from pathlib import Path
from select import select

from push.receiver import fields, varints
from support.scenario import STUBSCOPE, TEST_BIN, Scenario

EUROPE = {"TZ": "CET-1CEST,M3.5.0,M10.5.0/3"}


def times_of(window):
    stamps = window.name.removesuffix(".pb.gz").split("-")[1:]
    return [datetime.strptime(stamp, "%Y%m%dT%H%M%S.%fZ") for stamp in stamps]


def threads_and_times(window):
    """Of each sample, in nanoseconds. The numbers are those of profile/formats/pprof/fields.h."""
    top = fields(gzip.decompress(window.read_bytes()))
    [start] = fields(top[100][0])[6]
    for sample in map(fields, top[2]):
        [tid] = (label[3][0] for label in map(fields, sample[3]) if top[6][label[1][0]] == b"tid")
        steps = [step for step, _ in varints(sample[100][0])][::2]
        yield from ((tid, (start + time) % 2**64) for time in accumulate(steps))


def stacks_in(folded):
    return {stack: int(count) for stack, count in (line.rsplit(" ", 1) for line in folded.splitlines())}


class Recording(Scenario):
    def setUp(self):
        super().setUp()
        self.need_sampling()

    def windows(self):
        return sorted(self.scratch.glob("out/*.pb.gz"))

    def record_sleeper(self, **options):
        sleeper = self.start("sleep", "1000")
        return self.start(STUBSCOPE, "record", "--every", "0.1", "-o", "out", "-p", sleeper.pid, **options)

    def test_windows_have_each_sample_once_and_outlive_the_program(self):
        program = shutil.copy(TEST_BIN / "sampled_work", self.scratch)
        # It spins for 1.6 s of processor time, so windows are cut while it runs. A window has two
        # samples, so one that is lost or repeated at each cut shows.
        script = f"{program} shares shares shares shares; rm {program}; read line"
        recorder = self.start(STUBSCOPE, "record", "--every", "0.01", "-F", "200", "-o", "out", "--", "sh", "-c", script)
        self.wait_until(lambda: len(self.windows()) > 3 and not shutil.which(program), "windows are written")
        _, summary = recorder.communicate("\n")
        self.assertEqual(recorder.returncode, 0, summary)

        times = [times_of(window) for window in self.windows()]
        self.assertEqual([end for _, end in times[:-1]], [start for start, _ in times[1:]])
        self.assertEqual({end.microsecond % 10_000 for _, end in times[:-1]}, {0})
        stacks = stacks_in(self.stubscope("flame", "out", "-o", "-").stdout)
        self.assertIn(f"recorded {len(times)} windows in out: {sum(stacks.values())} samples, 0 lost", summary)
        samples = [sample for window in self.windows() for sample in threads_and_times(window)]
        self.assertEqual((len(samples), len(set(samples))), (sum(stacks.values()),) * 2)
        spun = sum(count for stack, count in stacks.items() if "spin_" in stack)
        self.assertAlmostEqual(spun, 1.6 * 200, delta=80)

    def test_a_crash_leaves_whole_windows_and_frees_the_folder(self):
        recorder = self.record_sleeper()
        self.wait_until(self.windows, "a window is written")
        again = ("record", "--every", "60", "-o", "out", "--", "touch", "ran")
        self.assertIn("another recording writes there", self.stubscope(*again, status=1).stderr)
        self.assertFalse((self.scratch / "ran").exists())
        recorder.kill()
        self.assertNotIn("nothing ran", recorder.communicate()[1])
        self.stubscope(*again)
        self.assertEqual(sorted((self.scratch / "out").iterdir()), self.windows())
        notes = self.stubscope("flame", "out", "-o", "all.txt").stderr
        self.assertIn(f"{len(self.windows())} windows", notes)

    def test_windows_follow_a_date_that_is_set(self):
        recorder = self.record_sleeper(env={"LD_PRELOAD": TEST_BIN / "libstepped_clock.so"})
        first = self.wait_until(self.windows, "a window is written")[0]
        (self.scratch / "step").touch()
        self.wait_until(lambda: self.windows()[0] != first, "a window has the new date")
        recorder.send_signal(signal.SIGTERM)
        self.assertEqual(recorder.wait(), 0)
        # The first window of the new date begins where the last of the old one ends.
        step = times_of(self.windows()[-1])[1] - times_of(self.windows()[0])[0]
        self.assertAlmostEqual(step.total_seconds(), 3600, delta=0.1)

    def test_a_nearly_full_disk_stops_the_growth_and_a_full_one_loses_nothing(self):
        self.need_root("mounting a small disk")
        (self.scratch / "out").mkdir()
        script = "mount -t tmpfs -o size=1m none out && head -c 900K /dev/zero >out/other && exec \"$@\""
        record = (STUBSCOPE, "record", "--every", "0.1", "-o", "out", "-p", self.start("sleep", "1000").pid)
        recorder = self.start("unshare", "-m", "sh", "-c", script, "-", *record, env={"TMPDIR": self.scratch})
        folder = Path(f"/proc/{recorder.pid}/cwd/out")
        first = self.wait_until(lambda: min(folder.glob("*.pb.gz"), default=None), "a window is written")
        self.wait_until(lambda: not first.exists(), "it makes room for another")

        def fill():
            with suppress(OSError), open(folder / "other", "ab") as other:
                other.write(bytes(1 << 20))
            return select([recorder.stderr], [], [], 0)[0] and b"No space left" in os.read(recorder.stderr.fileno(), 1 << 16)

        self.wait_until(fill, "the disk is full")
        recorder.terminate()
        _, message = recorder.communicate()
        self.assertEqual(recorder.returncode, 1, message)
        [saved] = self.scratch.glob("stubscope-windows-*")
        self.assertIn(f"the last windows are saved in {saved}", message)
        self.assertGreater(len(list(saved.iterdir())), 1)


class LookingBack(Scenario):
    def setUp(self):
        super().setUp()
        self.env.update(EUROPE)
        self.run_command(TEST_BIN / "made-up-night")

    def folded(self, *options, source="night"):
        return self.stubscope("flame", source, "-o", "-", *options).stdout

    def test_times_of_day_and_labels_pick_samples_of_a_folder_and_of_its_report(self):
        self.stubscope("flame", "night", "-o", "night.pb.gz")
        for source in ("night", "night.pb.gz"):
            def folded(*options):
                return self.folded(*options, source=source)
            self.assertEqual(folded("--from", "23:25", "--to", "00:05"), "java;serve 2400\ntar;deflate 300\n")
            self.assertEqual(folded("--from", "02:55", "--to", "03:01"), "java;retry 60\njava;serve 300\n")
            self.assertEqual(folded("--to", "23:01", "--unit", "shop"), "java;serve 3660\n")
            self.assertEqual(folded("--container", "0123456789abcdef"), "tar;deflate 1800\n")
            self.assertEqual(
                folded("--from", "03:05", "--to", "03:10", "--diff", "22:05-22:07"),
                "java;retry 0 300\njava;serve 120 0\n",
            )
            self.stubscope("flame", source, "--from", "23:55", "--to", "0:05", "-o", "part.txt")
            heading = (self.scratch / "part.txt").read_text().splitlines()[0]
            self.assertEqual(heading, "2026-10-24 23:55:00 to 2026-10-25 00:05:00 CEST: night")

    def test_what_is_not_there_is_explained(self):
        (self.scratch / "empty").mkdir()
        for arguments, message in (
            (("night", "--from", "01:05", "--to", "01:10"), "no window from 2026-10-25 01:05:00 to 01:10:00 CEST"),
            (("night", "--unit", "web"), "matches --unit; it has shop.service"),
            (("night", "--event", "cycles"), "leave out --event"),
            (("empty",), "a folder with no window"),
        ):
            self.assertIn(message, self.stubscope("flame", *arguments, status=1).stderr)

    def test_wrong_usage_starts_nothing(self):
        for options, message in (
            ("--every 60", "needs one -o FOLDER"),
            ("--every 60 -o out.html", "needs one -o FOLDER"),
            ("--every 0 -o out", "takes seconds"),
            ("--every 60 -o out --keep 7", "takes an age"),
            ("--every 60 -o out --max-size 500", "takes a size"),
            ("--every 60 -o out --thread main", "windows hold every sample"),
            ("--keep 1d", "need --every"),
        ):
            self.assertIn(message, self.stubscope("record", *options.split(), "--", "touch", "out", status=2).stderr)
        self.assertFalse((self.scratch / "out").exists())
