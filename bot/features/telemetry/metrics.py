"""Prometheus metrics. A label's value comes from the code, the config or a tool list, never from a person."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import asdict
from functools import partial

import prometheus_client as prometheus

from bot.conversations.services import Services
from bot.domain.events import Ending, Event, ModelCalled, ToolCalled, TurnEnded
from bot.domain.messages import Outcome
from bot.store.vitals import Backlog

MOST_TOOLS = 200
"""A server can list new names without end."""
OTHER_TOOL = "(other)"
LAG_EVERY_SECONDS = 0.1
_SECONDS = (0.05, 0.25, 1, 2.5, 5, 10, 30, 60, 180, 600)
_LAG_SECONDS = (0.005, 0.025, 0.05, 0.1, 0.25, 1, 5)
_BACKLOG = {
    "turns_running": "Turns in progress.",
    "messages_queued": "Messages and clicks that wait to be taken up.",
    "cards_waiting": "Approvals, questions and sign-ins that wait for a person.",
    "posts_unsent": "Posts and edits in the outbox.",
    "posts_failed": "Posts that were given up, and are still stored.",
}


class Metrics:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._tools: set[str] = set()
        registry = self._registry = prometheus.CollectorRegistry()
        prometheus.disable_created_metrics()  # type: ignore[no-untyped-call]
        prometheus.ProcessCollector(registry=registry)
        counter = partial(prometheus.Counter, namespace="threadhand", registry=registry)
        gauge = partial(prometheus.Gauge, namespace="threadhand", registry=registry)
        timing = partial(prometheus.Histogram, namespace="threadhand", registry=registry, buckets=_SECONDS)
        self._turns = counter("turns", "Turns that ended.", ["ending"])
        self._tokens = counter("tokens", "Tokens. The kinds do not overlap.", ["model", "kind"])
        self._dollars = counter("dollars", "What counts against the budgets.", ["model"])
        self._calls = counter("tool_calls", "Tool calls that were settled.", ["tool", "outcome"])
        self._turn_time = timing("turn_seconds", "From a turn's start to its end.")
        self._model_time = timing("model_call_seconds", "Model calls, with their retries.", ["model"])
        self._tool_time = timing("tool_call_seconds", "Tool calls that ran.", ["tool"])
        self._lag = timing("event_loop_lag_seconds", "How late a timer fires.", buckets=_LAG_SECONDS)
        self._up = gauge("up", "Whether the database, a platform or an MCP server is usable.", ["part"])
        self._paused = gauge("paused", "Whether an owner has paused the bot.")
        gauge("tasks", "Tasks on the event loop.").set_function(lambda: len(asyncio.all_tasks()))
        self._backlog = {name: gauge(name, meaning) for name, meaning in _BACKLOG.items()}
        for ending in Ending:  # Or `rate` would miss the first failure.
            self._turns.labels(ending)

    def __call__(self, event: Event) -> None:
        match event:
            case ModelCalled(model=model):
                self._model_time.labels(model).observe(event.seconds)
                self._dollars.labels(model).inc(event.dollars)
                for kind, tokens in asdict(event.usage).items():
                    self._tokens.labels(model, kind).inc(tokens)
            case ToolCalled():
                tool = self._label(event.tool)
                self._calls.labels(tool, event.outcome).inc()
                if event.outcome in (Outcome.DONE, Outcome.FAILED):
                    self._tool_time.labels(tool).observe(event.seconds)
            case TurnEnded():
                self._turns.labels(event.ending).inc()
                self._turn_time.observe(event.seconds)

    def _label(self, tool: str | None) -> str:
        if tool and len(self._tools) < MOST_TOOLS:
            self._tools.add(tool)
        return tool if tool in self._tools else OTHER_TOOL

    async def watch_loop(self) -> None:
        clock = asyncio.get_running_loop().time
        while True:
            due = clock() + LAG_EVERY_SECONDS
            await asyncio.sleep(LAG_EVERY_SECONDS)
            self._lag.observe(max(0, clock() - due))

    def render(self, up: dict[str, bool], backlog: Backlog | None) -> bytes:
        """A backlog that could not be read is NaN, since an old figure would pass for a new one."""
        healthy = {part: problem() is None for part, problem in self._services.health.items()}
        for part, works in (healthy | up).items():
            self._up.labels(part).set(works)
        for name, gauge in self._backlog.items():
            gauge.set(getattr(backlog, name) if backlog else float("nan"))
        self._paused.set(self._services.budgets.paused)
        return prometheus.generate_latest(self._registry)


@asynccontextmanager
async def measuring(services: Services) -> AsyncIterator[None]:
    services.observers.append(metrics := Metrics(services))
    watching = asyncio.create_task(metrics.watch_loop(), name="event loop lag")
    try:
        yield
    finally:
        watching.cancel()


def metrics_of(services: Services) -> Metrics:
    return next(observer for observer in services.observers if isinstance(observer, Metrics))
