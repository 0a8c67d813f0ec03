"""A command that runs JVMs has the same outcome under record as alone."""

import re
import shlex
import shutil
import zipfile
from pathlib import Path

from jdks import AGENT, CLASSES, JvmScenario, Puppet, on_every_jdk, on_one_jdk, version_of
from support.both_ways import BothWaysScenario

ROUNDS = 2500
E_MACHINE, EM_RISCV = 18, 243
NAMED = r"Ratio\.main;Ratio\.three"
HELLO = "class Hello { public static void main(String[] a) { System.out.println(a.length); } }"
PRINTS_COMMAND_LINE = """class Line { public static void main(String[] a) {
    System.out.println(ProcessHandle.current().info().commandLine()); } }"""
POM = """<project><modelVersion>4.0.0</modelVersion>
<groupId>a</groupId><artifactId>b</artifactId><version>1</version></project>"""


class JavaCommands(JvmScenario, BothWaysScenario):
    def setUp(self):
        super().setUp()
        self.env.update(JAVA_HOME=str(self.jdk), PATH=f"{self.jdk}/bin:{self.env['PATH']}")

    def start(self, *command, **options):
        """A JVM that waits for the end of its input gets it only once record has dealt with it."""
        process = super().start(*command, **options)
        if command[1] == "record":
            self.wait_until_attached(process, "Ratio|@/dev/stdin")
        return process

    def ratio(self, *flags, **options):
        return self.java(*flags, "Ratio", ROUNDS, "wait", **options)

    def script(self, *flags, before="", after=""):
        return ("sh", "-c", f"{before}{shlex.join(map(str, self.ratio(*flags)))}{after}")

    def assert_named(self, report):
        self.assertGreater(report.weight(NAMED), 0, report.stderr)
        self.assertNotIn("went unnamed", report.stderr)

    def has_our_glibc(self):
        return b"/root/usr/lib/" not in (self.jdk / "bin/java").read_bytes()

    def assert_quiet(self, report):
        self.assertNotIn("Picked up", report.stderr)
        # A JDK that was unpacked with a glibc of its own is attached to, and warns of that.
        if self.has_our_glibc():
            self.assertNotIn("WARNING", report.stderr)

    def assert_unnamed(self, report, remedy):
        self.assertRegex(report.stderr, rf"\(pid \d+\).* went unnamed: .*{re.escape(remedy)}")


class Commands(JavaCommands):
    @on_every_jdk
    def test_java_itself_has_the_agent_but_does_not_list_it(self):
        report = self.both_ways(*self.ratio())
        self.assert_named(report)
        self.assert_quiet(report)

    @on_every_jdk
    def test_javac_itself_has_the_agent_also_in_tmp(self):
        (self.work / "Hello.java").write_text(HELLO)
        folder = "/tmp" if self.has_our_glibc() else self.work
        waits = () if self.has_our_glibc() else ("@/dev/stdin",)  # for the attach
        report = self.both_ways("javac", *waits, self.work / "Hello.java", cwd=folder)
        self.assertGreater(report.weight(r"JavaMain.*com\.sun\.tools\.javac"), 0, report.stderr)
        self.assert_quiet(report)

    @on_one_jdk
    def test_a_program_with_an_option_called_version(self):
        self.assert_named(self.both_ways(*self.script(after=" -version")))

    @on_every_jdk
    def test_a_launcher_that_reads_the_version(self):
        before = "java -version 2>&1; env | grep -E 'JAVA|JDK'; "
        self.assert_named(self.both_ways(*self.script(before=before)))

    @on_every_jdk
    def test_a_redirected_standard_error_gets_no_warning(self):
        script = self.script(after=" 2>log")
        # There, the flag does not stop the warning.
        has_flag = version_of(self.jdk) > 8
        env = {"JAVA_TOOL_OPTIONS": "-XX:+EnableDynamicAgentLoading"} if has_flag else {}
        report = self.both_ways(*script, env=env)
        if version_of(self.jdk) >= 21:
            self.assert_unnamed(report, "-XX:+EnableDynamicAgentLoading, or record with --publish")
            self.assert_named(self.record("--publish", "java", "--", *script))
            flag = "-XX:+EnableDynamicAgentLoading"
            self.assert_named(self.both_ways(*script, env={"JDK_JAVA_OPTIONS": flag}))
            report = self.both_ways(*self.script(flag, after=" 2>log"))
        self.assert_named(report)

    @on_every_jdk
    def test_without_signals_and_without_attaching(self):
        self.assert_named(self.both_ways(*self.script("-Xrs")))
        self.assert_unnamed(self.both_ways(*self.script("-XX:+DisableAttachMechanism")), "-agentpath")

    @on_one_jdk
    def test_tmp_as_the_working_folder(self):
        report = self.both_ways(*self.script(before="cd /tmp; "))
        self.assert_unnamed(report, "another folder")

    @on_every_jdk
    def test_javac_and_jar(self):
        (self.work / "Hello.java").write_text(HELLO)
        jar = "jar" if version_of(self.jdk) < 26 else "java -m jdk.jartool"
        script = f"javac @/dev/stdin Hello.java && {jar} cfe a.jar Hello Hello.class && java -jar a.jar 1 2"
        report = self.both_ways("sh", "-c", script, varying=("a.jar",))
        self.assertGreater(report.weight(r"JavaMain.*com\.sun\.tools\.javac"), 0, report.stderr)

    @on_one_jdk
    def test_a_chroot_without_our_files(self):
        self.need_root("chroot")
        root = self.scratch / "root"
        folders = [name for name in ("usr", "lib", "lib64", "etc", "proc") if Path("/", name).exists()]
        jdk = Path(str(self.jdk).split("/root/usr/")[0])  # with any libraries that came with it
        binds = {f"/{name}": name for name in folders} | {jdk: jdk.relative_to("/")}
        for folder in (*binds.values(), "tmp", self.dir.relative_to("/")):
            (root / folder).mkdir(parents=True, exist_ok=True)
        shutil.copytree(CLASSES, root / "classes")
        mounts = "".join(f"mount --rbind {old} {root / new} && " for old, new in binds.items())
        java = shlex.join(map(str, self.ratio(classes="/classes")))
        self.assert_named(self.both_ways("unshare", "-m", "sh", "-c", f"{mounts}chroot {root} {java}"))


