"""A virtual machine with systemd as process 1 and our build installed. It has no network.

Its kernel and emulator are `scripts/fetch linux-6.1`, and its files are made of the host's programs.
They are an initramfs, since an emulated disk can time out and be lost. Its clock counts
instructions, so a slow or busy host makes nothing late in it. Its console, with the whole journal,
goes to our output.
"""

import atexit
import functools
import re
import select
import shlex
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

from support.scenario import BUILD, PATIENCE_SECONDS, SOURCE, TEST_BIN, Scenario

PROGRAMS = """cat cp find grep head ls mkdir mount rm rmdir sed setpriv sh sleep stat stty touch
    umount unshare journalctl systemctl systemd-analyze systemd-notify systemd-run
    systemd-sysusers systemd-tmpfiles""".split()
WORKLOADS = ("daemon-producer", "text_spin")
SYSTEMD_PROGRAMS = ("systemd", "systemd-executor", "systemd-journald")
# Libraries that are opened by name, so that ldd does not list them.
LATE_LIBRARIES = ("libcurl*.so.4",)
JDK = Path("/usr/lib/jvm/java-17-openjdk-amd64")
# Spins in Ratio.three and Ratio.one until it is stopped.
JAVA = "java -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -cp /opt/jvm-classes Ratio 2000000000"
AS_NOBODY = "setpriv --reuid 65534 --regid 65534 --clear-groups"
END = b"\0exit "
GUEST_PATIENCE_SECONDS = 60
FILES = {
    "etc/passwd": "root:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/:/bin/sh\n",
    "etc/group": "root:x:0:\nnogroup:x:65534:\n",
    "etc/hostname": "guest\n",
    "etc/hosts": "127.0.0.1 localhost guest\n",
    "etc/machine-id": "1" * 32 + "\n",
    "etc/systemd/system/shell.service": """[Unit]
Wants=systemd-journald.service
After=systemd-journald.service
[Service]
ExecStart=sh -c 'exec <>/dev/ttyS1 >&0; stty raw -echo; echo ready; cat | sh'
""",
}


def output_of(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


def copy_into(root, path):
    copy = root / Path(path).relative_to("/")
    if not copy.exists():
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, copy)


def copy_systemd(root):
    """Its targets and its journal, without the services that want devices or a network."""
    units = Path("/lib/systemd/system")
    for pattern in ("*.target", "*.slice", "systemd-journald.s*", "systemd-journald-dev-log.socket"):
        for path in units.glob(pattern):
            if not path.is_symlink():
                copy_into(root, path)
    programs = [Path("/lib/systemd", name) for name in SYSTEMD_PROGRAMS]
    return [path for path in programs if path.exists()]


def fill_root(root):
    for name in "dev etc proc root run sys tmp var/lib var/log var/tmp".split():
        (root / name).mkdir(parents=True)
    for name in "bin", "lib", "lib64", "sbin":
        (root / "usr" / name).mkdir(parents=True)
        (root / name).symlink_to(f"usr/{name}")
    (root / "var/run").symlink_to("../run")
    for name in "tmp", "var/tmp":
        (root / name).chmod(0o1777)
    for name, text in FILES.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)

    output_of("cmake", "--install", BUILD, "--prefix", root / "usr")
    shutil.copytree(SOURCE / "packaging/debian", root / "root/debian")
    shutil.copytree(TEST_BIN / "jvm-classes", root / "opt/jvm-classes")
    for name in WORKLOADS:
        shutil.copy(TEST_BIN / name, root / "usr/bin")
    unneeded = shutil.ignore_patterns("jmods", "docs", "man", "legal", "src.zip", "*awt*", "*nocoops*")
    shutil.copytree(
        JDK, root / JDK.relative_to("/"), ignore=unneeded, ignore_dangling_symlinks=True
    )
    (root / "usr/bin/java").symlink_to(JDK / "bin/java")

    programs = [shutil.which(name, path="/usr/bin:/usr/sbin:/bin") for name in PROGRAMS]
    programs += copy_systemd(root)
    for pattern in LATE_LIBRARIES:
        programs += Path("/usr/lib/x86_64-linux-gnu").glob(pattern)
    ours = [*root.glob("usr/bin/stubscope*"), JDK / "lib/server/libjvm.so"]
    libraries = re.findall(r"\s(/(?:usr/)?lib\S+) \(", output_of("ldd", *programs, *ours))
    for path in *programs, *libraries, "/usr/lib/os-release":
        copy_into(root, path)


