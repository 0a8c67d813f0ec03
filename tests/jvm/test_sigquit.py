"""No attach hangs, kills a process, or makes a JVM print its threads, which Puppet.finish checks."""

import ctypes
import os
import signal
import socket
import sys
from pathlib import Path

from jdks import JvmScenario, Puppet, on_every_jdk, on_one_jdk
from support.scenario import NOBODY, STUBSCOPE

DISABLE = "-XX:+DisableAttachMechanism"
PTRACE_SEIZE, PTRACE_INTERRUPT, PTRACE_DETACH, WAIT_ALL = 0x4206, 0x4207, 17, 0x40000000
ENDINGS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def socket_of(jvm):
    return Path(f"/tmp/.java_pid{jvm.pid}")


def trigger_of(jvm):
    return Path(f"/tmp/.attach_pid{jvm.pid}")


def status_of(pid):
    return dict(line.split(":\t", 1) for line in Path(f"/proc/{pid}/status").open() if ":\t" in line)


def sigquit_is_pending(pid):
    return bool(int(status_of(pid)["ShdPnd"], 16) >> (signal.SIGQUIT - 1) & 1)


def threads_of(jvm):
    return [int(thread) for thread in os.listdir(f"/proc/{jvm.pid}/task")]


def ptrace(request, thread):
    if ctypes.CDLL(None, use_errno=True).ptrace(request, thread, None, None) != 0:
        raise OSError(ctypes.get_errno(), "ptrace")


