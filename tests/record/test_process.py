"""`stubscope record -p PID`."""

import os
import resource
import signal
from pathlib import Path

from processes import is_stopped
from support.recording import RecordingScenario
from support.scenario import NOBODY, PATIENCE_SECONDS, TEST_BIN, as_user
from workloads import ENOUGH, JIT_FUNCTION, REUSING_JIT, WORK, assert_named_right


def descriptor_limit(soft, hard):
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))}


class RunningProcess(RecordingScenario):
    def start_target(self, *command, **options):
        target = self.start(*command, **options)
        self.assertTrue(target.stdout.readline())
        return target

    def record_to_its_end(self, target):
        recorder = self.start_record("-p", target.pid)
        self.wait_until_sampling(recorder)
        target.stdin.close()
        return self.finish_record(recorder)

    def refusal(self, pid, **options):
        recorder = self.start_record("-p", pid, **options)
        _, message = recorder.communicate()
        self.assertEqual((recorder.returncode, self.output.exists()), (1, False), message)
        return message

    def test_old_and_new_threads_and_children_until_it_exits(self):
        report = self.record_to_its_end(self.start_target(WORK, "family", "thread", "children"))
        for stack in (
            "^old thread;.*spin_in_thread",
            "^old child;.*main;.*spin_in_child",
            "^worker;.*spin_in_thread",
            "^sampled_work;.*main;.*spin_in_child",
        ):
            self.assertGreater(report.weight(stack), ENOUGH, stack)

    def test_threads_that_come_and_go_after_the_first_has_ended(self):
        target = self.start_target(WORK, "crowd", "ready", "relay")
        report = self.record("-p", target.pid, "--duration", 0.5)
        self.assertGreater(report.weight("^sampled_work;.*spin_in_thread"), report.weight() / 2)
        self.assertGreater(report.weight(), 0)
        self.assertIsNone(target.poll())

    def test_ctrl_c_leaves_it_running_and_the_soft_descriptor_limit_is_no_obstacle(self):
        target = self.start_target(WORK, "crowd", "ready", "forever")
        hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        recorder = self.start_record("-p", target.pid, **descriptor_limit(50, hard))
        self.wait_until_sampling(recorder)
        recorder.send_signal(signal.SIGINT)
        self.finish_record(recorder)
        self.assertIsNone(target.poll())

    def test_in_its_own_namespaces_with_a_tmp_that_dies_with_it(self):
        self.need_root("namespaces")
        script = 'exec 3<"$0" && mount -t tmpfs none /tmp && exec /proc/self/fd/3 await'
        target = self.start_target(
            *("unshare", "--pid", "--mount-proc", "--kill-child", "sh", "-c", script, REUSING_JIT),
            env={"STUBSCOPE_DIR": "/tmp", "STUBSCOPE_SINKS": "jitdump"},
        )
        assert_named_right(self, self.record_to_its_end(target), JIT_FUNCTION)

    def test_a_process_that_is_gone_and_a_thread(self):
        gone = self.run_command("true").pid
        self.assertIn(f"there is no process {gone}", self.refusal(gone))
        target = self.start_target(WORK, "crowd", "ready", "await")
        thread = min(set(os.listdir(f"/proc/{target.pid}/task")) - {str(target.pid)})
        self.assertIn("is a thread", self.refusal(thread))

    def test_too_few_descriptors(self):
        target = self.start_target(WORK, "crowd", "ready", "await")
        few = 30 + os.cpu_count()
        self.assertIn("ulimit -n", self.refusal(target.pid, **descriptor_limit(few, few)))

    def test_another_users_process(self):
        self.need_root("running as another user")
        if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2:
            self.skipTest("kernel.perf_event_paranoid forbids all sampling")
        self.scratch.chmod(0o777)
        target = self.start_target(WORK, "ready", "await")
        program = self.private_build() / "bin/stubscope"
        message = self.refusal(target.pid, program=program, **as_user(NOBODY))
        self.assertIn("run as that user or as root", message)


class StoppedJvm(RecordingScenario):
    def setUp(self):
        super().setUp()
        self.need_tools("java")
        classes = TEST_BIN / "jvm-classes"
        if not classes.exists():
            self.missing_package("openjdk-17-jdk-headless")
        self.jvm = self.start("java", "-cp", classes, "Puppet")
        self.addCleanup(self.jvm.send_signal, signal.SIGCONT)
        self.assertEqual(self.jvm.stdout.readline(), "ready\n")

    def assert_endings_leave_it_alone(self, note):
        self.jvm.send_signal(signal.SIGSTOP)
        self.wait_until(lambda: is_stopped(self.jvm.pid), "the JVM has stopped")
        self.assertRegex(self.record("-p", self.jvm.pid, "--duration", 0.1).stderr, note)
        recorder = self.start_record("-p", self.jvm.pid)
        self.wait_until_sampling(recorder)
        recorder.send_signal(signal.SIGINT)
        self.assertRegex(self.finish_record(recorder).stderr, note)
        self.assertTrue(is_stopped(self.jvm.pid))
        self.jvm.send_signal(signal.SIGCONT)
        self.assertEqual(self.jvm.communicate(timeout=PATIENCE_SECONDS)[0], "")

    def test_that_was_never_attached(self):
        self.assert_endings_leave_it_alone("went unnamed: cannot load the agent: .*stopped")

    def test_whose_attach_socket_exists(self):
        self.stubscope("attach", self.jvm.pid)
        self.assert_endings_leave_it_alone(r"\A(?!(?s:.*)agent)")
