"""Builds the configured model. An API's SDK takes seconds to import, so only those in use are loaded."""

import asyncio
from collections.abc import Mapping
from importlib import import_module

from bot.config.settings import Endpoint, ModelSettings
from bot.domain.errors import SetupError
from bot.domain.model import Model
from bot.providers.api import Api
from bot.providers.provider import Provider
from bot.providers.retrying import RetryingModel, Sleep

_MODULES = {
    "openai-chat": "bot.providers.openai_chat",
    "openai-responses": "bot.providers.openai_responses",
    "anthropic": "bot.providers.anthropic_messages",
}


def build_model(settings: ModelSettings, env: Mapping[str, str], sleep: Sleep = asyncio.sleep) -> Model:
    """Opens no connection. Raises `SetupError` for a missing or mangled key."""
    return RetryingModel([_provider(endpoint, env) for endpoint in (settings, *settings.fallbacks)], sleep)


def _provider(endpoint: Endpoint, env: Mapping[str, str]) -> Provider:
    api: Api = import_module(_MODULES[endpoint.api]).API
    return Provider(api, endpoint, _key(endpoint, endpoint.api_key_env or api.key_env, env))


def _key(endpoint: Endpoint, variable: str, env: Mapping[str, str]) -> str:
    key = env.get(variable, "").strip()
    if not key and (endpoint.api_key_env or not endpoint.base_url):
        raise SetupError(f"Model {endpoint.name!r} needs a key. Set {variable}.")
    if not (key.isascii() and key.isprintable()):
        raise SetupError(f"{variable} holds a character that no key has. Copy the key again.")
    return key