class Machine:
    def __init__(self, kernel):
        self.line, line = socket.socketpair()
        self.monitor, monitor = socket.socketpair()
        with line, monitor, tempfile.TemporaryDirectory(prefix="stubscope-test-", dir="/var/tmp") as folder:
            root, initramfs = Path(folder, "root"), Path(folder, "initramfs")
            fill_root(root)
            names = output_of("find", ".", cwd=root)
            output_of("cpio", "-o", "-H", "newc", "-R", "0:0", "-O", initramfs, cwd=root, input=names)
            self.boot(kernel, initramfs, line.fileno(), monitor.fileno())
            line.close()
            self.read_until(b"ready")
        self.run("root/debian/postinst configure")

    def boot(self, kernel, initramfs, line, monitor):
        options = "rdinit=/lib/systemd/systemd console=ttyS0 panic=-1"
        options += " systemd.unit=shell.service quiet mitigations=off cryptomgr.notests"
        options += " no_timer_check tsc=reliable systemd.journald.forward_to_console=1"
        # The emulator translates code anew for each address at which it runs.
        options += " norandmaps"
        emulator = subprocess.Popen(
            [
                *("qemu-system-x86_64", "-accel", "tcg", "-icount", "2", "-m", "2048", "-nodefaults"),
                *("-L", kernel.parent / "root/usr/share/seabios"),
                *("-L", kernel.parent / "root/usr/share/qemu"),
                *("-display", "none", "-no-reboot", "-kernel", kernel, "-append", options),
                *("-initrd", initramfs, "-serial", "stdio"),
                *("-chardev", f"socket,id=line,fd={line}", "-serial", "chardev:line"),
                *("-chardev", f"socket,id=monitor,fd={monitor}", "-mon", "monitor"),
            ],
            pass_fds=[line, monitor],
            stdin=subprocess.DEVNULL,
        )
        atexit.register(emulator.wait)
        atexit.register(emulator.kill)

    def receive(self):
        """Returns nothing if the machine has stopped, or stays silent."""
        for _ in range(2 * PATIENCE_SECONDS):
            if select.select([self.line], [], [], 1)[0]:
                return self.line.recv(1 << 16)
            # With -icount, QEMU 7.2 can go to sleep without setting the guest's next timer.
            # Any input wakes it, and its monitor ignores this one.
            self.monitor.sendall(b"\0")
        self.line.close()  # so that later tests fail at once
        return b""

    def read_until(self, mark):
        """Returns what came before the mark, and the rest of its line."""
        text = b""
        while not (mark in text and text.endswith(b"\n")):
            more = self.receive()
            assert more, f"the machine has stopped, after {text}"
            text += more
        return text.split(mark)

    def attempt(self, script):
        """Runs shell text as root, and returns its exit status and all its output."""
        end = r"s=$?; read now idle </proc/uptime; printf '\0exit %d %s\n' $s $now"
        self.line.sendall(f"(set -e; eval {shlex.quote(script)}) </dev/null 2>&1; {end}\n".encode())
        output, rest = self.read_until(END)
        status, self.uptime = map(float, rest.split())
        print(f"[{self.uptime:12f}] $ {script}: status {status:.0f}", flush=True)
        return status, output.decode(errors="replace")

    def run(self, script):
        status, output = self.attempt(script)
        assert status == 0, f"'{script}' failed:\n{output}"
        return output

    def wait_for(self, script):
        """Repeats shell text until it succeeds, and returns its output."""
        status, output = self.attempt(script)
        deadline = self.uptime + GUEST_PATIENCE_SECONDS
        while status != 0:
            assert self.uptime < deadline, f"gave up waiting for '{script}':\n{output}"
            status, output = self.attempt(f"sleep 1; {script}")
        return output

    def wait_for_stack(self, windows, pattern):
        """Returns all stacks that `flame WINDOWS` has by then."""
        flame = f"stubscope flame {windows} -o /root/stacks.folded"
        self.wait_for(f"{flame}; grep -q '{pattern}' /root/stacks.folded")
        return self.run("cat /root/stacks.folded")

    def write(self, path, text):
        self.run(f"mkdir -p {Path(path).parent}; printf %s {shlex.quote(text)} >{path}")

    def show(self, unit, name):
        return self.run(f"systemctl show --value --property {name} {unit}").strip()

    def override(self, unit, text):
        """Of a unit that is not loaded."""
        self.write(f"/etc/systemd/system/{unit}.d/override.conf", text)

    def stall(self, service):
        """Stops its main process, and waits until the watchdog has had that replaced."""
        pid = self.show(service, "MainPID")
        notify = f"NOTIFY_SOCKET=/run/systemd/notify systemd-notify --no-block --pid={pid}"
        self.run(f"kill -STOP {pid}; {notify} WATCHDOG_USEC=100000")
        self.wait_for(f"journalctl -u {service} | grep \"Failed with result 'watchdog'\"")
        self.wait_for(f"test ! -e /proc/{pid}; systemctl is-active {service}")


the_machine = functools.cache(Machine)


class MachineScenario(Scenario):
    """All tests of a run share `self.machine`, so each stops what it starts."""

    def setUp(self):
        super().setUp()
        emulator = shutil.which("qemu-system-x86_64")
        kernel = emulator and Path(emulator).parents[1] / "vmlinuz"
        if not (kernel and kernel.exists()):
            self.skipTest("only `scripts/compat linux-6.1` has the virtual machine")
        self.machine = the_machine(kernel)

    def start_unit(self, name, command, *properties):
        """Runs a command as NAME.service until the test ends."""
        settings = "".join(f" --property {shlex.quote(setting)}" for setting in properties)
        self.addCleanup(self.machine.attempt, f"systemctl stop {name}")
        self.machine.run(f"systemd-run --collect --service-type exec --unit {name}{settings} {command}")
