"""Debian's Tomcat, serving examples/tomcat. The benchmarks use this too."""

import re
import shutil
from pathlib import Path

HOME = Path("/usr/share/tomcat10")
EXAMPLE = Path(__file__).resolve().parents[2] / "examples/tomcat"


def command(jdk, base):
    """Fills the new folder `base`."""
    shutil.copytree(EXAMPLE, base)
    jars = f"{HOME}/bin/tomcat-juli.jar:{HOME}/bin/bootstrap.jar:{HOME}/lib/*"
    homes = (f"-Dcatalina.home={HOME}", f"-Dcatalina.base={base}")
    return (jdk / "bin/java", "-XX:-UsePerfData", "-cp", jars, *homes, "org.apache.catalina.startup.Bootstrap")


def wait_for_page(process):
    """The page's address. Its query is a number, which it passes to cart_jsp.add(int)."""
    said = ""
    for line in process.stderr:
        said += line
        if port := re.search(r"Starting.*-auto-1-(\d+)", line):
            return f"http://127.0.0.1:{port[1]}/cart.jsp"
    raise RuntimeError(f"Tomcat did not start:\n{said}")
