"""The runtimes that are first on the PATH, and what a test needs to run them."""

import os
import re
import struct
from pathlib import Path

from support.both_ways import BothWaysScenario
from support.scenario import perf_map_of

PROGRAMS = Path(__file__).parent / "programs"
PHP_JIT = [
    f"-dopcache.{setting}"
    for setting in ("enable_cli=1", "jit=tracing", "jit_buffer_size=8M", "file_update_protection=0")
]
# The firmware's loops, as QEMU names them.
FIRMWARE_HEAVY, FIRMWARE_LIGHT = "guest-0xffff0006", "guest-0xffff000b"


class RuntimeScenario(BothWaysScenario):
    def setUp(self):
        super().setUp()
        self.began = self.work.stat().st_mtime

    def version_of(self, *command):
        self.need_tools(command[0])
        banner = self.run_command(*command).stdout
        return tuple(map(int, re.search(r"\b\d+(\.\d+)?", banner)[0].split(".")))

    def otp_release(self):
        program = "io:put_chars(erlang:system_info(otp_release)), halt()."
        return self.version_of("erl", "-noshell", "-eval", program)[0]

    def need_x86_64(self):
        if os.uname().machine != "x86_64":
            self.skipTest("the guest is built for x86-64")

    def pc_with_firmware(self, rounds):
        """A command whose guest loops 30,000 and 10,000 times a round, then exits with status 1."""
        code = b"\xbb" + struct.pack("<H", rounds)  # mov bx, rounds
        for count in (30000, 10000):
            code += b"\xb9" + struct.pack("<H", count) + b"\xe2\xfe"  # mov cx, count; loop .
        code += b"\x4b\x75\xf3"  # dec bx; jnz round
        code += b"\xba\x01\x05\x31\xc0\xee"  # mov dx, 0x501; xor ax, ax; out dx, al
        firmware = self.scratch / "firmware"
        firmware.write_bytes(code.ljust(0xFFF0, b"\0") + b"\xe9\x0d\x00".ljust(16, b"\0"))
        options = "-M isapc -nodefaults -display none -device isa-debug-exit -bios".split()
        return ["qemu-system-x86_64", *options, firmware]

    def files_in_tmp(self, pid):
        """Without those that an earlier process with that pid left before the test."""
        paths = [Path(f"/tmp/jit-{pid}.dump"), perf_map_of(pid)]
        paths = [path for path in paths if path.exists() and path.stat().st_mtime >= self.began]
        for path in paths:
            self.addCleanup(path.unlink, missing_ok=True)
        return [path.name.split("-")[0] for path in paths]

    def assert_remedy(self, report, remedy):
        self.assertRegex(report.stderr, rf"\(pid \d+\) went unnamed: .*{re.escape(remedy)}")
