"""Runs a command alone and under `record`, and requires that it cannot tell the difference."""

import ctypes
import os
import shutil
import struct
from collections import namedtuple

from support.recording import RecordingScenario, Report
from support.scenario import STUBSCOPE

IN_MOVED_TO, IN_CREATE = 0x80, 0x100
EVENT = struct.Struct("iIII")
libc = ctypes.CDLL(None, use_errno=True)

Outcome = namedtuple("Outcome", "status stdout files appeared")


class FolderWatch:
    """Learns the name of all that appears in the folders of a tree, however briefly."""

    def __init__(self, top):
        self.fd = libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        self.folders = {}
        for folder, _, _ in os.walk(top):
            watch = libc.inotify_add_watch(self.fd, os.fsencode(folder), IN_CREATE | IN_MOVED_TO)
            if watch < 0:
                raise OSError(ctypes.get_errno(), "cannot watch", folder)
            self.folders[watch] = os.path.relpath(folder, top)

    def finish(self):
        names = set()
        with open(self.fd, "rb", buffering=0) as events:
            while data := events.read(1 << 16):
                while data:
                    watch, _, _, size = EVENT.unpack_from(data)
                    name, data = data[EVENT.size : EVENT.size + size], data[EVENT.size + size :]
                    if name:
                        name = os.fsdecode(name.rstrip(b"\0"))
                        names.add(os.path.normpath(f"{self.folders[watch]}/{name}"))
        return names


class BothWaysScenario(RecordingScenario):
    """Put the command's files into `self.work`. Each run gets a fresh copy, at that same path."""

    def setUp(self):
        super().setUp()
        self.work = self.scratch / "work"
        self.work.mkdir()

    def run_and_watch(self, command, varying, options):
        def is_steady(name):
            return not any((self.work / name).match(pattern) for pattern in varying)

        watch = FolderWatch(self.work)
        result = self.run_command(*command, status=None, **{"cwd": self.work, **options})
        appeared = set(filter(is_steady, watch.finish()))
        files = {
            path.relative_to(self.work): path.is_file() and is_steady(path) and path.read_bytes()
            for path in self.work.rglob("*")
        }
        return Outcome(result.returncode, result.stdout, files, appeared), result.stderr

    def both_ways(self, *command, record=(), status=0, varying=(), program=STUBSCOPE, **options):
        """Compares the exit status, standard output, files, and names that came and went. Returns
        the report. `record` has options for it. `varying` has glob patterns for files whose bytes
        differ from run to run, and for temporary files with random names."""
        original = self.scratch / "work.original"
        shutil.copytree(self.work, original, symlinks=True)
        alone, stderr = self.run_and_watch(command, varying, options)
        self.assertEqual(alone.status, status, stderr)
        shutil.rmtree(self.work)
        original.rename(self.work)
        recorder = [program, "record", "-o", self.output, *record, "--"]
        recorded, stderr = self.run_and_watch([*recorder, *command], varying, options)
        for field in Outcome._fields:
            self.assertEqual(getattr(recorded, field), getattr(alone, field), f"{field}\n{stderr}")
        return Report(self.output, recorded.stdout, stderr)
