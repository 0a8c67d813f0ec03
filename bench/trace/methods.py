"""What tracing a Java method costs: for each call, beside the peers, and in Tomcat's throughput.
Each count that a tool gives is checked against the calls that were made."""

import json
import os
import re
import shutil
import signal
import statistics
import subprocess
import sys
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parents[1] / "tests"))
from support import tomcat

ASPROF = shutil.which(os.environ.get("ASPROF", "asprof"))
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
THREADS = len(os.sched_getaffinity(0))
BURSTS, BURST_SECONDS = 5, 0.1
NOT_INLINED = ("-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Calls::work")
REQUEST_PATH = ("org.apache.catalina.core.*.*", "org.apache.catalina.connector.*.*", "org.apache.jasper.servlet.*.*")
TOMCAT_METHODS, TOMCAT_ROUNDS, TOMCAT_TURNS = 100, 4, 10
QUIET_REQUESTS = 50_000


def run(*command):
    return subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True).stdout


def verdict(met):
    return "met" if met else "MISSED"


@contextmanager
def running(*command):
    with subprocess.Popen(list(map(str, command)), **PIPES) as process:
        try:
            yield process
        finally:
            process.terminate()
    Path(f"/tmp/perf-{process.pid}.map").unlink(missing_ok=True)


@contextmanager
def trace(stubscope, pid, *arguments):
    """Gives a dictionary, which has the counts by symbol afterwards."""
    with running(stubscope, "trace", "--json", "-p", pid, *arguments) as process:
        next(line for line in process.stderr if "tracing" in line)
        yield (counts := {})
        process.send_signal(signal.SIGINT)
        rows = map(json.loads, process.communicate()[0].splitlines())
        counts.update({row["symbol"]: row["count"] for row in rows if "symbol" in row})


class Calls:
    def __init__(self, process):
        self.process, self.pid, self.made = process, process.pid, 0

    def burst(self, threads, calls):
        print(threads, calls, file=self.process.stdin, flush=True)
        self.made += threads * calls
        return float(self.process.stdout.readline())

    def cost(self, threads):
        """Bursts grow until they are long enough, which also gets the code compiled again."""
        calls = 1000
        while self.burst(threads, calls) * calls < BURST_SECONDS * 1e9:
            calls *= 2
        return statistics.median(self.burst(threads, calls) for _ in range(BURSTS))


def ways_to_trace(stubscope, jdk, folder):
    """Each starts a tool, yields, and then yields the tool's count if it has one."""

    def untraced(pid):
        yield

    def ours(*arguments):
        def way(pid):
            with trace(stubscope, pid, *arguments) as counts:
                yield
            yield sum(counts.values())

        return way

    def attach_point(pid):
        run(stubscope, "probe", "-p", pid, "Calls.work")
        yield

    def flight_recorder(pid):
        run(jdk / "bin/jcmd", pid, "JFR.start", "name=it", "settings=none", "+jdk.MethodTiming#enabled=true",
            "+jdk.MethodTiming#filter=Calls::work", "+jdk.MethodTiming#period=endChunk")
        yield
        run(jdk / "bin/jcmd", pid, "JFR.stop", "name=it", f"filename={folder}/it.jfr")
        events = json.loads(run(jdk / "bin/jfr", "print", "--json", "--events", "MethodTiming", folder / "it.jfr"))
        yield events["recording"]["events"][-1]["values"]["invocations"]

    def async_profiler(threshold):
        def way(pid):
            run(ASPROF, "start", "--trace", f"Calls.work{threshold}", pid)
            yield
            stacks = run(ASPROF, "stop", "-o", "collapsed", pid)
            yield None if threshold else sum(map(int, re.findall(r" (\d+)$", stacks, re.M)))

        return way

    has_method_timing = int(re.search(r'JAVA_VERSION="(\d+)', (jdk / "release").read_text())[1]) >= 25
    return {
        "untraced": untraced,
        "trace": ours("Calls.work"),
        "trace --latency": ours("--latency", "Calls.work"),
        "trace --slower-than 1s": ours("--slower-than", "1s", "Calls.work"),
        "an idle attach point": attach_point,
        "a breakpoint, not inlined": ours("Calls.work [tier 4]"),
        "JFR method timing": has_method_timing and flight_recorder,
        "async-profiler --trace": ASPROF and async_profiler(""),
        "the same, over 1s: no count": ASPROF and async_profiler(":1s"),
    }


