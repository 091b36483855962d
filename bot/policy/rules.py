"""From what the operator wrote to the rule for one tool."""

from fnmatch import fnmatchcase
from typing import Any

from bot.config.settings import Settings
from bot.domain.people import Tier
from bot.domain.tools import Effect, ToolRule


def rule_for(name: str, claimed_effect: Effect | None, settings: Settings) -> ToolRule:
    """Of the `[tools]` entries that match, for each key the exact name wins, then the longer pattern."""
    patterns = [pattern for pattern in settings.tools if pattern == name or fnmatchcase(name, pattern)]
    said: dict[str, Any] = {}
    for pattern in sorted(patterns, key=lambda pattern: (pattern == name, len(pattern))):
        said |= {key: value for key, value in settings.tools[pattern] if value is not None}

    server = settings.mcp.get(name.partition(".")[0])
    effect = said.get("effect") or (claimed_effect if server and server.trust_annotations else None)
    hold = said.get("hold", "never" if effect in (Effect.READ, Effect.LOCAL) else "always")
    return ToolRule(
        effect=effect or Effect.WRITE,
        tier=said.get("tier", Tier.MEMBER),
        audience=said.get("audience", Tier.MEMBER),
        # A broad `hold = "never"` must not reach a destructive tool.
        hold=hold == "always" or effect is Effect.DESTRUCTIVE,
        approver=said.get("approver", "requester" if effect is Effect.EGRESS else Tier.OWNER),
        described=effect is not None,
    )
