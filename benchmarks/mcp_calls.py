"""What an MCP call costs in `threadhand run`, and what a 100 MB result does to its memory.

    uv run python -m benchmarks.mcp_calls

The model asks for a batch of writes, which run one after another. Each answer carries the server's clock, so
the gap between two is one whole call: validation, policy, two commits and the round trip. The baseline is the
bare SDK on the same server and event loop, with a one-row SQLite commit before and after each call.
"""

import json
import sqlite3
import statistics
import sys
from contextlib import closing
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import uvloop
from mcp import Client, StdioServerParameters

from bot.store.sqlite import PRAGMAS
from tests.fakes import tracker
from tests.fakes.model import Call, Calls
from tests.mcp_kit import ODD
from tests.stories.runners import Process
from tests.stories.world import opened

CALLS, ROUNDS = 50, 6
SERVER = """
import time
from mcp.server.mcpserver import MCPServer
server = MCPServer("clock", log_level="WARNING")
@server.tool()
async def now(number: int):
    return str(time.perf_counter())
server.run()
"""


def gaps(answers):
    assert len(answers) == CALLS
    return [1000 * (later - earlier) for earlier, later in pairwise(map(json.loads, answers))]


async def bare(client, db):
    answers = []
    for number in range(CALLS):
        db.execute("INSERT INTO log VALUES ('intent')")
        answers.append((await client.call_tool("now", {"number": number})).content[0].text)
        db.execute("INSERT INTO log VALUES (?)", answers[-1:])
    return gaps(answers)


async def ours(team):
    talk = team.thread()
    await talk.exchange(team.ann, "Go", Calls(*(Call("clock__now", number=n) for n in range(CALLS))), "Done.")
    return gaps(talk.results)


def megabytes(pid, key):
    return int(Path(f"/proc/{pid}/status").read_text().partition(f"{key}:")[2].split()[0]) / 1024


async def flood(team, pid):
    talk = team.thread()
    Path(f"/proc/{pid}/clear_refs").write_text("5")  # Resets the peak.
    before = megabytes(pid, "VmRSS")
    await talk.exchange(team.ann, "Go", Call("odd__answer", flood=100), "Done.")
    assert "more than 8 MB" in talk.results[0]
    print(f"100 MB result: {before:.0f} MB resident before, {megabytes(pid, 'VmHWM'):.0f} MB at the peak")


async def measure(folder):
    async with (
        opened(folder, [sys.executable, tracker.__file__], Process, ["slack"]) as world,
        Client(StdioServerParameters(command=sys.executable, args=["-c", SERVER])) as client,
    ):
        await world.start(
            mcp={"clock": {"command": [sys.executable, "-c", SERVER]}, "odd": ODD},
            tools={"clock.now": {"effect": "write", "hold": "never"}, "odd.*": {"effect": "read"}},
        )
        team, base, product = world.teams["slack"], [], []
        with closing(sqlite3.connect(folder / "bare.db", isolation_level=None)) as db:
            db.executescript("".join(f"PRAGMA {pragma};" for pragma in PRAGMAS) + "CREATE TABLE log (text)")
            for _ in range(ROUNDS):
                base += await bare(client, db)
                product += await ours(team)
        theirs, mine = statistics.median(base), statistics.median(product)
        print(f"Bare SDK and two commits: {theirs:.2f} ms. Threadhand: {mine:.2f} ms, {mine / theirs:.2f}x")
        await flood(team, world.bot.process.pid)


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        uvloop.run(measure(Path(temporary)))
