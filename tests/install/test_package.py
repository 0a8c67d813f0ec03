"""The .deb from CPack holds the whole product, and the product runs from it."""

import re

from support.scenario import BUILD, Scenario

EXPECTED = (
    "usr/bin/stubscope",
    "usr/bin/stubscoped",
    "usr/include/stubscope/perfmap.h",
    "usr/include/stubscope/stubgen.h",
    "usr/lib/**/libperfmap.so.0",
    "usr/lib/**/libperfmap.a",
    "usr/lib/**/libstubgen.so.0",
    "usr/lib/**/libstubgen.a",
    "usr/lib/**/libstubscope-jvmti.so",
    "usr/lib/**/stubscope-v8.node",
    "usr/lib/**/stubscope-v8-*-before-libasan.so",
    "usr/lib/**/stubscope/luajit.lua",
    "usr/lib/**/stubscope/php/stubscope.ini",
    "usr/lib/**/stubscope/ruby/rubygems.rb",
    "usr/lib/**/pkgconfig/perfmap.pc",
    "usr/lib/**/cmake/stubscope/stubscope-config.cmake",
    "usr/lib/systemd/system/stubscoped.service",
    "usr/lib/systemd/system/stubscoped.socket",
    "usr/lib/systemd/system/stubscope-clean.timer",
    "usr/lib/systemd/system/stubscope-record.service",
    "usr/lib/systemd/system/stubscope-record@.service",
    "usr/lib/sysusers.d/stubscope.conf",
    "usr/lib/tmpfiles.d/stubscope.conf",
    "usr/share/bash-completion/completions/stubscope",
    "usr/share/man/man1/stubscope.1.gz",
    "usr/share/doc/stubscope/changelog.gz",
    "usr/share/doc/stubscope/docs/reference/daemon.md",
)

# The licence and the maintainer's address are the owner's to give. The symbols stay on purpose.
ACCEPTED_ERRORS = {"no-copyright-file", "malformed-contact", "unstripped-binary-or-object"}


class Package(Scenario):
    def test_contents(self):
        self.need_tools("cpack", "dpkg-deb", "dpkg-shlibdeps", "file")
        cpack = self.run_command("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", self.scratch)
        self.assertNotIn("Warning", cpack.stderr)
        [package] = self.scratch.glob("stubscope_*.deb")
        root = self.scratch / "root"
        self.run_command("dpkg-deb", "--raw-extract", package, root)

        self.assertEqual([pattern for pattern in EXPECTED if not any(root.glob(pattern))], [])
        depends = self.run_command("dpkg-deb", "--field", package, "Depends").stdout
        for library in ("libc6", "libbpf", "libdw", "libsystemd", "libzstd"):
            self.assertIn(library, depends)
        [agent] = root.rglob("libstubscope-jvmti.so")
        self.assertIn(" .symtab ", self.run_command("readelf", "-SW", agent).stdout)
        self.run_command(root / "usr/bin/stubscoped", "--workload", "0.05")

        self.need_tools("lintian")
        lint = self.run_command("lintian", "--no-cfg", "--fail-on", "none", package).stdout
        errors = re.findall(r"^E: stubscope: (\S+)", lint, re.MULTILINE)
        self.assertIn("unstripped-binary-or-object", errors)
        self.assertLessEqual(set(errors), ACCEPTED_ERRORS, lint)
