"""What an operator's probes, scraper, log and collector see."""

import asyncio
import json
import logging
import math
import socket
import sqlite3
import sys
import time
from contextlib import closing

import pytest
from aiohttp import web
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from prometheus_client.parser import text_string_to_metric_families

from bot.cli.logs import log_to_stderr
from bot.cli.probe import probe
from bot.config.load import load
from bot.domain.errors import SetupError
from tests import postgres
from tests.fakes import odd_server
from tests.fakes.base import Server
from tests.fakes.model import Call
from tests.fakes.platform import Limit
from tests.stories.logs import own_logging  # noqa: F401
from tests.stories.web import Api
from tests.stories.world import HOUR, one_platform

on_sqlite = pytest.mark.skipif(bool(postgres.CHOSEN), reason="tests/replicas has the same for PostgreSQL")


@pytest.fixture
async def http(world):
    async with Api(world) as api:
        yield api.nobody


async def scrape(http, **headers):
    response = await http.get("/metrics", headers=headers)
    assert response.status_code == 200
    samples = (s for family in text_string_to_metric_families(response.text) for s in family.samples)
    return {" ".join((s.name.removeprefix("threadhand_"), *s.labels.values())): s.value for s in samples}


async def readiness(http, status):
    """Ask until that is the answer, as a probe would."""
    async with asyncio.timeout(30):
        while (answer := await http.get("/readyz")).status_code != status:
            await asyncio.sleep(0.05)
    return answer.json()["up"]


async def test_d5_a_dead_socket_is_not_ready_and_still_alive(new_team, world, http):
    fake = new_team.fake
    if fake.name == "slack":
        world.configure(slack={"ping_seconds": 0.4})
    else:
        fake.heartbeat = 0.4
    await world.start()
    assert await readiness(http, 200) == {"database": True, fake.name: True}

    fake.fail("connect", *[Limit(0.5)] * 20)  # Keeps it offline until that has been seen.
    fake.go_silent()
    assert await readiness(http, 503) == {"database": True, fake.name: False}
    assert (await http.head("/healthz")).status_code == 200
    fake.faults.clear()
    await readiness(http, 200)


