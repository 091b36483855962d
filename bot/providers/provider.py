"""One model behind one API: a single attempt at each request, in a form that the model takes."""

import json
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import Any

import aiohttp
import httpx2
from pydantic_core import PydanticSerializationError, to_json

from bot.config.settings import Endpoint
from bot.domain.messages import Finish, Reply
from bot.domain.model import Fault, ModelError, ModelRequest
from bot.providers import faults, pictures, portable
from bot.providers.api import Api, Json, Sdk
from bot.providers.stream import read_events

log = logging.getLogger(__name__)

_CONNECT_SECONDS = 10
_DETAIL_LENGTH = 500


class Provider:
    def __init__(self, api: Api, endpoint: Endpoint, key: str) -> None:
        """`key` is empty for a server that needs none."""
        self.endpoint = endpoint
        self.key_env = endpoint.api_key_env or api.key_env
        self.has_key = bool(key)
        self._api = api
        self._key = key
        self._unknown: list[Json] = []
        """Ways to ask for a thinking level that this model has turned down."""
        timeout = httpx2.Timeout(endpoint.stall_seconds, connect=_CONNECT_SECONDS, pool=None)
        self._sdk = api.connect(endpoint.base_url, key or "none", timeout)
        # Absolute, so that the SDK does not join and parse it again for every request.
        self._url = f"{str(self._sdk.client.base_url).rstrip('/')}/{api.path}"
        # Whatever is not given here, the SDK deep-copies from its defaults for every request.
        self._options: Any = {
            "headers": _no_telemetry(self._sdk),
            "max_retries": 0,
            "timeout": timeout,
            "params": {},
        }

    @property
    def url(self) -> str:
        """Where requests go, fit to show."""
        return str(httpx2.URL(self._url).copy_with(userinfo=b"", query=None))

    async def complete(self, request: ModelRequest) -> Reply:
        """A thinking level is asked for in each way that the API has, and at last left to the model."""
        ways = self._api.thinking(self.endpoint, request.thinking) if request.thinking else []
        ways = [way for way in ways if way not in self._unknown]
        rejected: list[Json] = []
        for way in [*ways, {}]:
            try:
                reply = await self._complete(request, way)
                break
            except ModelError as error:
                if not way or error.fault is not Fault.REJECTED:
                    raise
                log.info("Model %s rejected a request with %s: %s", self.endpoint.name, way, error)
                rejected.append(way)
        if rejected and not self._history_matters(request):
            self._unknown += rejected
        return reply

    def _history_matters(self, request: ModelRequest) -> bool:
        """Whether a level may be rejected only here: after stored reasoning, or after a call."""
        replies = [message for message in request.messages if isinstance(message, Reply)]
        return any(portable.own_blocks(self.endpoint, r) for r in replies) or any(
            r.calls for r in replies[-1:]
        )

    async def _complete(self, request: ModelRequest, fields: Json) -> Reply:
        reader = self._api.reader(self.endpoint)
        async with self.open(request, **fields) as response:
            try:
                await read_events(response, reader, request.on_text)
                reply = reader.reply()
            except (ValueError, LookupError, TypeError, AttributeError) as error:
                # Readers index into events without validating them first, which is what makes them fast.
                raise ModelError(Fault.UNAVAILABLE, f"malformed stream: {error!r}") from error
        return _settled(reply)

    @asynccontextmanager
    async def open(self, request: ModelRequest, **fields: object) -> AsyncIterator[httpx2.Response]:
        """The response, unread. Leaving early hangs up, and failures to send or read are `ModelError`s."""
        content = _encode(self._api.body(self.endpoint, pictures.latest(request)) | fields)
        try:
            response = await self._sdk.client.post(
                self._url, cast_to=httpx2.Response, content=content, options=self._options, stream=True
            )
            try:
                yield response
            finally:
                await response.aclose()
        except faults.ApiError as error:
            raise self._without_key(error) from None
        except (self._sdk.error, httpx2.RequestError, aiohttp.ClientError) as error:
            raise self._fault(error) from None

    async def models(self) -> list[str] | None:
        """The names that the server lists, or None if it lists none."""
        try:
            response = await self._sdk.client.get(self._sdk.models_path, cast_to=httpx2.Response)
            return [str(model["id"]) for model in response.json()["data"] or ()]
        except (self._sdk.error, aiohttp.ClientError, ValueError, LookupError, TypeError):
            return None

    async def close(self) -> None:
        await self._sdk.client.close()

    def _fault(self, error: Exception) -> ModelError:
        response = getattr(error, "response", None)
        if isinstance(response, httpx2.Response) and not response.is_success:
            return self._without_key(faults.from_response(response))
        cause: BaseException = error
        while cause.__cause__ and not isinstance(cause, aiohttp.ClientError):
            cause = cause.__cause__
        if isinstance(cause, aiohttp.SocketTimeoutError):
            return faults.Stalled(Fault.UNAVAILABLE, f"silent for {self.endpoint.stall_seconds:g} s")
        # Not its repr, which can hold the request's headers.
        return ModelError(Fault.UNAVAILABLE, f"{type(cause).__name__}: {cause}")

    def _without_key(self, error: faults.ApiError) -> faults.ApiError:
        """Some servers quote the key that they turn down."""
        message = error.message.replace(self._key, "[key]") if self._key else error.message
        return faults.ApiError(error.fault, error.status, message[:_DETAIL_LENGTH], error.retry_after)


def _no_telemetry(sdk: Sdk) -> dict[str, object]:
    """The SDK describes this machine in about ten headers, which are a quarter of its work on a request."""
    names = [
        *sdk.client.default_headers,
        "x-stainless-retry-count",
        "x-stainless-read-timeout",
        "x-stainless-timeout",
    ]
    return {name: sdk.omit for name in names if name.lower().startswith("x-stainless-")}


def _encode(body: Json) -> bytes:
    try:
        return to_json(body, inf_nan_mode="null")
    except PydanticSerializationError:  # Half of a surrogate pair, which JSON can carry and UTF-8 cannot.
        return json.dumps(body, ensure_ascii=False).encode(errors="replace")


def _settled(reply: Reply | None) -> Reply:
    if reply is None:
        raise ModelError(Fault.UNAVAILABLE, "the stream ended early")
    if reply.finish is not Finish.COMPLETE:
        # A call may be cut where its JSON happens to parse, and a batch may lack its last calls.
        return replace(reply, calls=(), native=None)
    if not reply.calls and not reply.text.strip():
        raise ModelError(Fault.EMPTY, "no text and no calls")
    return reply
