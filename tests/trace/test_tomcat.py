"""Exact counts, times and arguments in a warm Tomcat that was started with no agent."""

from jvm.jdks import JvmScenario, on_every_jdk
from support import tomcat
from support.tools import Bpftrace
from tracing import Trace

REQUESTS = 1000
SIGNATURES = {
    "StandardEngineValve.invoke": "org.apache.catalina.core.StandardEngineValve.invoke",
    "JspServlet.service": "org.apache.jasper.servlet.JspServlet.service",
}


class Tomcat(JvmScenario):
    def send(self, count):
        """Requests 1 to `count` items, over eight connections at once."""
        curl = ("curl", "-fsS", "--noproxy", "*", "--parallel", "--parallel-immediate", "--parallel-max", 8)
        pages = self.run_command(*curl, f"{self.page}?[1-{count}]").stdout
        self.assertEqual(pages.count("The cart has"), count)

    def trace_requests(self, pid, *arguments):
        trace = Trace(self, pid, *arguments)
        self.send(REQUESTS)
        counts = trace.finish()
        self.assertEqual({name: counts[name] for name in SIGNATURES.values()},
                         dict.fromkeys(SIGNATURES.values(), REQUESTS))
        return trace.rows

    @on_every_jdk
    def test_each_request_is_counted_timed_and_summed(self):
        self.need_jdk(11, "Tomcat 10")
        self.need_tools("curl")
        if not tomcat.HOME.exists():
            self.missing_package("tomcat10-common")
        server = self.start(*tomcat.command(self.jdk, self.scratch / "tomcat"))
        self.page = tomcat.wait_for_page(server)
        self.send(1)
        self.send(10 * REQUESTS)  # so that the methods are compiled, and inlined

        packages = ("org.apache.catalina.core.*.*", "org.apache.catalina.connector.*.*")
        rows = self.trace_requests(server.pid, *SIGNATURES, *packages)
        self.assertGreater(len(rows), 1000)
        rows = self.trace_requests(server.pid, "--latency", *SIGNATURES)
        outer, inner = (rows[name] for name in SIGNATURES.values())
        self.assertEqual([row["lower_bound"] for row in (outer, inner)], [False, False])
        self.assertEqual([row["latency"]["calls"] for row in (outer, inner)], [REQUESTS, REQUESTS])
        self.assertGreater(outer["latency"]["total_ns"], inner["latency"]["total_ns"])

        point = self.stubscope("probe", "-p", server.pid, "cart_jsp.add(int)").stdout.strip()
        bpftrace = Bpftrace(self, server.pid, f"{point} {{ @items = sum(arg0); }}")
        self.send(REQUESTS)
        self.assertEqual(bpftrace.finish(), {"@items": sum(range(REQUESTS + 1))})
        self.stubscope("detach", server.pid)
        self.send(REQUESTS)