@one_platform
@on_sqlite
async def test_a_locked_database_is_not_ready_and_metrics_still_answer(world, http):
    world.clock.behind = HOUR
    await world.start()
    with closing(sqlite3.connect(world.data / "threadhand.db", isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        answer, metrics = await asyncio.gather(http.get("/readyz"), scrape(http))
    assert (answer.status_code, answer.json()["up"]["database"]) == (503, False)
    assert metrics["up database"] == 0 and math.isnan(metrics["cards_waiting"])
    await world.bot.app.services.db.run(lambda conn: None)
    world.clock.advance(1)
    assert (await http.get("/readyz")).status_code == 200


@one_platform
async def test_a_draining_bot_fails_the_health_check_and_finishes_its_turn(new_team, world, http):
    await world.start()
    talk = new_team.thread()
    await talk.ask(new_team.ann, "Look", (gate := talk.gate()).call, "Found.")
    await gate.reached()
    assert (await asyncio.to_thread(probe, world.file))[0]
    world.bot.app.stop()
    ready, report = await asyncio.to_thread(probe, world.file)
    assert not ready and json.loads(report)["draining"]
    gate.open()
    await talk.shows("Found.")
    await world.stop()
    assert not probe(world.file)[0]


@one_platform
async def test_metrics_count_the_work_and_name_nobody(new_team, world, http):
    await world.start(mcp={"wiki": {"command": ["/no/such/program"]}})
    team, talk = new_team, new_team.thread()
    await talk.exchange(team.ann, "Look", talk.search("bugs"), Call("made_up_by_ann"), "Two bugs.")
    await talk.ask(team.ann, "File it", talk.create("Fix"))
    await talk.card()
    await world.bot.idle()

    metrics = await scrape(http)
    expected = {
        "turns_total answered": 1,
        "turns_total held": 1,
        "turns_total failed": 0,
        "turn_seconds_count": 2,
        "model_call_seconds_count fake-model": 4,
        "tool_calls_total done tracker.search": 1,
        "tool_calls_total not_run (other)": 1,
        "cards_waiting": 1,
        "messages_queued": 0,
        "posts_unsent": 0,
        "up slack": 1,
        "up mcp.tracker": 1,
        "up mcp.wiki": 0,
    }
    assert {name: metrics[name] for name in expected} == expected
    tokens = sum(count for name, count in metrics.items() if name.startswith("tokens_total"))
    price = tokens + 4 * metrics["tokens_total output fake-model"]
    assert metrics["dollars_total fake-model"] == pytest.approx(price / 1e6) != 0
    assert not any(word in name for name in metrics for word in (team.ann.id, talk.place, "_by_ann", "bugs"))
    assert (await http.get("/readyz")).status_code == 200, "one MCP server does not take the bot out"
    assert (await http.get("/metrics", headers={"X-Forwarded-For": "127.0.0.1"})).status_code == 401


@one_platform
async def test_metrics_of_a_public_server_take_their_own_token(world, http):
    await world.start(http={"public_url": "https://bot.example.com"})
    refused = await http.get("/metrics")
    assert refused.status_code == 401 and "THREADHAND_METRICS_TOKEN" in refused.text

    world.env["THREADHAND_METRICS_TOKEN"] = "a-token-for-the-scraper"
    await world.restart()
    for wrong in (b"Bearer", b"Bearer other", "Bearer é".encode()):
        assert (await http.get("/metrics", headers={"Authorization": wrong})).status_code == 401
    assert (await scrape(http, Authorization="Bearer a-token-for-the-scraper"))["up database"] == 1


@pytest.mark.usefixtures("own_logging")
@one_platform
@pytest.mark.parametrize("messages", [False, True])
async def test_the_log_has_one_line_a_turn_and_no_secret(new_team, world, capsys, monkeypatch, messages):
    monkeypatch.setenv("OPENAI_API_KEY", secret := 'sk-"odd"-é-key')
    world.configure(telemetry={"log_messages": messages})
    log_to_stderr(load(world.file))
    await world.start()
    talk = new_team.thread()
    await talk.exchange(new_team.ann, "Find\nthe bugs", talk.search("x"), "Two bugs.")
    await world.bot.idle()
    try:
        raise ValueError(f"{secret} {json.dumps(secret)}")
    except ValueError:
        logging.getLogger("library").exception("Refused %s", secret)

    output = capsys.readouterr().err
    lines = [json.loads(line) for line in output.splitlines()]
    [turn] = [line for line in lines if line["logger"] == "bot.turns"]
    assert (turn["ending"], turn["model_calls"], turn["tool_calls"]) == ("answered", 2, 1)
    assert turn["person"] == new_team.ann.key and turn["dollars"] > 0
    assert ("the bugs" in output, "Two bugs." in output) == (messages, messages)
    assert lines[-1]["exception"].endswith('ValueError: [secret] "[secret]"') and "odd" not in output


class Collector(Server):
    def __init__(self):
        super().__init__()
        self.spans, self.raw = [], b""
        self.app.router.add_post("/v1/traces", self._take)

    async def _take(self, request):
        self.raw += (body := await request.read())
        for resource in ExportTraceServiceRequest.FromString(body).resource_spans:
            self.spans += [span for scope in resource.scope_spans for span in scope.spans]
        return web.Response()


def attributes(span):
    return {a.key: getattr(a.value, a.value.WhichOneof("value")) for a in span.attributes}


@one_platform
async def test_each_turn_is_a_trace_that_reaches_the_mcp_server(new_team, world):
    odd = {"command": [sys.executable, "-I", odd_server.__file__], "required": True}
    world.configure(limits={"drain_seconds": 0.01})
    async with Collector() as collector:
        await world.start(
            telemetry={"traces_url": collector.url}, mcp={"odd": odd}, tools={"odd.*": {"effect": "read"}}
        )
        talk = new_team.thread()
        await talk.exchange(new_team.ann, "Secret plan", Call("odd__answer"), Call("tracker__fail"), "Done.")
        sent = json.loads(talk.results[0][talk.results[0].index("{") : talk.results[0].rindex("}") + 1])
        await talk.ask(new_team.ann, "Again", (gate := talk.gate()).call)
        await gate.reached()
        await world.stop()

    first, cut_off = [span for span in collector.spans if not span.parent_span_id]
    children = [span for span in collector.spans if span.parent_span_id == first.span_id]
    chat = "chat fake-model"
    assert first.name == "invoke_agent threadhand" and first.trace_id != cut_off.trace_id
    assert [s.name for s in children] == [
        chat,
        "execute_tool odd.answer",
        chat,
        "execute_tool tracker.fail",
        chat,
    ]
    assert [attributes(span).get("error.type") for span in children] == [None, None, None, "failed", None]
    used = sum(attributes(span).get("gen_ai.usage.input_tokens", 0) for span in children)
    assert attributes(first)["gen_ai.usage.input_tokens"] == used > 0
    assert sent["meta"]["traceparent"].split("-")[1:3] == [first.trace_id.hex(), first.span_id.hex()]
    assert not any(text.encode() in collector.raw for text in ("Secret plan", new_team.ann.id, "is locked"))


@one_platform
async def test_a_collector_that_never_answers_holds_up_no_turn_and_no_shutdown(new_team, world):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        await world.start(telemetry={"traces_url": f"http://127.0.0.1:{silent.getsockname()[1]}"})
        await new_team.thread().exchange(new_team.ann, "Hello", "Hello, Ann.")
        began = time.monotonic()
        await world.stop()
        assert time.monotonic() - began < 8, "the exporter's own timeout is 10 s"


@one_platform
async def test_traces_without_the_extra_say_what_to_install(world, monkeypatch):
    monkeypatch.delitem(sys.modules, "bot.features.telemetry.traces", raising=False)
    monkeypatch.setitem(sys.modules, "opentelemetry.sdk.trace", None)
    with pytest.raises(SetupError, match="otel extra"):
        await world.start(telemetry={"traces_url": "http://127.0.0.1:9"})