class Misfits(JavaCommands):
    """JDKs of links to the real one, but for one file."""

    def change(self, name):
        real = (self.jdk / "bin/java").resolve().parents[1]
        self.jdk = self.scratch / "jdk"
        self.run_command("cp", "-rsT", real, self.jdk)
        # The launcher and the JVM find the JDK from their own real paths.
        for file in ("bin/java", *(path.relative_to(real) for path in real.glob("lib/**/libj[lv][im].so"))):
            (self.jdk / file).unlink()
            shutil.copy(real / file, self.jdk / file)
        return self.jdk / name

    @on_one_jdk
    def test_a_launcher_whose_loader_only_ends_like_ours_gets_no_argument(self):
        self.need_tools("patchelf")
        java = self.change("bin/java")
        ours = Path(self.run_command("patchelf", "--print-interpreter", java).stdout.strip())
        other = self.scratch / ours.relative_to("/")
        other.parent.mkdir(parents=True)
        other.symlink_to(ours)
        self.run_command("patchelf", "--set-interpreter", other, java)
        (self.work / "Line.java").write_text(PRINTS_COMMAND_LINE)
        self.assertNotIn("agentpath", self.both_ways(java, "Line.java").stdout)

    @on_one_jdk
    def test_a_jvm_without_hotspots_tables_is_not_touched(self):
        libjvm = self.change("lib/server/libjvm.so")
        libjvm.write_bytes(libjvm.read_bytes().replace(b"gHotSpotVMStructs", b"gHotSpotVMStructz"))
        self.assert_unnamed(self.both_ways(*self.ratio()), "it is not HotSpot")

    @on_one_jdk
    def test_a_jvm_of_another_processor_is_not_touched(self):
        """The JVM's header changes only once it has been loaded."""
        libjvm = self.change("lib/server/libjvm.so")
        jvm = Puppet(self)
        with libjvm.open("r+b") as file:
            file.seek(E_MACHINE)
            file.write(EM_RISCV.to_bytes(2, "little"))
        self.assertIn("another processor", self.stubscope("attach", jvm.pid, status=1).stderr)
        self.assertRegex(self.record("-d", 0.05, "-p", jvm.pid).stderr, "unnamed: .*another processor")
        self.assertEqual(jvm.finish(), [])

    def rename_libc(self):
        libjvm = self.change("lib/server/libjvm.so")
        libjvm.write_bytes(libjvm.read_bytes().replace(b"libc.so.6", b"libk.so.6"))
        (libc,) = re.findall(r"libc\.so\.6 => (\S+)", self.run_command("ldd", "/bin/sh").stdout)
        libjvm.with_name("libk.so.6").symlink_to(libc)
        return {"LD_LIBRARY_PATH": str(libjvm.parent)}

    @on_one_jdk
    def test_a_jvm_that_does_not_link_glibc_is_not_touched(self):
        env = self.rename_libc()
        self.assert_unnamed(self.both_ways(*self.ratio(), env=env), "it does not use glibc")

    @on_one_jdk
    def test_such_a_jvm_is_served_by_the_agent_that_it_has(self):
        theirs = shutil.copy(AGENT, self.scratch)
        jvm = Puppet(self, f"-agentpath:{theirs}", env=self.rename_libc())
        self.stubscope("attach", "--probes", jvm.pid)
        jvm.probe("Interpreter::iadd")
        self.stubscope("detach", jvm.pid)
        maps = Path(f"/proc/{jvm.pid}/maps").read_text()
        self.assertEqual(set(re.findall(r"\S*jvmti\.so", maps)), {theirs})
        self.assertEqual(jvm.finish(), [])


