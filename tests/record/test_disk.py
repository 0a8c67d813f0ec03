"""`record` beside a producer that drops its history at the disk limit."""

from support.recording import RecordingScenario, wait_until_held
from support.scenario import STUBSCOPE
from workloads import JIT_FUNCTION, REUSING_JIT, assert_named_right

LIMIT = 4 << 20


class DiskLimit(RecordingScenario):
    def record_on_own_disk(self, sinks):
        """Returns the report, and the most that the disk held."""
        self.need_root("mounting a small disk")
        script = 'mount -t tmpfs -o size=64m none "$STUBSCOPE_DIR" && exec "$@"'
        record = (STUBSCOPE, "record", "-o", self.output, "--", REUSING_JIT, "await", "litter")
        env = {"STUBSCOPE_DISK_LIMIT": LIMIT, "STUBSCOPE_SINKS": sinks}
        recorder = self.start("unshare", "-m", "sh", "-c", script, "-", *record, env=env)
        self.addCleanup(self.remove_perf_map, int(recorder.stdout.readline()))
        line = "replaced\n"
        while line == "replaced\n":
            wait_until_held(self, recorder, ".journal", ".dump")
            print(file=recorder.stdin, flush=True)
            line = recorder.stdout.readline()
        return self.finish_record(recorder), int(line)

    def test_replaced_files_take_no_room_and_keep_their_names(self):
        for sinks in ("journal,perfmap", "jitdump"):
            with self.subTest(sinks):
                report, most_used = self.record_on_own_disk(sinks)
                # A replaced file stays until the recorder next looks.
                self.assertLess(most_used, 2 * LIMIT)
                assert_named_right(self, report, JIT_FUNCTION)
