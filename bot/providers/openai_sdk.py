"""What OpenAI's two APIs share."""

import httpx2
import openai

from bot.domain.messages import Usage
from bot.domain.model import Thinking
from bot.providers.api import Json, Sdk, pooled

KEY_ENV = "OPENAI_API_KEY"


def connect(base_url: str | None, key: str, timeout: httpx2.Timeout) -> Sdk:
    http = pooled(openai.DefaultAioHttpClient)
    client = openai.AsyncOpenAI(
        api_key=key, base_url=base_url, timeout=timeout, max_retries=0, http_client=http
    )
    return Sdk(client, openai.APIError, "models", openai.Omit())


def efforts(level: Thinking) -> tuple[str, ...]:
    """The least that a model takes depends on its generation."""
    return ("none", "minimal", "low") if level == "off" else (level,)


def usage(prompt: int | None, output: int | None, details: Json | None) -> Usage:
    """OpenAI counts cached tokens within the prompt's."""
    details = details or {}
    read, written = details.get("cached_tokens") or 0, details.get("cache_write_tokens") or 0
    return Usage(max(0, (prompt or 0) - read - written), output or 0, read, written)
