"""Markdown for docs/performance.md."""

import os
import platform
import re
from dataclasses import dataclass
from pathlib import Path
from statistics import median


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


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    limit: float
    unit: str
    detail: str

    def row(self):
        met = verdict(self.value <= self.limit)
        return (
            self.name,
            f"{float(f'{self.value:.3g}'):g}{self.unit}",
            f"{self.limit:g}{self.unit}: {met}",
            self.detail,
        )


def figures(found):
    return table(["", "Measured", "At most", "Detail"], [figure.row() for figure in found])


def ratio(name, limit, heavy, light):
    heavy, light = 1000 * median(heavy), 1000 * median(light)
    return Figure(name, heavy / light, limit, "x", f"{heavy:,.1f} ms against {light:,.1f}")


def latency(name, limit, seconds):
    return Figure(
        name, 1000 * median(seconds), limit, " ms", f"slowest of {len(seconds)}: {1000 * max(seconds):.1f} ms"
    )
