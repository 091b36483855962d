"""Markdown for docs/performance.md."""

import os
import platform
import re
from pathlib import Path


def table(heading, rows):
    lines = [heading, ["---"] * len(heading), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines) + "\n"


def verdict(met):
    return "met" if met else "**missed**"


def machine():
    """Call it before the run, so that the load is other programs'."""
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    cpu = f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else platform.machine()}"
    return f"{cpu}, Python {platform.python_version()}, load average {os.getloadavg()[0]:.1f} at the start."