class Maven(JavaCommands):
    @on_one_jdk
    def test_validate(self):
        self.need_tools("mvn")
        (self.work / "pom.xml").write_text(POM)
        repository = f"-Dmaven.repo.local={self.scratch}/repository"
        report = self.both_ways("mvn", "--offline", "-q", "-B", repository, "validate")
        self.assertGreater(report.weight(r"JavaMain.*org\.apache\.maven"), 0, report.stderr)


class Archives(JavaCommands):
    def setUp(self):
        super().setUp()
        self.jar = self.scratch / "ratio.jar"
        with zipfile.ZipFile(self.jar, "w") as jar:
            jar.write(CLASSES / "Ratio.class", "Ratio.class")

    def archived_classes(self, *flags):
        log = self.run_command(*self.ratio(*flags, "-verbose:class", classes=self.jar), cwd=self.work)
        return set(re.findall(r"(\S+?)(?:/0x\w+)? source: shared objects file \(top", log.stdout))

    @on_every_jdk
    def test_an_archive_at_exit_holds_the_same_classes(self):
        self.need_jdk(17, "dynamic archives")
        self.run_command(self.jdk / "bin/java", "-Xshare:dump", "-XX:SharedArchiveFile=base.jsa")
        base = f"-XX:SharedArchiveFile={self.scratch}/base.jsa"
        (self.scratch / "flags").write_text("ArchiveClassesAtExit=a.jsa")
        (self.scratch / "options").write_text(f'{base} "-XX:Flags={self.scratch}/flags"')
        command = self.ratio(f"@{self.scratch}/options", classes=self.jar)
        self.assert_named(self.both_ways(*command, varying=("a.jsa",)))
        recorded = self.archived_classes(f"{base}:a.jsa")
        self.run_command(*command, cwd=self.work)
        self.assertIn("Ratio", recorded)
        self.assertEqual(recorded, self.archived_classes(f"{base}:a.jsa"))

    @on_every_jdk
    def test_a_static_archive(self):
        flags = ("-XX:+UnlockDiagnosticVMOptions", "-XX:SharedArchiveFile=a.jsa", "-Xshare:dump")
        # JDK 8 and 11 print times and addresses.
        report = self.both_ways("sh", "-c", f"exec java {' '.join(flags)} >/dev/null", varying=("a.jsa",))
        self.assert_unnamed(report, "-Xshare:dump")

    @on_every_jdk
    def test_an_archive_that_a_variable_asks_for(self):
        self.need_jdk(21, "-XX:+AutoCreateSharedArchive")
        env = {"JDK_JAVA_OPTIONS": "-XX:+AutoCreateSharedArchive -XX:SharedArchiveFile=a.jsa"}
        command = self.ratio("-Xlog:disable", classes=self.jar)
        self.assert_named(self.both_ways(*command, varying=("a.jsa",), env=env))

    @on_every_jdk
    def test_an_aot_cache_is_made_and_used(self):
        self.need_jdk(25, "-XX:AOTCacheOutput")
        # The helper that starts processes does not run in a JDK that was unpacked with its glibc.
        fork = "-Djdk.lang.Process.launchMechanism=FORK"
        env = {"JAVA_TOOL_OPTIONS": f"-XX:AOTCacheOutput=a.aot {fork}"}
        script = ("sh", "-c", f"exec {shlex.join(map(str, self.ratio(classes=self.jar)))} >/dev/null")
        self.assert_unnamed(self.both_ways(*script, varying=("a.aot*",), env=env), "AOTCacheOutput")
        flags = ("-XX:AOTMode=on", "-XX:AOTCache=a.aot")
        self.assert_named(self.both_ways(*self.ratio(*flags, classes=self.jar)))
