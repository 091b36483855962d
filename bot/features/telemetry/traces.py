"""One trace for each turn, by OpenTelemetry's GenAI conventions. Spans hold no text, arguments or people.

The provider is not made the global one, because libraries would then export their own spans, which quote
errors. The MCP SDK passes the current context on to servers all the same.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from importlib.metadata import version
from threading import Thread
from typing import Any
from urllib.parse import urlsplit

from opentelemetry import context
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import OTELResourceDetector, Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.trace import Span, SpanKind, StatusCode, Tracer, set_span_in_context

from bot.conversations.services import Services
from bot.domain.events import Ending, Event, ModelCalled, ToolCalled, TurnEnded, TurnInfo, TurnStarted
from bot.domain.messages import Outcome, Usage

FLUSH_SECONDS = 2
Attributes = Mapping[str, str | int | float]


class _Spans:
    def __init__(self, services: Services, tracer: Tracer) -> None:
        self._services = services
        self._tracer = tracer
        self._turns: dict[asyncio.Task[Any], Span] = {}

    def __call__(self, event: Event) -> None:
        match event:
            case TurnStarted():
                self._begin(event.turn)
            case ModelCalled():
                self._model_call(event)
            case ToolCalled():
                self._tool_call(event)
            case TurnEnded():
                self._end(event)

    def _begin(self, turn: TurnInfo) -> None:
        """In the turn's own task, so that the span is current for all that the turn calls."""
        self._close(task := _task())
        attributes = {
            **_common("invoke_agent", turn),
            "gen_ai.request.model": turn.model,
            "threadhand.turn.id": turn.id,
            "threadhand.request.id": turn.request,
        }
        name = f"invoke_agent {attributes['gen_ai.agent.name']}"
        span = self._turns[task] = self._tracer.start_span(name, context.Context(), attributes=attributes)
        context.attach(set_span_in_context(span))
        task.add_done_callback(self._close)

    def _end(self, ended: TurnEnded) -> None:
        span = self._turns[task := _task()]
        span.set_attributes(
            {**_cost(ended.usage, ended.dollars), "threadhand.turn.ending": str(ended.ending)}
        )
        if ended.ending is Ending.FAILED:
            _fail(span, ended.ending)
        self._close(task)
        context.attach(context.Context())

    def _close(self, task: asyncio.Task[Any]) -> None:
        """Also for a turn that is put back, by a pause or a shutdown, and so has no ending."""
        if span := self._turns.pop(task, None):
            task.remove_done_callback(self._close)
            span.end()

    def _model_call(self, called: ModelCalled) -> None:
        api = next((e.api for e in self._services.settings.endpoints if e.name == called.model), "")
        attributes = {
            **_common("chat", called.turn),
            "gen_ai.provider.name": "anthropic" if api == "anthropic" else "openai",
            "gen_ai.request.model": called.model,
            **_cost(called.usage, called.dollars),
        }
        self._since(called.seconds, f"chat {called.model}", SpanKind.CLIENT, attributes).end()

    def _tool_call(self, called: ToolCalled) -> None:
        tool = called.tool or "_OTHER"
        attributes = {
            **_common("execute_tool", called.turn),
            "gen_ai.tool.name": tool,
            "gen_ai.tool.call.id": called.call,
            "threadhand.tool.outcome": str(called.outcome),
        }
        span = self._since(called.seconds, f"execute_tool {tool}", SpanKind.INTERNAL, attributes)
        if called.outcome in (Outcome.FAILED, Outcome.UNKNOWN):
            _fail(span, called.outcome)
        span.end()

    def _since(self, seconds: float, name: str, kind: SpanKind, attributes: Attributes) -> Span:
        """Calls are heard of once they are over."""
        began = time.time_ns() - int(seconds * 1e9)
        return self._tracer.start_span(name, kind=kind, attributes=attributes, start_time=began)


def _task() -> asyncio.Task[Any]:
    task = asyncio.current_task()
    assert task
    return task


def _common(operation: str, turn: TurnInfo) -> Attributes:
    return {
        "gen_ai.operation.name": operation,
        "gen_ai.agent.name": turn.persona or "threadhand",
        "gen_ai.conversation.id": str(turn.conversation),
    }


def _cost(usage: Usage, dollars: float) -> Attributes:
    return {
        "gen_ai.usage.input_tokens": usage.total - usage.output,  # The conventions count cached ones in.
        "gen_ai.usage.output_tokens": usage.output,
        "gen_ai.usage.cache_read.input_tokens": usage.cache_read,
        "gen_ai.usage.cache_write.input_tokens": usage.cache_write,
        "threadhand.dollars": dollars,
    }


def _fail(span: Span, kind: Ending | Outcome) -> None:
    span.set_attribute("error.type", str(kind))
    span.set_status(StatusCode.ERROR)


@asynccontextmanager
async def tracing(services: Services, url: str) -> AsyncIterator[None]:
    """Spans wait in a bounded queue for a thread of their own, so no collector can hold up a turn."""
    endpoint = url if urlsplit(url).path.strip("/") else f"{url.rstrip('/')}/v1/traces"
    resource = Resource.create({"service.name": "threadhand", "service.version": version("threadhand")})
    provider = TracerProvider(
        resource=resource.merge(OTELResourceDetector().detect()), shutdown_on_exit=False
    )
    provider.add_span_processor(BatchSpanProcessor(exporter := OTLPSpanExporter(endpoint)))
    services.observers.append(_Spans(services, provider.get_tracer("threadhand")))
    try:
        yield
    finally:
        # The SDK would wait half a minute, and the process would wait for a thread that is no daemon.
        flushing = Thread(target=provider.shutdown, name="traces", daemon=True)
        flushing.start()
        await asyncio.to_thread(flushing.join, FLUSH_SECONDS)
        if flushing.is_alive():
            exporter.shutdown()  # type: ignore[no-untyped-call]  # Ends its retries.
