"""A cgroup of our own, so that nothing is sampled that we did not start."""

import os
import signal
import tempfile
import time
from pathlib import Path


def cgroup_root():
    """None unless we may make cgroups of version 2 that perf events follow."""
    if "perf_event" in Path("/proc/self/cgroup").read_text():
        return None
    roots = Path("/sys/fs/cgroup"), Path("/sys/fs/cgroup/unified")
    return next((root for root in roots if os.access(root / "cgroup.controllers", os.F_OK) and os.access(root, os.W_OK)), None)


def new_slice():
    return Path(tempfile.mkdtemp(prefix="stubscope_test", suffix=".slice", dir=cgroup_root()))


def move(pid, cgroup):
    cgroup.mkdir(parents=True, exist_ok=True)
    (cgroup / "cgroup.procs").write_text(str(pid))


def inside(cgroup):
    """Keyword arguments of Popen, which start a process as systemd does: fork, move, exec."""
    return {"preexec_fn": lambda: move(os.getpid(), cgroup)}


def remove(cgroup):
    """With its processes, and all below it."""
    for child in cgroup.iterdir():
        if child.is_dir():
            remove(child)
    while "populated 1" in (cgroup / "cgroup.events").read_text():
        for pid in (cgroup / "cgroup.procs").read_text().split():
            try:
                os.kill(int(pid), signal.SIGKILL)
            except ProcessLookupError:
                pass
        time.sleep(0.01)
    cgroup.rmdir()
