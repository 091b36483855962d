"""The app manifest that Slack creates the app from. Imports no SDK."""

import re
from typing import Any

SCOPES = frozenset(
    {"app_mentions:read", "chat:write", "commands", "files:read", "files:write", "im:write"}
    | {"reactions:write", "usergroups:read", "users:read"}
    | {f"{kind}:{right}" for kind in ("channels", "groups", "im", "mpim") for right in ("history", "read")}
)
_EVENTS = frozenset(
    {"app_home_opened", "app_mention", "channel_shared", "channel_unshared", "user_change"}
    | {"member_joined_channel", "member_left_channel", "subteam_members_changed", "subteam_updated"}
    | {f"message.{kind}" for kind in ("channels", "groups", "im", "mpim")}
)
_DESCRIPTION = "An agent that the whole team shares"
_NAME_LIMIT = 35


def scopes(agent_pane: bool) -> frozenset[str]:
    return SCOPES | {"assistant:write"} if agent_pane else SCOPES


def manifest(*, name: str = "Threadhand", agent_pane: bool = False, url: str | None = None) -> dict[str, Any]:
    """`url` is the public address of `[slack] listen`. Without it the app uses Socket Mode."""
    request = {"request_url": url} if url else {}
    events = _EVENTS | {"agent_session_stopped"} if agent_pane else _EVENTS
    return {
        "display_information": {"name": name[:_NAME_LIMIT], "description": _DESCRIPTION},
        "features": _features(name[:_NAME_LIMIT], agent_pane, url),
        "oauth_config": {"scopes": {"bot": sorted(scopes(agent_pane))}},
        "settings": {
            "event_subscriptions": {**request, "bot_events": sorted(events)},
            "interactivity": {**request, "is_enabled": True},
            "org_deploy_enabled": False,
            "socket_mode_enabled": not url,
            "token_rotation_enabled": False,
        },
    }


def _features(name: str, agent_pane: bool, url: str | None) -> dict[str, Any]:
    handle = re.sub(r"[^a-z0-9._]+", "-", name.lower()).strip("-") or "threadhand"
    command = {
        "command": "/threadhand",
        "description": "Give the agent a command",
        "usage_hint": "help",
        "should_escape": True,
    }
    return {
        "app_home": {
            "home_tab_enabled": True,
            "messages_tab_enabled": True,
            "messages_tab_read_only_enabled": False,
        },
        "bot_user": {"display_name": handle, "always_online": True},
        "slash_commands": [command | ({"url": url} if url else {})],
        **({"agent_view": {"agent_description": _DESCRIPTION}} if agent_pane else {}),
    }
