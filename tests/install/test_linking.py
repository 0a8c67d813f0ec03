"""What enters a user's process asks for no more than glibc 2.28 has. test_old_glibc.py runs it."""

import re

from support.scenario import BUILD, Scenario

GLIBC = r"libc\.so\.6|libdl\.so\.2|libpthread\.so\.0|ld-linux.*"
OLDEST = (2, 28)


class Linking(Scenario):
    def readelf(self, file, option):
        self.need_tools("readelf")
        return self.run_command("readelf", "-W", option, file).stdout

    def guests(self):
        names = ("libperfmap.so", "libstubgen.so", "libstubscope-jvmti.so", "stubscope-v8.node")
        return [BUILD / "lib" / name for name in names] + [*BUILD.glob("lib/stubscope-v8-*.so")]

    def test_they_need_glibc_alone(self):
        for file in self.guests():
            for needed in re.findall(r"NEEDED.*\[(.*)\]", self.readelf(file, "-d")):
                self.assertRegex(needed, rf"^({GLIBC}|libperfmap\.so\.0)$", file)

    def test_no_symbol_is_too_new(self):
        symbols = "".join(self.readelf(file, "--dyn-syms") for file in self.guests())
        versions = re.findall(r"(\w+)@GLIBC_(\d+)\.(\d+)", symbols)
        self.assertTrue(versions)
        too_new = {name for name, *version in versions if tuple(map(int, version)) > OLDEST}
        self.assertEqual(too_new, set(), "do without these, or see cmake/old_glibc")

    def test_the_owner_of_a_file_is_asked_of_libc(self):
        """Under fakeroot, a plain system call would find our own files to be another user's."""
        self.assertIn(" __fxstat@", self.readelf(BUILD / "lib/libperfmap.so", "--dyn-syms"))

    def test_none_has_static_tls(self):
        """musl's dlopen would refuse it, and glibc's once its small reserve is spent."""
        for file in self.guests():
            self.assertNotIn("STATIC_TLS", self.readelf(file, "-d"), file)

    def test_no_run_path_has_a_folder_that_others_may_write(self):
        """An empty entry is the working folder, and `attach` may copy an agent to /tmp."""
        for file in [*self.guests(), *BUILD.glob("bin/*")]:
            for path in re.findall(r"R(?:UN)?PATH.*\[(.*)\]", self.readelf(file, "-d")):
                self.assertRegex(file.name, r"^(libstubgen\.so|stubscoped?)$")
                for folder in path.split(":"):
                    self.assertRegex(folder, r"^\$ORIGIN", file)
