"""Finds out at start-up whether a model can be used.

A list of models proves little: OpenRouter and llama.cpp show theirs without a key, and Ollama and llama.cpp
answer to names that they do not list. So this starts one tiny real request, and hangs up once it is accepted.
"""

import asyncio
import difflib
import logging

from bot.domain.errors import SetupError
from bot.domain.messages import UserText
from bot.domain.model import Fault, ModelError, ModelRequest
from bot.providers.faults import ApiError, Stalled
from bot.providers.provider import Provider

log = logging.getLogger(__name__)

_PROBE = ModelRequest("", [UserText("Connection check: answer OK.")])
_PATIENCE_SECONDS = 15


async def check(provider: Provider) -> None:
    name = provider.endpoint.name
    try:
        async with asyncio.timeout(_PATIENCE_SECONDS), provider.open(_PROBE) as response:
            kind = response.headers.get("content-type", "")
    except (TimeoutError, Stalled):
        log.warning("Model %s is slow to answer, and may still be loading. Starting anyway.", name)
    except ApiError as error:
        if error.fault not in (Fault.BUSY, Fault.UNAVAILABLE):
            raise SetupError(await _explain(provider, error)) from None
        log.warning("Model %s is not answering just now (%s). Starting anyway.", name, error)
    except ModelError as error:
        raise SetupError(
            f"Cannot reach {provider.url} for model {name!r} ({error}). "
            "Check `base_url`, and that the server is running."
        ) from None
    else:
        if kind.startswith(("text/html", "application/json")):
            raise SetupError(_wrong_url(provider))


async def _explain(provider: Provider, error: ApiError) -> str:
    name, said = provider.endpoint.name, f"({error.status}: {error.message})"
    if error.status in (401, 403):
        if not provider.has_key:
            return f"{provider.url} wants a key {said}. Set {provider.key_env}."
        return f"The key in {provider.key_env} was refused for model {name!r} {said}. Set it to a valid key."
    # Servers report an unknown model as a 400 or a 404, in no common shape. The list settles it.
    listed = await provider.models() if error.status in (400, 404) else None
    if listed is not None and name not in listed:
        nearest = ", ".join(difflib.get_close_matches(name, listed, n=5, cutoff=0)) or "none"
        return f"{provider.url} has no model {name!r} {said}. Change `name`. The nearest it lists: {nearest}."
    if error.status == 404 and listed is None and name in error.message:
        return f"{provider.url} has no model {name!r} {said}. Change `name`."
    if error.status in (404, 405):
        return _wrong_url(provider)
    if error.fault is Fault.DENIED:
        return f"The account behind {provider.key_env} cannot use model {name!r} {said}. Check its billing."
    return f"{provider.url} rejected a test request {said}. Check the settings of model {name!r}."


def _wrong_url(provider: Provider) -> str:
    return (
        f"{provider.url} does not serve the {provider.endpoint.api} API. "
        "Check `api` and `base_url`, which usually ends in /v1."
    )
