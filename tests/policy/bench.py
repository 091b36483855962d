"""A policy from a piece of config, and calls to put to it."""

from pathlib import Path

from bot.config.load import from_text
from bot.domain.people import Speaker, Tier, Trust
from bot.policy import Asked, Policy

HEAD = '[model]\napi = "anthropic"\nname = "m"\n[mcp.ops]\ncommand = ["ops"]\n'


def policy_of(*parts):
    return Policy(from_text(HEAD + "\n".join(parts), Path("threadhand.toml")))


def tool(*keys, name="ops.deploy"):
    return "\n".join([f'[tools."{name}"]', *keys, ""])


def rule(then, when="true", *keys, name="ops.*", reason="Because."):
    lines = [f'tool = "{name}"', f"when = '''{when} '''", f'then = "{then}"', f'reason = "{reason}"']
    return "\n".join(["[[rules]]", *lines, *keys, ""])


def ask(
    policy,
    arguments=None,
    *,
    name="ops.deploy",
    person="slack:U1",
    tier=Tier.MEMBER,
    clearance=Tier.MEMBER,
    floor=Trust.MEMBER,
    repeat=False,
):
    speaker, own = Speaker(person, "Ada", tier), policy.rule_for(name, None)
    return policy.decide(Asked(name, own, arguments or {}, speaker, "slack:C1", clearance, floor, repeat))