class Sigquit(JvmScenario):
    def assert_refused(self, pid, words, wrapper=()):
        self.assertIn(words, self.run_command(*wrapper, STUBSCOPE, "attach", pid, status=1).stderr)

    def assert_attaches(self, jvm):
        self.stubscope("attach", jvm.pid)
        self.assertFalse(trigger_of(jvm).exists())
        jvm.finish()

    def stop_jvm(self, jvm):
        jvm.process.send_signal(signal.SIGSTOP)
        self.addCleanup(jvm.process.send_signal, signal.SIGCONT)
        os.waitpid(jvm.pid, os.WUNTRACED)

    def hold(self, threads):
        """Stops threads as a debugger does. Returns the function that lets them go."""
        for thread in threads:
            ptrace(PTRACE_SEIZE, thread)
            ptrace(PTRACE_INTERRUPT, thread)
            os.waitpid(thread, WAIT_ALL)

        def release():
            while threads:
                ptrace(PTRACE_DETACH, threads.pop())

        self.addCleanup(release)
        return release

    def start_unanswered_attach(self, jvm):
        """With one thread left running, the JVM gets the signal and cannot take it."""
        release = self.hold([thread for thread in threads_of(jvm) if thread != threads_of(jvm)[1]])
        attach = self.start(STUBSCOPE, "attach", jvm.pid)
        self.wait_until(lambda: sigquit_is_pending(jvm.pid), "the signal is sent")
        return attach, release

    @on_every_jdk
    def test_a_stopped_jvm(self):
        jvm = Puppet(self)
        for _ in ("before it listens", "and after"):
            self.stop_jvm(jvm)
            self.assert_refused(jvm.pid, "is stopped;")
            self.assertFalse(sigquit_is_pending(jvm.pid))
            jvm.process.send_signal(signal.SIGCONT)
            self.stubscope("attach", jvm.pid)
        jvm.finish()

    @on_one_jdk
    def test_a_jvm_in_a_debugger(self):
        jvm = Puppet(self, "-Xint")
        release = self.hold(threads_of(jvm))
        self.assert_refused(jvm.pid, "stopped by a debugger")
        self.assertFalse(sigquit_is_pending(jvm.pid))
        release()
        self.assert_attaches(jvm)

    @on_one_jdk
    def test_a_frozen_jvm(self):
        self.need_root("a cgroup")
        freezers = [
            (root / f"stubscope-test-{os.getpid()}", *switch)
            for root in map(Path("/sys/fs/cgroup").joinpath, ("", "unified", "freezer"))
            for sign, *switch in (
                ("cgroup.controllers", "cgroup.freeze", "1", "0", "cgroup.events", "frozen 1"),
                ("tasks", "freezer.state", "FROZEN", "THAWED", "freezer.state", "FROZEN"),
            )
            if (root / sign).exists() and os.access(root, os.W_OK)
        ]
        if not freezers:
            self.skipTest("no cgroup freezer is writable")
        for group, switch, freeze, thaw, state, frozen in freezers:
            group.mkdir()
            self.addCleanup(group.rmdir)
            jvm = Puppet(self)
            (group / "cgroup.procs").write_text(str(jvm.pid))
            (group / switch).write_text(freeze)
            try:
                self.wait_until(lambda: frozen in (group / state).read_text(), "it is frozen")
                self.assert_refused(jvm.pid, "is frozen")
                self.assertFalse(sigquit_is_pending(jvm.pid))
            finally:
                (group / switch).write_text(thaw)
            self.assert_attaches(jvm)

    @on_every_jdk
    def test_an_interrupted_attach_leaves_the_trigger_for_its_signal(self):
        for ending in ENDINGS:
            jvm = Puppet(self, "-Xint")
            attach, release = self.start_unanswered_attach(jvm)
            attach.send_signal(ending)
            self.assertEqual(attach.wait(5), -ending)  # it would time out after 10
            self.assertTrue(trigger_of(jvm).exists())
            release()
            self.assert_attaches(jvm)

    @on_one_jdk
    def test_a_jvm_that_is_stopped_right_after_the_signal(self):
        jvm = Puppet(self, "-Xint")
        attach, release = self.start_unanswered_attach(jvm)
        jvm.process.send_signal(signal.SIGSTOP)
        self.assertIn("is stopped", attach.communicate()[1])
        release()
        jvm.process.send_signal(signal.SIGCONT)
        self.assert_attaches(jvm)

    @on_one_jdk
    def test_an_abandoned_request_loads_nothing_and_prints_nothing(self):
        jvm = Puppet(self, "-Xint", "-XX:+StartAttachListener")
        self.wait_until(socket_of(jvm).exists, "the JVM listens")
        release = self.hold(threads_of(jvm)[1:])
        attach = self.start(STUBSCOPE, "attach", jvm.pid)
        queued = lambda: Path("/proc/net/unix").read_text().count(f"{socket_of(jvm)}.tmp") > 1
        self.wait_until(queued, "the request is queued")
        attach.terminate()
        self.assertEqual(attach.wait(5), -signal.SIGTERM)
        release()
        # Had the queued request started the agent, the folder could no longer be chosen.
        self.assertEqual(self.stubscope("attach", "--dir", self.scratch, jvm.pid).stderr, "")
        self.assertEqual(jvm.finish(), [])

    @on_every_jdk
    def test_many_attaches_at_once_from_the_jvms_first_moment(self):
        for _ in range(2):
            java = self.start(*self.java("Puppet"))
            maps = Path(f"/proc/{java.pid}/maps")
            while "libjvm.so" not in maps.read_text() or " rwxp " not in maps.read_text():
                self.assertIsNone(java.poll())
            for attach in [self.start(STUBSCOPE, "attach", java.pid) for _ in range(8)]:
                errors = attach.communicate()[1]
                self.assertEqual(attach.returncode, 0, errors)
            self.assertEqual(java.communicate()[0], "ready\n")
            self.assertFalse(trigger_of(java).exists())

    @on_every_jdk
    def test_no_second_signal_while_jcmd_attaches(self):
        jvm = Puppet(self, "-Xint")
        signals = self.scratch / "signals"
        release = self.hold([thread for thread in threads_of(jvm) if thread != threads_of(jvm)[1]])
        jcmd = self.start(self.jdk / "bin/jcmd", jvm.pid, "VM.version")
        self.wait_until(lambda: sigquit_is_pending(jvm.pid), "jcmd has sent its signal")
        self.need_tools("strace")
        trace = ("strace", "-o", signals, "-e", "trace=pidfd_send_signal,flock")
        attach = self.start(*trace, STUBSCOPE, "attach", jvm.pid)
        self.wait_until(lambda: signals.exists() and "LOCK_UN" in signals.read_text(), "it decided")
        release()
        self.assertEqual((attach.wait(), jcmd.wait()), (0, 0))
        self.assertNotIn("SIGQUIT", signals.read_text())
        jvm.finish()

    @on_one_jdk
    def test_triggers_left_for_an_earlier_process(self):
        jvm = Puppet(self)
        in_working_folder = self.scratch / trigger_of(jvm).name
        for trigger in (trigger_of(jvm), in_working_folder):
            trigger.touch()
            os.utime(trigger, (0, 0))
        if os.geteuid() == 0:
            os.chown(in_working_folder, NOBODY, NOBODY)
            self.assert_refused(jvm.pid, "another user's")
            os.chown(in_working_folder, 0, 0)
        self.assert_attaches(jvm)

    @on_every_jdk
    def test_after_the_socket_was_deleted_or_replaced(self):
        jvm = Puppet(self)
        self.stubscope("attach", jvm.pid)
        socket_of(jvm).unlink()
        socket_of(jvm).touch()
        self.assert_refused(jvm.pid, "remove that file")
        socket_of(jvm).unlink()
        self.assert_attaches(jvm)

    @on_every_jdk
    def test_the_new_socket_is_deleted_before_we_connect(self):
        jvm = Puppet(self, "-Xint")
        attach, release = self.start_unanswered_attach(jvm)
        attach.send_signal(signal.SIGSTOP)
        os.waitpid(attach.pid, os.WUNTRACED)
        release()
        self.wait_until(socket_of(jvm).exists, "the JVM listens")
        jvm.wait_until_idle()  # it drops a signal that comes while its listener starts
        socket_of(jvm).unlink()
        attach.send_signal(signal.SIGCONT)
        errors = attach.communicate()[1]
        self.assertEqual(attach.returncode, 0, errors)
        self.assert_attaches(jvm)

    @on_one_jdk
    def test_a_socket_that_is_not_the_jvms_hears_nothing(self):
        jvm = Puppet(self)
        with socket.socket(socket.AF_UNIX) as stranger:
            stranger.bind(str(socket_of(jvm)))
            stranger.listen(1000)
            self.stubscope("attach", jvm.pid)
            with stranger.accept()[0] as connection:
                self.assertEqual(connection.recv(1), b"")
        jvm.finish()

    @on_every_jdk
    def test_a_jvm_that_takes_no_signals(self):
        jvm = Puppet(self, "-Xrs")
        self.stubscope("attach", jvm.pid)
        socket_of(jvm).unlink()
        self.assert_refused(jvm.pid, "-Xrs")
        jvm.finish()

    @on_every_jdk
    def test_attaching_is_disabled(self):
        (self.scratch / "flags").write_text("+DisableAttachMechanism\n")
        for flags in ((DISABLE,), (DISABLE, "-Xrs"), ("-XX:Flags=flags",)):
            jvm = Puppet(self, *flags)
            self.assert_refused(jvm.pid, DISABLE)
            jvm.finish()
        self.assert_attaches(Puppet(self, DISABLE, "-XX:-DisableAttachMechanism"))

    @on_every_jdk
    def test_attaching_is_disabled_and_we_may_not_read_the_jvms_memory(self):
        self.need_root("a mount namespace")
        self.need_tools("unshare", "mount")
        (self.scratch / "flags").write_text("+DisableAttachMechanism\n")
        hide = ("unshare", "--mount", "sh", "-c", 'mount --bind /dev/null /proc/$2/mem && "$0" "$@"')
        for flags, words in (
            ((DISABLE,), DISABLE),
            (("-XX:Flags=flags", "-XX:+UsePerfData"), DISABLE),
            (("-XX:Flags=flags",), "cannot tell"),
        ):
            jvm = Puppet(self, *flags)
            self.assert_refused(jvm.pid, words, hide)
            jvm.finish()
        jvm = Puppet(self)
        self.run_command(*hide, STUBSCOPE, "attach", jvm.pid)
        jvm.finish()

    def test_a_process_that_runs_no_jvm(self):
        sleeper = self.start("sleep", "100")
        self.assert_refused(sleeper.pid, "is not a JVM")
        self.assertIsNone(sleeper.poll())
        program = (
            "import ctypes, signal, sys, time; ctypes.CDLL(sys.argv[1]);"
            "signal.signal(signal.SIGQUIT, lambda *_: sys.exit(3));"
            "print(flush=True); time.sleep(0.5)"
        )
        libjvm = next(Path("/usr/lib/jvm").glob("*/lib/server/libjvm.so"))
        host = self.start(sys.executable, "-c", program, libjvm)
        host.stdout.readline()
        self.stubscope("attach", host.pid, status=1)
        self.assertEqual(host.wait(), 0)
