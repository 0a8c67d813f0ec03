"""How `stubscope record -- COMMAND` ends, and what becomes of the command's descendants."""

import os
import resource
import signal
import sys
from pathlib import Path

from processes import Terminal, has_ended, is_stopped, processor_ticks
from support.recording import RecordingScenario, Report
from support.scenario import STUBSCOPE
from workloads import ENOUGH, WORK

# Prints its pid, and then the name of each signal that comes soon after the first.
LISTENER = """
import os, signal, sys
signals = {signal.SIGINT, signal.SIGTERM}
signal.pthread_sigmask(signal.SIG_BLOCK, signals)
ways = sys.argv[1:]
if "orphan" in ways and os.fork():
    os._exit(0)
if "session" in ways:
    os.setsid()
if "group" in ways:
    os.setpgid(0, 0)
os.write(1, b"%d\\n" % os.getpid())
heard = signal.sigwaitinfo(signals)
while heard:
    os.write(1, signal.Signals(heard.si_signo).name.encode() + b"\\n")
    heard = signal.sigtimedwait(signals, 0.3)
"""
WAYS = ("", "orphan", "session", "group", "orphan session")


class Ending(RecordingScenario):
    def start_spinning(self, script=f"echo $$; exec {WORK} forever", **options):
        recorder = self.start_record("--", "sh", "-c", script, **options)
        pid = int(recorder.stdout.readline())
        self.wait_until(lambda: processor_ticks(pid) >= 10, "the command has run a while")
        return recorder, pid

    def test_exit_status_input_and_output_are_the_commands(self):
        recorder = self.start_record(
            *("--", "sh", "-c", "cat; ulimit -n; exit 7"),
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (99, 999)),
        )
        recorder.stdin.write("typed\n")
        self.assertEqual(self.finish_record(recorder, status=7).stdout, "typed\n99\n")

    def test_the_summary_names_the_signal_that_the_command_died_of(self):
        report = self.record("--", "sh", "-c", "kill -USR1 $$", status=128 + signal.SIGUSR1)
        self.assertIn(f"the command died of signal {signal.SIGUSR1:d} (SIGUSR1)", report.stderr)
        self.assertNotIn("died", self.record("--", "sh", "-c", "exit 138", status=138).stderr)

    def test_a_command_that_takes_no_samples_gets_a_report_and_a_reason(self):
        report = self.record("-F", 1, "--", "true")
        if report.summary.samples == 0:  # hardware counters fire early whatever the frequency
            self.assertIn("nothing ran for long enough", report.stderr)

    def test_duration_ends_the_command_and_its_children(self):
        script = f"{WORK} forever & echo $!; wait"
        report = self.record("--duration", 0.4, "--", "sh", "-c", script)
        self.assertGreater(report.weight("spin_long"), 0)
        self.wait_until(lambda: has_ended(int(report.stdout)), "the command's child has ended")

    def test_a_child_that_outlives_the_command_is_named_and_left_alone(self):
        report = self.record("--", "sh", "-c", "sleep 100 >/dev/null 2>&1 & echo $!")
        survivor = int(report.stdout)
        self.addCleanup(os.kill, survivor, signal.SIGKILL)
        self.assertIn(f"use -p {survivor},", report.stderr)
        self.assertFalse(has_ended(survivor))

    def test_a_signal_ends_the_command_and_still_gives_a_report(self):
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            recorder, pid = self.start_spinning(
                preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)
            )
            recorder.send_signal(number)
            self.assertGreater(self.finish_record(recorder).weight("spin_long"), ENOUGH)
            self.assertTrue(has_ended(pid))

    def test_a_second_signal_kills_a_command_that_ignores_the_first(self):
        recorder, _ = self.start_spinning(f"trap '' TERM; echo $$; exec {WORK} forever")

        def insist():
            recorder.terminate()
            return recorder.poll() is not None

        self.wait_until(insist, "the recording has ended")
        report = self.finish_record(recorder, status=128 + signal.SIGKILL)
        self.assertIn("was killed", report.stderr)


