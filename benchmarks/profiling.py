"""Samples a running bot with py-spy."""

import asyncio
import re
import signal
import subprocess
import sys
from collections import Counter
from contextlib import asynccontextmanager

from benchmarks.process import CACHE
from benchmarks.report import table

HOME = CACHE / "py-spy"
PY_SPY = HOME / "bin" / "py-spy"
FRAME = re.compile(r"(\S+) \((?:.*/(?:site-packages|python3\.\d+)/|.*/(?=bot/))?(.*?)(?::\d+)?\)")


def install():
    if not PY_SPY.exists():
        options = ["--quiet", "--no-config", "--python", sys.executable, "--target", HOME]
        subprocess.run(["uv", "pip", "install", *options, "py-spy"], check=True)


@asynccontextmanager
async def sampled(pid, file):
    """Write folded stacks, which speedscope and flamegraph.pl read, of the threads that hold the GIL."""
    options = ["--format", "raw", "--rate", "500", "--gil", "--nonblocking", "--full-filenames"]
    command = [PY_SPY, "record", *options, "--pid", str(pid), "--output", file]
    spy = await asyncio.create_subprocess_exec(*map(str, command), stdout=subprocess.DEVNULL)
    try:
        yield
    finally:
        spy.send_signal(signal.SIGINT)
        await spy.wait()


def summary(file, top=20):
    packages, ours, leaves = Counter(), Counter(), Counter()
    for line in file.read_text().splitlines():
        stack, _, samples = line.rpartition(" ")
        parsed = filter(None, map(FRAME.fullmatch, stack.split(";")))
        if frames := [f"{found[2]}:{found[1]}" for found in parsed]:
            own = [frame for frame in frames if frame.startswith("bot/") and not frame.startswith("bot/cli/")]
            own = [frame for frame in own if not frame.startswith("bot/__main__")]
            packages[re.split("[/:]", frames[-1])[0]] += int(samples)
            ours[own[-1] if own else "(a library's own task)"] += int(samples)
            leaves[frames[-1]] += int(samples)
    views = {"Package": packages, "Nearest function of ours": ours, "Function": leaves}
    return "\n".join(
        table(
            [name, "Samples"], [(f"`{key}`", f"{n / view.total():.1%}") for key, n in view.most_common(top)]
        )
        for name, view in views.items()
    )
