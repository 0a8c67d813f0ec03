"""A command under `record` has the exit status, standard output and files that it has alone."""

import os
import shutil
import signal

from support.scenario import STUBSCOPE
from versions import PHP_JIT, PROGRAMS, RuntimeScenario

BRIEFLY = 0.15
RATIO_PHP = PROGRAMS / "ratio.php"
UNSEEN_UNTIL_ITS_END = ("sh", "-c", 'kill -STOP $PPID; "$@"; s=$?; kill -CONT $PPID; exit $s', "sh")


class Commands(RuntimeScenario):
    def test_a_shell_script(self):
        (self.work / "run.sh").write_text("echo one >a; mv a b; ls -A; cat b; exit 3")
        self.assertEqual(self.both_ways("sh", "run.sh", status=3).stdout, "b\nrun.sh\none\n")

    def test_make(self):
        self.need_tools("make")
        (self.work / "Makefile").write_text("b: a\n\tcp a b; ls -A\na:\n\techo made >a\n")
        self.assertIn("Makefile\na\nb\n", self.both_ways("make", "-j2").stdout)

    def test_a_command_that_prompts(self):
        script = "printf 'Name: '; read name; echo \"hello, $name\""
        report = self.both_ways("sh", "-c", script, input="you\n")
        self.assertEqual(report.stdout, "Name: hello, you\n")

    def test_the_comparison_sees_a_file_that_came_and_went(self):
        script = "grep -q stubscope /proc/$PPID/comm && touch brief; rm -f brief"
        with self.assertRaisesRegex(AssertionError, "(?s)'brief'.*appeared"):
            self.both_ways("sh", "-c", script)

    def test_a_script_with_a_runtimes_name_gets_no_option(self):
        for name in ("php-fpm-healthcheck", "qemu-system-mine"):
            (self.work / name).write_text('#!/bin/sh\necho "$@"')
            (self.work / name).chmod(0o755)
            self.assertEqual(self.both_ways(f"./{name}", "-v").stdout, "-v\n")

    def test_publish_takes_a_known_runtime_and_a_command(self):
        for arguments, message in (
            (["--publish", "perl", "--", "true"], "no runtime 'perl'; there are .*python"),
            (["--publish", "python", "-p", 1], "--publish python needs a command"),
            (["--publish", "python", "--no-publish", "--", "true"], "either"),
        ):
            result = self.stubscope("record", "-o", self.output, *arguments, status=2)
            self.assertRegex(result.stderr, message)


class Python(RuntimeScenario):
    def test_deep_recursion(self):
        script = """if True:
            import sys
            sys.setrecursionlimit(20000)
            def deep(n): return n and deep(n - 1) + 1
            print(deep(9000))"""
        self.assertEqual(self.both_ways("python3", "-c", script).stdout, "9000\n")

    def test_the_summary_gives_the_switch_only_to_those_who_lack_it(self):
        command = ["--", "python3", PROGRAMS / "ratio.py", BRIEFLY, 1]
        self.assertIn("give record --publish python", self.record(*command).stderr)
        report = self.record("--publish", "python", *command)
        self.assertNotIn("--publish", report.stderr)
        is_old = self.version_of("python3", "--version") < (3, 12)
        self.assertEqual("3.12 or later" in report.stderr, is_old)

    def test_only_a_map_that_the_program_writes_itself_stays(self):
        writes = "print('1 1 mine', file=open(f'/tmp/perf-{os.getpid()}.map', 'a'))"
        for action, left in (("pass", []), (writes, ["perf"])):
            script = f"import os; {action}; print(os.getpid())"
            report = self.record("--publish", "python", "--", "python3", "-c", script)
            self.assertEqual(self.files_in_tmp(int(report.stdout)), left)