def measure_calls(stubscope, jdk, folder):
    run(jdk / "bin/javac", "-d", folder, HERE / "Calls.java")
    goals = {"trace": 30, "trace --latency": 120, "an idle attach point": 30}
    print(f"{jdk.name}: ns a call\n  {'':30}{'1 thread':>10}{THREADS:>4} threads")
    for name, way in ways_to_trace(stubscope, jdk, folder).items():
        if not way:
            print(f"  {name:30}skipped: it needs {'JDK 25' if 'JFR' in name else 'asprof, or $ASPROF'}")
            continue
        flags = NOT_INLINED if "breakpoint" in name else ()
        with running(jdk / "bin/java", *flags, "-cp", folder, "Calls") as process:
            calls = Calls(process)
            calls.cost(THREADS)
            steps, calls.made = way(calls.pid), 0
            next(steps)
            alone, together = calls.cost(1), calls.cost(THREADS)
            count = next(steps, None)
        notes = "" if count in (None, calls.made) else f"  it counted {count} of {calls.made}"
        if name in goals:
            notes += f"  goal: {goals[name]}; {verdict(max(alone, together) <= goals[name] and not notes)}"
        print(f"  {name:30}{alone:10.1f}{together:12.1f}{notes}", flush=True)


class Server:
    def __init__(self, process):
        self.pid, self.page = process.pid, tomcat.wait_for_page(process)

    def processor_seconds(self, threads="stat", named=""):
        ticks = 0
        for path in Path(f"/proc/{self.pid}").glob(threads):
            with suppress(OSError):
                name, fields = path.read_text().rsplit(")", 1)
                ticks += sum(map(int, fields.split()[11:13])) if named in name else 0
        return ticks / os.sysconf("SC_CLK_TCK")

    def load(self):
        """Gives a second's requests, and the processor time that they took."""
        before = self.processor_seconds()
        report = run("wrk", "-t1", "-c8", "-d1", f"{self.page}?1")
        assert "Non-2xx" not in report, report
        return int(re.search(r"(\d+) requests in", report)[1]), self.processor_seconds() - before

    def warm_up(self):
        """Until the JIT rests. Each retransformation sets it to work again."""
        quiet_requests = 0
        while quiet_requests < QUIET_REQUESTS:
            before = self.processor_seconds("task/*/stat", "Compiler")
            requests, seconds = self.load()
            is_quiet = self.processor_seconds("task/*/stat", "Compiler") - before < seconds / 20
            quiet_requests = quiet_requests + requests if is_quiet else 0


def compare_servers(traced, plain):
    """They take turns, so that both meet the same noise. Gives the plain one's requests a second,
    and the share that the traced one keeps of those, and of the requests for a processor second."""
    traced.warm_up()
    plain.warm_up()
    turns = [(*traced.load(), *plain.load()) for _ in range(TOMCAT_TURNS)]
    requests, seconds, plain_requests, plain_seconds = map(sum, zip(*turns))
    kept = requests / plain_requests
    return plain_requests / TOMCAT_TURNS, kept, kept * plain_seconds / seconds


def measure_tomcat(stubscope, jdk, folder):
    if not (tomcat.HOME.exists() and shutil.which("wrk")):
        print("Tomcat: skipped; install tomcat10-common and wrk")
        return
    with ExitStack() as stack:
        commands = (tomcat.command(jdk, folder / f"{jdk.name}-{name}") for name in "ab")
        servers = [Server(stack.enter_context(running(*command))) for command in commands]
        for server in servers:
            server.warm_up()
            with trace(stubscope, server.pid, *REQUEST_PATH) as counts:
                requests, _ = server.load()
        busiest = sorted(counts, key=lambda name: -(counts[name] or 0))[:TOMCAT_METHODS]
        rounds = []
        # Each is traced in turn, since one JVM may happen to compile better than the other.
        for _ in range(TOMCAT_ROUNDS):
            with trace(stubscope, servers[0].pid, *busiest) as counted:
                rounds.append(compare_servers(*servers))
            assert len(counted) == TOMCAT_METHODS and all(counted.values())
            servers.reverse()
    rate, kept, kept_by_processor = map(statistics.geometric_mean, zip(*rounds))
    print(f"{jdk.name}: Tomcat at {rate:,.0f} requests a second, with its {TOMCAT_METHODS} busiest methods"
          f" counted, which a request calls {sum(counts[name] for name in busiest) / requests:.0f} times\n"
          f"  keeps {kept:.1%} of its throughput (by round: {', '.join(f'{each[1]:.1%}' for each in rounds)}),"
          f" and {kept_by_processor:.1%} for a processor second; goal: 97%; {verdict(kept >= 0.97)}", flush=True)


def measure_methods(stubscope, folder, parts):
    os.environ["STUBSCOPE_DIR"] = str(folder)
    for jdk in sorted({javac.resolve().parents[1] for javac in Path("/usr/lib/jvm").glob("*/bin/javac")}):
        if "calls" in parts:
            measure_calls(stubscope, jdk, folder)
        if "tomcat" in parts:
            measure_tomcat(stubscope, jdk, folder)
