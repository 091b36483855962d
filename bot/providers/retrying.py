"""The one place where a model request is tried again.

A stream is only ever restarted, and nothing is kept from a failed one, so no text can appear twice.
"""

import logging
import random
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import replace

from bot.domain.messages import Reply
from bot.domain.model import Fault, ModelError, ModelRequest
from bot.providers import pictures, preflight
from bot.providers.faults import ApiError, Stalled
from bot.providers.portable import own_blocks
from bot.providers.provider import Provider

log = logging.getLogger(__name__)

Sleep = Callable[[float], Awaitable[None]]

_PASSING = (Fault.BUSY, Fault.UNAVAILABLE, Fault.EMPTY)
_BACK_OFF_SECONDS = (0.5, 1.0, 2.0)
_MOST_WAIT_SECONDS = 30
"""For one request to one model, Retry-After included."""


class RetryingModel:
    def __init__(self, providers: Sequence[Provider], sleep: Sleep) -> None:
        """The first provider is the main model, and the rest are its fallbacks."""
        self._providers = providers
        self._sleep = sleep

    async def complete(self, request: ModelRequest) -> Reply:
        """If every model fails, raises the main model's error."""
        errors: list[ModelError] = []
        for provider in self._providers:
            try:
                reply = await self._adapt(provider, request)
                return replace(reply, fallback=provider.endpoint.name) if errors else reply
            except ModelError as error:
                if error.fault is Fault.TOO_LONG:
                    raise
                log.warning("Giving up on model %s: %s", provider.endpoint.name, error)
                errors.append(error)
        raise errors[0]

    async def check(self) -> None:
        for provider in self._providers:
            await preflight.check(provider)

    async def close(self) -> None:
        for provider in self._providers:
            await provider.close()

    async def _adapt(self, provider: Provider, request: ModelRequest) -> Reply:
        """Nothing that is stored in a thread may make all its requests fail."""
        try:
            return await self._persist(provider, request)
        except ModelError as error:
            last = error
        for lacking, plainer in _plainer(provider, request, last):
            log.info("Trying model %s without %s: %s", provider.endpoint.name, lacking, last)
            try:
                return await self._persist(provider, plainer)
            except ModelError as error:
                if error.fault is not Fault.REJECTED:
                    raise
                last = error
        raise last

    async def _persist(self, provider: Provider, request: ModelRequest) -> Reply:
        waits: list[float] = []
        while True:
            try:
                return await provider.complete(request)
            except ModelError as error:
                wait = _next_wait(error, waits)
                if wait is None:
                    raise
                log.info("Trying model %s again in %.1f s: %s", provider.endpoint.name, wait, error)
                waits.append(wait)
            await self._sleep(wait)


def _next_wait(error: ModelError, waits: Sequence[float]) -> float | None:
    retries = 1 if isinstance(error, Stalled) else len(_BACK_OFF_SECONDS)  # A stall is itself a long wait.
    if error.fault not in _PASSING or len(waits) >= retries:
        return None
    if error.retry_after is None:
        wait = _BACK_OFF_SECONDS[len(waits)] * random.uniform(0.5, 1)
    else:
        wait = error.retry_after + random.uniform(0, 0.25)
    return wait if sum(waits) + wait <= _MOST_WAIT_SECONDS else None


def _plainer(
    provider: Provider, request: ModelRequest, error: ModelError
) -> Iterator[tuple[str, ModelRequest]]:
    """Each suspect is left out alone first: a text-only model may insist on having its reasoning back."""
    blind = (
        pictures.without(request) if pictures.any_in(request) and _pictures_suspect(request, error) else None
    )
    if blind:
        yield "pictures", blind
    # Signatures die with a change of key, account or prefix.
    if error.fault is Fault.REJECTED and _has_native(provider, request):
        yield "its reasoning", _without_native(request)
        if blind:
            yield "pictures or reasoning", _without_native(blind)


def _pictures_suspect(request: ModelRequest, error: ModelError) -> bool:
    if isinstance(error, ApiError) and error.status in (413, 500):  # Too many bytes, or a decoder failed.
        return True
    if error.fault is Fault.TOO_LONG:  # While there is history, compacting it is the better cure.
        return not any(isinstance(message, Reply) for message in request.messages)
    return error.fault is Fault.REJECTED


def _has_native(provider: Provider, request: ModelRequest) -> bool:
    return any(isinstance(m, Reply) and own_blocks(provider.endpoint, m) for m in request.messages)


def _without_native(request: ModelRequest) -> ModelRequest:
    messages = [replace(m, native=None) if isinstance(m, Reply) else m for m in request.messages]
    return replace(request, messages=messages)