class Descendants(RecordingScenario):
    def scattered_family(self):
        (self.scratch / "listener.py").write_text(LISTENER)
        script = "".join(f"{sys.executable} listener.py {way} & " for way in WAYS * 2)
        return "--no-publish", "--", "sh", "-c", script + "wait"

    def assert_each_hears_once(self, recorder, end, name):
        pids = [int(recorder.stdout.readline()) for _ in WAYS * 2]
        for pid in pids[::2]:
            os.kill(pid, signal.SIGSTOP)
            self.wait_until(lambda: is_stopped(pid), "it has stopped")
        end()
        self.assertEqual(recorder.wait(), 0)
        self.assertEqual([pid for pid in pids if not has_ended(pid)], [])
        self.assertEqual(recorder.stdout.read().split(), [name] * len(pids))

    def test_a_signal_reaches_orphans_other_sessions_and_the_stopped(self):
        recorder = self.start_record(*self.scattered_family())
        self.assert_each_hears_once(recorder, recorder.terminate, "SIGTERM")
        self.assertNotRegex(recorder.stderr.read(), "killed|died")

    def test_ctrl_c_reaches_those_that_the_terminal_does_not(self):
        terminal = Terminal(self, *self.scattered_family())
        self.assert_each_hears_once(terminal.recorder, terminal.ctrl_c, "SIGINT")

    def test_ctrl_c_is_not_repeated_to_a_new_orphan_that_waits_for_signals(self):
        (self.scratch / "listener.py").write_text(LISTENER.replace("0.3", "1"))
        os.mkfifo(self.scratch / "go")
        script = f"echo ready; read go <go; {sys.executable} listener.py orphan & exec sleep 100"
        terminal = Terminal(self, "--no-publish", "--", "sh", "-c", script)
        recorder = terminal.recorder
        recorder.stdout.readline()
        recorder.send_signal(signal.SIGSTOP)
        self.wait_until(lambda: is_stopped(recorder.pid), "record has stopped")
        (self.scratch / "go").write_text("\n")
        recorder.stdout.readline()
        terminal.ctrl_c()
        self.assertEqual(recorder.stdout.readline(), "SIGINT\n")
        recorder.send_signal(signal.SIGCONT)
        self.assertEqual(recorder.wait(), 0)
        self.assertEqual(recorder.stdout.read(), "")

    def test_ctrl_c_reaches_an_orphan_that_was_born_before_record_noticed(self):
        script = """if True:
            import os, signal, subprocess
            signal.signal(signal.SIGINT, lambda *_: print(subprocess.Popen(["sleep", "100"]).pid))
            signal.set_wakeup_fd((pipe := os.pipe2(os.O_NONBLOCK))[1])
            os.set_blocking(pipe[0], True)
            print("ready")
            os.read(pipe[0], 1)"""
        terminal = Terminal(self, "--no-publish", "--", sys.executable, "-uc", script)
        recorder = terminal.recorder
        recorder.stdout.readline()
        recorder.send_signal(signal.SIGSTOP)
        self.wait_until(lambda: is_stopped(recorder.pid), "record has stopped")
        terminal.ctrl_c()
        orphan = int(recorder.stdout.readline())
        recorder.send_signal(signal.SIGCONT)
        self.assertEqual(recorder.wait(), 0)
        self.assertTrue(has_ended(orphan))
        self.assertNotIn("killed", terminal.read_until("ambiguous") + terminal.rest())

    def test_one_that_ignores_the_signal_is_killed_though_the_command_has_gone(self):
        script = "trap '' TERM; sleep 100 & trap - TERM; echo $!; wait"
        report = self.record("--duration", 0.5, "--", "sh", "-c", script)
        self.assertTrue(has_ended(int(report.stdout)))
        self.assertRegex(report.stderr, f"descendant {int(report.stdout)} did not end .* killed")

    def test_a_child_born_after_the_signal_gets_it_only_once_it_is_an_orphan(self):
        clean_up = "trap - TERM; sleep 0.2 && echo cleaned; sleep 100 & exit 0"
        script = f"sleep 100 & trap '{clean_up}' TERM; echo ready; wait"
        recorder = self.start_record("--", "sh", "-c", script)
        recorder.stdout.readline()
        recorder.terminate()
        report = self.finish_record(recorder)
        self.assertEqual(report.stdout, "cleaned\n")
        self.assertNotIn("killed", report.stderr)

    def test_an_orphan_that_ends_is_no_zombie(self):
        recorder = self.start_record("--", "sh", "-c", "(sleep 0.1 & echo $!); cat")
        orphan = Path(f"/proc/{int(recorder.stdout.readline())}")
        self.wait_until(lambda: not orphan.exists(), "the orphan is reaped")
        self.finish_record(recorder)

    def test_children_from_before_an_exec_and_their_orphans_are_left_alone(self):
        os.mkfifo(self.scratch / "go")
        script = f"""exec 3>&1 >/dev/null
            (read go <go; (sleep 100 3>&- & echo $! >&3); echo ready >&3; exec sleep 100 3>&-) 2>&1 &
            echo $! >&3
            exec {STUBSCOPE} record -o {self.output} -- \\
                sh -c 'sleep 100 & trap "exit 7" TERM; echo >go; wait'"""
        recorder = self.start("sh", "-c", script)
        lines = [recorder.stdout.readline() for _ in range(3)]
        strangers = [int(line) for line in lines if line != "ready\n"]
        for pid in strangers:
            self.addCleanup(os.kill, pid, signal.SIGKILL)
        recorder.terminate()
        self.assertNotRegex(self.finish_record(recorder, status=7).stderr, "killed|runs on")
        self.assertEqual([has_ended(pid) for pid in strangers], [False, False])


