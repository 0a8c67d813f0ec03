"""What a process is doing, and a terminal to run one on."""

import fcntl
import os
import pty
import select
import signal
import termios
from pathlib import Path

from support.scenario import PATIENCE_SECONDS


def processor_ticks(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()
    return int(fields[11]) + int(fields[12])


def has_ended(pid):
    try:
        return ") Z " in Path(f"/proc/{pid}/stat").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return True


def is_stopped(pid):
    return ") T " in Path(f"/proc/{pid}/stat").read_text()


class Terminal:
    """Runs `stubscope record` as a terminal's foreground job."""

    def __init__(self, test, *arguments, **options):
        self.test, self.screen = test, ""
        self.keyboard, terminal = pty.openpty()
        test.addCleanup(os.close, self.keyboard)

        def take_terminal():
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            fcntl.ioctl(2, termios.TIOCSCTTY, 0)

        self.recorder = test.start_record(
            *arguments, stderr=terminal, start_new_session=True, preexec_fn=take_terminal, **options
        )
        os.close(terminal)

    def read_until(self, text):
        while text not in self.screen:
            ready, _, _ = select.select([self.keyboard], [], [], PATIENCE_SECONDS)
            self.test.assertTrue(ready, self.screen)
            self.screen += os.read(self.keyboard, 4096).decode()
        return self.screen

    def rest(self):
        """What is left to read, once record has ended."""
        try:
            return os.read(self.keyboard, 65536).decode()
        except OSError:
            return ""

    def ctrl_c(self):
        os.write(self.keyboard, b"\x03")