class Erlang(RuntimeScenario):
    def erl(self, program):
        self.need_tools("erl")
        return "erl", "-noshell", "-eval", program + ", halt()."

    def test_a_deep_stack_takes_the_same_memory(self):
        program = """Size = fun(_, _) -> process_info(self(), stack_size) end,
            Deep = fun(1, _) -> Size(1, 1); (_, Found) -> Found end,
            {_, Words} = lists:foldr(Deep, none, lists:duplicate(10000, 0) ++ [1]),
            io:format("~p", [Words])"""
        self.assertGreater(int(self.both_ways(*self.erl(program)).stdout), 10000)

    def test_only_an_emulator_that_is_known_to_have_a_jit_gets_the_option(self):
        self.assertNotIn("JPperf", self.record("--", "env").stdout)
        program = 'io:put_chars([os:cmd("env"), " ", os:getpid()])'
        report = self.record("--", *self.erl(program))
        self.assertNotIn("JPperf", report.stdout)
        self.assertEqual(self.files_in_tmp(int(report.stdout.split()[-1])), [])
        for name, text in (("bin/app", "#!/bin/sh\nenv"), ("erts-13.1/bin/beam.smp", "no JIT")):
            (self.work / name).parent.mkdir(parents=True)
            (self.work / name).write_text(text)
            (self.work / name).chmod(0o755)
        self.assertNotIn("JPperf", self.record("--", self.work / "bin/app").stdout)

    def test_nothing_appears_in_tmp_if_it_works_there(self):
        program = 'io:format("~p", [filelib:wildcard("jit-" ++ os:getpid() ++ ".dump")])'
        self.assertEqual(self.record("--", *self.erl(program), cwd="/tmp").stdout, "[]")

    def test_it_starts_with_frame_pointers_and_leaves_nothing(self):
        report = self.record("--publish", "erlang", "--", *self.erl("io:put_chars(os:getpid())"))
        self.assertEqual(self.files_in_tmp(int(report.stdout)), [])


class LuaJIT(RuntimeScenario):
    HOT = "local n = 0; for i = 1, 1e5 do n = n + i end; print(n, mine, jit and jit.status())"

    def setUp(self):
        super().setUp()
        self.need_tools("luajit", "lua5.4")

    def test_the_users_own_start_up_code_runs_in_either_lua(self):
        (self.work / 'my "init".lua').write_text("mine = 'file'")
        for lua in ("luajit", "lua5.4"):
            for value, mine in (('@my "init".lua', "file"), ("mine = 'code' -- note", "code")):
                report = self.both_ways(lua, "-e", self.HOT, env={"LUA_INIT": value})
                self.assertIn(f"\t{mine}\t", report.stdout)

    def test_it_is_named_and_leaves_nothing(self):
        report = self.both_ways("luajit", PROGRAMS / "ratio.lua", BRIEFLY)
        self.assertGreater(report.weight(r";main;.*ratio.lua:5"), 50, report.stderr)
        self.assertEqual(list(self.dir.iterdir()), [])

    def test_a_jit_that_is_off_stays_off(self):
        self.assertIn("\tfalse", self.both_ways("luajit", "-joff", "-e", self.HOT).stdout)

    def test_it_starts_once_our_files_are_gone(self):
        build = self.private_build()
        for gone in ("lib/libperfmap.so.0", "lib/stubscope"):
            script = f'mv {build}/{gone} gone; luajit -e "{self.HOT}" 2>&1; mv gone {build}/{gone}'
            report = self.record("--", "sh", "-c", script, program=build / "bin" / STUBSCOPE.name)
            self.assertRegex(report.stdout, r"^5000050000\tnil\ttrue.*\n$")

    def test_the_summary_tells_of_one_that_ignores_the_variable(self):
        command = ("luajit", "-E", PROGRAMS / "ratio.lua", BRIEFLY)
        self.assert_remedy(self.record("--", *command), "without -E")
        self.assert_remedy(self.record("--", *UNSEEN_UNTIL_ITS_END, *command), "without -E")


