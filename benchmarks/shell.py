"""What the sandbox costs: a command that does nothing, and one that prints 100 MB.

    uv run python -m benchmarks.shell

It times the shell tool from its arguments to its result, without the executor's two commits.
"""

import asyncio
import os
import resource
import statistics
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any

from bot.config.settings import Settings
from bot.conversations.running.interruption import Interruption
from bot.domain.bounds import UNBOUNDED
from bot.domain.people import Tier
from bot.features.shell import Shell
from bot.policy import Policy
from bot.tools.sandbox.setup import working_runner
from bot.tools.skills import NO_SKILLS
from bot.tools.tool import Use
from bot.tools.workspace import Workspace

RUNS = 200
OUTPUT = 100_000_000


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


async def measure(folder: Path) -> None:
    settings = Settings.model_validate(
        {"data_dir": folder, "model": {"api": "openai-chat", "name": "unused"}}
    )
    shell = Shell(settings.shell, working_runner(settings, os.environ))
    turn: Any = SimpleNamespace(
        workspace=Workspace(folder, 1, turn=1),
        policy=Policy(settings),
        interruption=Interruption(600),
        skills=NO_SKILLS,
        info=SimpleNamespace(bounds=UNBOUNDED),
        audience=Tier.GUEST,
    )

    async def timed(command: str) -> tuple[float, str]:
        began = time.perf_counter()
        output = await shell.run(Use({"command": command}, turn, "call", "call", 20_000))
        return 1000 * (time.perf_counter() - began), output.text

    runs = [await timed("true") for _ in range(RUNS)]
    assert {text for _, text in runs} == {"[No output]"}
    times = [ms for ms, _ in runs]
    slow = statistics.quantiles(times, n=20)[-1]
    print(f"true as user {os.geteuid()}: median {statistics.median(times):.1f} ms, p95 {slow:.1f} ms")

    before = peak_megabytes()
    ms, text = await timed(f"head -c {OUTPUT - 3} /dev/zero | tr '\\0' x; printf end")
    assert text.endswith("end") and f"[{OUTPUT - 19_500:,} bytes left out" in text
    print(f"100 MB: {ms:.0f} ms, peak memory {before:.1f} MB before and {peak_megabytes():.1f} MB after")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        asyncio.run(measure(Path(scratch)))
