"""Runs one scenario file: run.py BUILD_FOLDER FILE [Class.test ...]"""

import importlib
import os
import sys
import unittest
from pathlib import Path

ALL_SKIPPED = 77


def main(build, file, *names):
    os.environ["STUBSCOPE_BUILD"] = str(Path(build).resolve())
    file = Path(file).resolve()
    sys.path[:1] = [str(file.parent), str(Path(__file__).resolve().parents[1])]
    module = importlib.import_module(file.stem)
    loader = unittest.defaultTestLoader
    suite = loader.loadTestsFromNames(names, module) if names else loader.loadTestsFromModule(module)
    if suite.countTestCases() == 0:
        sys.exit(f"{file} has no tests")
    with importlib.import_module("support.private_tmp").private_tmp():
        result = unittest.TextTestRunner(verbosity=2).run(suite)
    for test, reason in result.skipped:
        print(f"SKIP: {test.id()}: {reason}")
    if not result.wasSuccessful():
        return 1
    return ALL_SKIPPED if len(result.skipped) >= result.testsRun else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