class Ruby(RuntimeScenario):
    STATE = """p (RubyVM::YJIT.enabled? rescue nil), RUBY_DESCRIPTION, $0, ARGV, $VERBOSE, $:
        p defined?(Gem), (RubyVM::YJIT.enable rescue nil), $stdout, $stdout.sync"""

    def setUp(self):
        super().setUp()
        self.has_switch = self.version_of("ruby", "--version") >= (3, 3)

    def test_it_survives_running_out_of_descriptors(self):
        script = """Process.setrlimit(:NOFILE, 40); files = []
            def add(a) = a + 1
            begin; loop { files << open("/dev/null") }
            rescue Errno::EMFILE; 99.times { add(_1) }; end"""
        self.both_ways("ruby", "-e", script, env={"RUBY_YJIT_ENABLE": 1})

    def test_with_its_switch_the_jit_and_the_users_options_stay_as_they_were(self):
        (self.work / "state.rb").write_text(self.STATE)
        (self.work / "sub").mkdir()
        script = "ruby state.rb '' -C; ruby <state.rb; RUBYOPT='-w --yjit' ruby state.rb; "
        script += "ruby -C sub ../state.rb"
        self.both_ways("sh", "-c", script, record=["--publish", "ruby"])

    def test_a_jit_that_the_program_turns_on_is_named_and_its_map_removed(self):
        if not self.has_switch:
            self.skipTest("YJIT names its code from 3.3")
        script = f"RubyVM::YJIT.enable; $0 = 'worker'; p $$; load '{PROGRAMS}/ratio.rb'"
        report = self.record("--publish", "ruby", "--", "ruby", "-e", script, BRIEFLY)
        self.assertGreater(report.weight(r"\bheavy\b"), 30)
        self.assertEqual(self.files_in_tmp(int(report.stdout.split()[0])), [])
        self.assert_remedy(self.record("--", "ruby", "-e", script, BRIEFLY), "--publish ruby")


