"""What a webhook needs of the rest of the config, and of the environment."""

from base64 import b64decode
from collections.abc import Mapping

from bot.config.http import WebhookSettings
from bot.config.settings import Settings
from bot.domain.errors import SetupError
from bot.domain.people import platform_of

SHORTEST_SECRET = 24


def webhooks_of(settings: Settings) -> Mapping[str, WebhookSettings]:
    return settings.http.webhooks if settings.http else {}


def webhook_key(settings: Settings, name: str, env: Mapping[str, str]) -> bytes:
    """Raises `SetupError` if the webhook could not work."""
    hook, section = webhooks_of(settings)[name], f"[http.webhooks.{name}]"
    for key in (hook.run_as, hook.post_to):
        if not getattr(settings, platform_of(key), None):
            raise SetupError(f"{section} names {key}, whose platform is not in the config.")
    if hook.persona and hook.persona not in settings.personas:
        raise SetupError(f"{section} names the persona {hook.persona}, which is not in the config.")
    try:
        secret = b64decode(env.get(hook.secret_env, "").strip().removeprefix("whsec_"), validate=True)
    except ValueError:
        secret = b""
    if len(secret) < SHORTEST_SECRET:
        raise SetupError(
            f"{section} needs {hook.secret_env} to hold at least {SHORTEST_SECRET} random bytes in base64. "
            "Make one with `openssl rand -base64 32`, and give it to the sender too."
        )
    return secret
