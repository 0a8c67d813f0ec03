"""The words to put before a program of the build: none, unless it is for another processor."""

import platform
import re

from support.scenario import BUILD

_CACHE = dict(re.findall(r"^(\w+):\w+=(.*)$", (BUILD / "CMakeCache.txt").read_text(), re.M))
EMULATOR = [word for word in _CACHE.get("CMAKE_CROSSCOMPILING_EMULATOR", "").split(";") if word]
PROCESSOR = _CACHE.get("STUBSCOPE_TARGET", platform.machine())
