"""Gives a scenario an empty /tmp. Runtimes name their files there by pid, and pids wrap around, so
in a shared one a test would take an earlier process's files for those of its own."""

import contextlib
import ctypes
import os
import tempfile

from support.scenario import BUILD, SOURCE, has_sys_admin

CLONE_NEWNS = 0x20000
MS_BIND, MS_REC, MS_SLAVE = 0x1000, 0x4000, 0x80000
libc = ctypes.CDLL(None, use_errno=True)


def check(result, what):
    if result:
        raise OSError(ctypes.get_errno(), f"cannot {what}")


def needs_shared_tmp():
    places = [SOURCE, BUILD, os.getenv("TEST_JDK"), os.getenv("TMPDIR"), *os.get_exec_path()]
    return any(str(place).startswith("/tmp/") for place in places)


@contextlib.contextmanager
def private_tmp():
    if not has_sys_admin() or needs_shared_tmp():
        yield
        return
    # A folder, not a tmpfs, so that it is as slow as a user's disk.
    with tempfile.TemporaryDirectory(prefix="stubscope-test-", dir="/var/tmp") as folder:
        os.chmod(folder, 0o1777)
        check(libc.unshare(CLONE_NEWNS), "make a mount namespace")
        check(libc.mount(None, b"/", None, ctypes.c_ulong(MS_REC | MS_SLAVE), None), "detach mounts")
        check(libc.mount(folder.encode(), b"/tmp", None, ctypes.c_ulong(MS_BIND), None), "mount /tmp")
        yield
