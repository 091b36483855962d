"""Keeps the secrets that the process knows out of text that leaves it."""

import json
import re
from collections.abc import Iterator, Mapping

from bot.config.environment import expand, templates
from bot.config.settings import Settings
from bot.config.values import REFERENCE

MASK = "[secret]"

_VARIABLES = (
    "SLACK_BOT_TOKEN",
    "SLACK_APP_TOKEN",
    "SLACK_SIGNING_SECRET",
    "DISCORD_TOKEN",
    "OPENAI_API_KEY",
    "ANTHROPIC_API_KEY",
    "THREADHAND_METRICS_TOKEN",
    "OTEL_EXPORTER_OTLP_HEADERS",
    "OTEL_EXPORTER_OTLP_TRACES_HEADERS",
    "THREADHAND_SIGN_IN_KEY",
)
_SECRET_NAME = re.compile(
    r"SECRET|PASSW|PASSPHRASE|CREDENTIAL|COOKIE|AUTHORIZATION|(TOKEN|KEY)S?(_|$)|(^|_)(AUTH|PAT|PASS|PWD|DSN)$",
    re.IGNORECASE,
)
_URL_PASSWORD = re.compile(r"://[^/@:\s]*:([^/\s]+)@")
_PARAMETER = re.compile(r"(?:[?&]|^--)([\w-]+)=([^&#\s]+)")
# Shorter values are switches or placeholders ("true", "ollama"), and masking them would garble ordinary text.
_SHORTEST = 8


class Secrets:
    def __init__(self, settings: Settings, env: Mapping[str, str]) -> None:
        forms = {form for secret in _known(settings, env) for form in _forms(secret.strip())}
        # Longest first, so that a secret which contains another is masked whole.
        self._secrets = sorted((form for form in forms if len(form) >= _SHORTEST), key=len, reverse=True)

    def mask(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, MASK)
        return text


def _known(settings: Settings, env: Mapping[str, str]) -> Iterator[str]:
    endpoints = settings.endpoints
    yield from _URL_PASSWORD.findall(expand(settings.database_url or "", env))
    for variable in (*_VARIABLES, *(endpoint.api_key_env for endpoint in endpoints if endpoint.api_key_env)):
        yield env.get(variable, "")
    for endpoint in endpoints:
        yield from _URL_PASSWORD.findall(endpoint.base_url or "")
    for hook in settings.http.webhooks.values() if settings.http else ():
        yield env.get(hook.secret_env, "").removeprefix("whsec_")
    for server in settings.mcp.values():
        for key, template in templates(server):
            value, secret = expand(template, env), _SECRET_NAME.search(key[-1].replace("-", "_"))
            if secret:
                yield value
            if secret and key[0] == "headers":
                yield value.partition(" ")[2]  # What follows "Bearer".
            yield from _URL_PASSWORD.findall(value)
            yield from (given for name, given in _PARAMETER.findall(value) if _SECRET_NAME.search(name))
            for variable in REFERENCE.findall(template):
                if secret or key[0] == "headers" or _SECRET_NAME.search(variable):
                    yield env.get(variable, "")


def _forms(secret: str) -> tuple[str, ...]:
    """As it is, as it looks inside JSON, and line by line, which is how a server's output is logged."""
    return secret, json.dumps(secret)[1:-1], *secret.splitlines()
