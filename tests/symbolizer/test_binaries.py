"""Names from ELF files and the kernel, in real recordings of processes that have exited."""

import re
import shutil
from pathlib import Path

from support.scenario import TEST_BIN
from support.tools import perf_record, perf_samples
from symbolizer.recordings import RecordingScenario

NATIVE = TEST_BIN / "symbolizer_native"
OTHER_BUILD = TEST_BIN / "symbolizer.generated"
MANGLED_FILL = "_ZN8geometry4GridIlE4fillEv"
FILL = "geometry::Grid<long>::fill"


class Binaries(RecordingScenario):
    def setUp(self):
        super().setUp()
        self.program = Path(shutil.copy(NATIVE, self.scratch / "program"))

    def objcopy(self, *arguments):
        self.need_tools("objcopy")
        self.run_command("objcopy", *arguments)

    def split(self, *options):
        self.objcopy("--only-keep-debug", *options, "program", "program.debug")
        self.objcopy("--strip-all", "--add-gnu-debuglink=program.debug", *options, "program")
        return self.scratch / "program.debug"

    def test_program_vdso_and_kernel_agree_with_perf(self):
        self.need_root("sampling the kernel")
        data = perf_record(self, self.program, options=("-g", "-c", "1000000"))
        ours = self.flame(data, "--mark-kinds")
        leaves = [sample.frames[0] for sample in perf_samples(self, data) if sample.frames]
        # The kernel and libc each have a strcmp.
        theirs = [leaf.symbol + "_[k]" * ("kernel" in leaf.file) for leaf in leaves]
        in_kernel = [name for name in theirs if name.endswith("_[k]")]
        self.assertIn(FILL, ours)
        self.assertTrue(in_kernel)
        for name in {FILL, *in_kernel}:
            share = theirs.count(name) / len(leaves)
            self.assertAlmostEqual(ours[name] / sum(ours.values()), share, 2, name)
        # Some kernels' vDSO does its work in functions that have no symbol.
        in_vdso = sum(ours[name] for name in ours if re.match(r"__vdso|__kernel_cl|\[vdso", name))
        share = sum(leaf.file == "[vdso]" for leaf in leaves) / len(leaves)
        self.assertAlmostEqual(in_vdso / sum(ours.values()), share, 2)

    def test_debug_file_by_link(self):
        for options in ((), ("--remove-section=.note.gnu.build-id",)):
            with self.subTest(options):
                shutil.copy(NATIVE, self.program)
                debug = self.split(*options)
                self.assertGreater(self.record(self.program)[FILL], 10)

                # Another build's names would be wrong.
                self.objcopy("--only-keep-debug", OTHER_BUILD, debug)
                self.assertGreater(self.record(self.program)["[program]"], 10)
                self.assertIn("install its debug symbols", self.summary)

    def test_program_and_debug_file_that_only_a_container_has(self):
        debug = self.split()
        notes = self.run_command("readelf", "-n", self.program).stdout
        first, rest = re.search(r"Build ID: (..)(\w+)", notes).groups()
        folder = f"/usr/lib/debug/.build-id/{first}"
        # An overlay, since /usr/lib/debug may be missing and must not be made outside.
        script = f"""mkdir -p lower/{folder.removeprefix("/usr/lib/")}
            cp {debug} lower/debug/.build-id/{first}/{rest}.debug; cp {self.program} inside
            mount -t overlay overlay -o lowerdir=/tmp/lower:/usr/lib /usr/lib; ./inside; cat"""
        self.assertGreater(self.record(*self.in_container(script), held=[f"{rest}.debug"])[FILL], 10)

    def test_program_deleted_before_the_report(self):
        leaves = self.record("sh", "-c", "./program; cat; rm program", held=["/program"])
        self.assertGreater(leaves[FILL], 10)

    def test_program_rebuilt_after_the_recording(self):
        data = perf_record(self, self.program)
        shutil.copy(OTHER_BUILD, self.program)
        self.assertGreater(self.flame(data)["[program]"], 10)
        self.assertIn("has changed since the recording", self.summary)

    def test_program_replaced_during_a_perf_recording(self):
        """perf lists the build ids of the files that are there at its end."""
        self.objcopy("--redefine-sym", f"{MANGLED_FILL}=successor", "program", "next")
        script = "./program; cp next program; ./program"
        leaves = self.flame(perf_record(self, "sh", "-c", script, build_ids=True))
        self.assertGreater(leaves["successor"], 0)
        self.assertGreater(leaves["[program]"], leaves["successor"] / 4)
        self.assertIn("has changed since the recording", self.summary)
