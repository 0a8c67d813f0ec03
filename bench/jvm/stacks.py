"""How many of a JVM's stacks are whole and named, and whether async-profiler, sampling the same
run, finds the same methods."""

import os
import re
import shutil
import signal
import socket
import subprocess
import time
import urllib.request
from collections import Counter
from contextlib import ExitStack, suppress
from pathlib import Path

HERE = Path(__file__).resolve().parent
ASPROF = shutil.which("asprof")
# Not our rate, so that the two do not fall into step.
PEER_OPTIONS = "start,event=cpu,interval=1130000,threads,collapsed,file=peer.folded"
TOMCAT, EXAMPLES = Path("/usr/share/tomcat10"), Path("/usr/share/tomcat10-examples/examples")
CLOJURE = Path("/usr/share/java/clojure.jar")
PAGE = "/examples/servlets/servlet/RequestInfoExample"
LOAD_SECONDS = 6  # of the server's processor time, so that a busy machine gives as many samples
PATIENCE_SECONDS = 180
TOP = 20

JVM_THREAD = re.compile(
    r"\[?(C[12] Compiler|GC Thread|G1 |VM |Service Thread|Sweeper|Monitor Defl|Attach Listener"
    r"|Signal |Async-profiler)"
)
METHOD = re.compile(r"[A-Za-z][\w$./+-]*\.(?!cold$|so$)[A-Za-z_$<][\w$>]*(?=$|[ (])")
RUN_ADDRESS = re.compile(r"(?<=\$\$Lambda)\$\d+|[./+]0x[0-9a-f]+(\.\d+)?")

SERVER = """<Server port="-1"><Service name="Catalina">
<Connector address="127.0.0.1" port="{port}"/>
<Engine name="Catalina" defaultHost="localhost"><Host name="localhost" autoDeploy="false">
<Context path="/examples" docBase="{examples}"><Resources allowLinking="true"/></Context>
</Host></Engine></Service></Server>
"""


def wait_until(condition, what):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        with suppress(OSError):
            if condition():
                return
        time.sleep(0.05)
    raise SystemExit(f"gave up waiting until {what}")


class Batch:
    """A program that ends by itself."""

    def __init__(self, *arguments):
        self.arguments = lambda way: (*arguments, way)

    def warm_up(self, process):
        process.stdout.readline()

    def work(self, process, pid):
        process.communicate(b"\n")


class Tomcat:
    def __init__(self, folder):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self.base, self.url = folder / "tomcat", f"http://127.0.0.1:{port}{PAGE}"
        for part in ("conf", "webapps"):
            (self.base / part).mkdir(parents=True, exist_ok=True)
        (self.base / "conf/server.xml").write_text(SERVER.format(port=port, examples=EXAMPLES))

    def arguments(self, way):
        jars = f"{TOMCAT}/bin/tomcat-juli.jar:{TOMCAT}/bin/bootstrap.jar:{TOMCAT}/lib/*"
        homes = (f"-Dcatalina.home={TOMCAT}", f"-Dcatalina.base={self.base}")
        return ("-cp", jars, *homes, "org.apache.catalina.startup.Bootstrap", "start")

    def load(self, pid, seconds):
        def processor_seconds():
            ticks = Path(f"/proc/{pid()}/stat").read_text().rsplit(")", 1)[1].split()[11:13]
            return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")

        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        wait_until(lambda: direct.open(self.url).read(), "Tomcat answers")
        end = processor_seconds() + seconds
        while processor_seconds() < end:
            subprocess.run(("wrk", "-t1", "-c8", "-d1", self.url), check=True, capture_output=True)

    def warm_up(self, process):
        self.load(lambda: process.pid, LOAD_SECONDS / 2)

    def work(self, process, pid):
        self.load(pid, LOAD_SECONDS)
        os.kill(pid(), signal.SIGTERM)


