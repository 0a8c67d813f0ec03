"""Runs commands in time namespaces."""

import time
from pathlib import Path

from support.scenario import TEST_BIN

SECOND = 10**9
AHEAD = 3600 * SECOND
FRACTION = 7200 * SECOND + 333_333_333
# No clock may fall below zero.
BEHIND = -min(100, int(time.monotonic()) // 2) * SECOND


def spelled(offset):
    return "%d %d" % divmod(offset, SECOND)


def shifted(monotonic, boottime=None):
    """What goes before a command."""
    boottime = monotonic if boottime is None else boottime
    return (TEST_BIN / "clocks-enter", spelled(monotonic), spelled(boottime)) if monotonic else ()


def need_time_namespaces(test):
    test.need_root("a time namespace")
    if not Path("/proc/self/ns/time").exists():
        test.skipTest("this kernel has no time namespaces")