class PHP(RuntimeScenario):
    def setUp(self):
        super().setUp()
        self.has_jit = self.version_of("php", "--version") >= (8,)

    def test_its_configuration_looks_the_same_and_its_jit_stays_off(self):
        state = "var_dump(@opcache_get_status()['jit']['on']);"
        self.both_ways("php", "--ini")
        self.both_ways("sh", "-c", "php --ini")
        self.both_ways("php", "-r", f"if (function_exists('opcache_get_status')) {state}")

    def test_with_its_switch_the_users_settings_still_load(self):
        (self.work / "mine.ini").write_text("precision=7")
        script = "echo ini_get('precision'), implode(' ', get_loaded_extensions());"
        for env in ({}, {"PHP_INI_SCAN_DIR": ""}, {"PHP_INI_SCAN_DIR": f":{self.work}"}):
            self.both_ways("env", "php", "-r", script, env=env, record=["--publish", "php"])

    def test_a_forked_worker_is_named_and_nothing_stays(self):
        if not self.has_jit:
            return self.assertEqual(self.both_ways("php", *PHP_JIT, "-r", "echo 1;").stdout, "1")
        shutil.copy(RATIO_PHP, self.work)
        (self.work / "fork.php").write_text(
            '<?php echo getmypid(), " "; pcntl_fork() ? pcntl_wait($status) : require "ratio.php";'
        )
        command = ["php", *PHP_JIT, "fork.php", BRIEFLY]
        report = self.record("--", *command, cwd=self.work)
        self.assertGreater(report.weight(r"\bheavy\b"), 50, report.stderr)
        self.assertNotIn("went unnamed", report.stderr)
        self.assertEqual(self.files_in_tmp(int(report.stdout.split()[0])), [])
        self.assert_remedy(self.record("--", "env", *command, cwd=self.work), "--publish php")

    def test_files_that_an_ini_file_asks_for_stay(self):
        if not self.has_jit:
            self.skipTest("PHP has a JIT from 8.0")
        ini = self.work / "php.ini"
        for text, options, env, left in (
            ("opcache.jit_debug = 32", [], {"PHPRC": self.work}, ["jit", "perf"]),
            ("opcache.jit_debug=48", [], {"PHP_INI_SCAN_DIR": f":{self.work}"}, ["jit", "perf"]),
            ("opcache.jit_debug=48", ["-c", ini], {}, ["jit", "perf"]),
            ("", ["-d", "opcache.jit_debug=48"], {}, ["jit", "perf"]),
            (";opcache.jit_debug=48\nopcache.jit_debug=0", ["-c", ini], {}, []),
        ):
            ini.write_text(text)
            command = ["php", *options, *PHP_JIT, "-r", "echo getmypid();"]
            self.assertEqual(self.files_in_tmp(int(self.record("--", *command, env=env).stdout)), left)

    def test_the_map_of_a_program_that_it_starts_stays(self):
        script = "system('sleep 0.05; echo 1 1 mine >/tmp/perf-$$.map; echo $$');"
        report = self.record("--", "php", *PHP_JIT, "-r", script)
        self.assertEqual(self.files_in_tmp(int(report.stdout)), ["perf"])

    def test_nothing_appears_in_tmp_if_it_works_there(self):
        script = "echo count(glob('{jit,perf}-' . getmypid() . '.*', GLOB_BRACE));"
        self.assertEqual(self.record("--", "php", *PHP_JIT, "-r", script, cwd="/tmp").stdout, "0")

    def test_a_running_worker_is_named_from_its_masters_jitdump(self):
        if not self.has_jit:
            self.skipTest("PHP has a JIT from 8.0")
        script = f'<?php pcntl_fork() && exit; echo getmypid(), "\\n"; require "{RATIO_PHP}";'
        (self.work / "daemon.php").write_text(script)
        master = self.start("php", *PHP_JIT, "-dopcache.jit_debug=48", self.work / "daemon.php", 60)
        worker = int(master.stdout.readline())
        self.addCleanup(os.kill, worker, signal.SIGKILL)
        self.files_in_tmp(master.pid)
        self.assertGreater(self.record_running(worker, BRIEFLY).weight(r"\bheavy\b"), 0)

    def test_under_p_only_a_jit_that_is_on_gets_advice(self):
        for options in ([], PHP_JIT):
            (self.work / "wait.php").write_text(f'<?php echo "\\n"; require "{RATIO_PHP}";')
            php = self.start("php", *options, self.work / "wait.php", 60)
            php.stdout.readline()
            report = self.record_running(php.pid, BRIEFLY)
            self.stop(php)
            self.assertEqual("jit_debug=48" in report.stderr, self.has_jit and bool(options))

    def test_under_p_a_setting_that_it_has_is_not_advised(self):
        if not self.has_jit:
            self.skipTest("PHP has a JIT from 8.0")
        (self.work / "wait.php").write_text(f'<?php echo "\\n"; require "{RATIO_PHP}";')
        options = ["-dopcache.jit_debug=48", "-dopcache.jit_debug=0"]
        php = self.start("php", *PHP_JIT, *options, self.work / "wait.php", 60)
        php.stdout.readline()
        self.assert_remedy(self.record_running(php.pid, BRIEFLY), "the setting is off")


class QEMU(RuntimeScenario):
    def test_a_guest_that_reuses_descriptors_keeps_its_file(self):
        self.need_x86_64()
        self.need_tools("qemu-x86_64")
        self.both_ways("qemu-x86_64", "/bin/sh", "-c", "exec 3>out; echo mine >&3")

    def test_a_system_starts_in_any_version(self):
        if not shutil.which("qemu-system-x86_64"):
            self.skipTest("only scripts/compat has qemu-system-x86_64")
        self.both_ways(*self.pc_with_firmware(1), status=1)
        command = self.pc_with_firmware(4000)
        report = self.record("--", *UNSEEN_UNTIL_ITS_END, *command, status=1)
        self.assert_remedy(report, "started with -perfmap")
        self.assert_remedy(self.record("--", *command, status=1, cwd="/tmp"), "the working folder")