class OnATerminal(RecordingScenario):
    def test_nothing_is_written_over_the_commands_prompt(self):
        script = "printf Password: >/dev/tty; sleep 1.2; printf ok >&2"
        terminal = Terminal(self, "--", "sh", "-c", script)
        self.assertRegex(terminal.read_until("ambiguous"), "^Password:okstubscope: wrote")

    def test_a_long_wait_is_explained_and_a_second_ctrl_c_ends_it(self):
        terminal = Terminal(self, "--", "sh", "-c", "trap '' INT; echo ready >&2; sleep 100")
        terminal.read_until("ready")
        terminal.ctrl_c()
        terminal.read_until("Ctrl-C kills them")
        terminal.ctrl_c()
        terminal.read_until("the command did not end when told to, and was killed")
        self.assertEqual(terminal.recorder.wait(), 128 + signal.SIGKILL)

    def test_a_ctrl_c_from_before_the_command_was_started_reaches_it(self):
        # SIGINT stays pending while record waits for the base of --diff.
        os.mkfifo(self.scratch / "base")
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        terminal = Terminal(self, "--diff", "base", "--", sys.executable, "-c", LISTENER)
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        terminal.ctrl_c()
        terminal.read_until("^C")
        (self.scratch / "base").write_text("main 1\n")
        self.assertEqual(terminal.recorder.wait(), 0)
        self.assertEqual(terminal.recorder.stdout.read().split()[1:], ["SIGINT"])

    def test_a_running_process_has_a_line_of_progress_and_ctrl_c_ends_it(self):
        terminal = Terminal(self, "-p", self.start(WORK, "forever").pid)
        terminal.read_until("samples (Ctrl-C ends it)")
        terminal.ctrl_c()
        report = Report(self.output, "", terminal.read_until("ambiguous"))
        self.assertEqual(terminal.recorder.wait(), 0)
        self.assertGreater(report.weight("spin_long"), 0)