def record(stubscope, jdk, folder, workload, way):
    def start(*command, **options):
        process = subprocess.Popen([str(word) for word in command], cwd=folder, stderr=log, **options)
        running.enter_context(process)
        running.callback(process.terminate)
        return process

    def is_sampling():
        files = [os.readlink(link) for link in Path(f"/proc/{recorder.pid}/fd").iterdir()]
        has_events = files.count("anon_inode:[perf_event]") > os.cpu_count()
        return has_events and any(file.endswith(".journal") for file in files)

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    command = (stubscope, "record", "-o", "ours.folded")
    library = ASPROF and Path(ASPROF).resolve().parents[1] / "lib/libasyncProfiler.so"
    with ExitStack() as running:
        log = running.enter_context(open(folder / "log", "w"))
        if way == "started":
            peer = [f"-agentpath:{library}={PEER_OPTIONS}"] if ASPROF else []
            recorder = start(*command, "--", jdk / "java", *peer, *workload.arguments(way), **pipes)
            children = Path(f"/proc/{recorder.pid}/task/{recorder.pid}/children")
            workload.work(recorder, lambda: int(children.read_text().split()[0]))
        else:
            java = start(jdk / "java", *workload.arguments(way), **pipes)
            workload.warm_up(java)
            if ASPROF:
                load = ("JVMTI.agent_load", library, f'"{PEER_OPTIONS}"')
                start(jdk / "jcmd", java.pid, *load, stdout=log).wait()
            recorder = start(*command, "-p", java.pid)
            wait_until(is_sampling, "the recording has begun")
            workload.work(java, lambda: java.pid)
            java.wait()
        recorder.wait()


def java_threads_stacks(path):
    stacks = Counter()
    for line in path.read_text().splitlines():
        frames, weight = line.rsplit(" ", 1)
        if not JVM_THREAD.match(frames):
            stacks[tuple(frames.split(";")[1:])] += int(weight)
    return stacks


def percent_by_method(stacks):
    totals = Counter()
    for stack, weight in stacks.items():
        found = filter(None, map(METHOD.match, set(stack)))
        for method in {RUN_ADDRESS.sub("", match[0]).replace("/", ".") for match in found}:
            totals[method] += weight
    samples = stacks.total()
    return Counter({method: 100 * totals[method] / samples for method in sorted(totals)})


def compare(ours, theirs):
    """How many of the top methods are in common, and the most that a share of one differs by."""
    ours, theirs = percent_by_method(ours), percent_by_method(theirs)
    our_top, their_top = (dict(shares.most_common(TOP)).keys() for shares in (ours, theirs))
    gap = max(abs(ours[method] - theirs[method]) for method in our_top | their_top)
    return f"{len(our_top & their_top)}, within {gap:.1f} points"


def lacks_method(stack):
    """Generated code has no name, or a bytecode lies on something else than a method."""
    return "[unknown]" in stack or any(
        re.match(r"Interpreter(LeadIn)?::", frame) and not METHOD.match(caller)
        for caller, frame in zip(("", *stack[:-1]), stack[:-1])
        if caller != "[incomplete]"
    )


def measure_stacks(stubscope, jdk, folder, chosen):
    """Runs the workloads named in `chosen`, or else all. The folder has Generated.java."""
    shutil.copy(HERE / "Workloads.java", folder)
    subprocess.run((jdk / "javac", "Workloads.java"), cwd=folder, check=True)
    workloads = {name: Batch("Workloads", name) for name in ("javac", "deep")}
    workloads["tomcat"] = EXAMPLES.exists() and shutil.which("wrk") and Tomcat(folder)
    workloads["clojure"] = CLOJURE.exists() and Batch("-cp", CLOJURE, "clojure.main", HERE / "workload.clj")
    print(f"  {'Java threads':18}  samples  reach the root  lack a method  top {TOP} in common")
    for name in [name for name in workloads if name in chosen] or workloads:
        if not workloads[name]:
            print(f"    {name}: skipped; install tomcat10-examples, wrk and clojure")
            continue
        for way in ("started", "attached"):
            record(stubscope, jdk, folder, workloads[name], way)
            ours = java_threads_stacks(folder / "ours.folded")
            whole = sum(n for stack, n in ours.items() if "[incomplete]" not in stack)
            lacking = sum(n for stack, n in ours.items() if lacks_method(stack))
            common = "no asprof"
            if ASPROF:
                common = compare(ours, java_threads_stacks(folder / "peer.folded"))
                (folder / "peer.folded").unlink()
            print(f"    {name:8}{way:8}  {ours.total():7}  {whole / ours.total():14.2%}  {lacking:13}"
                  f"  {common}", flush=True)
