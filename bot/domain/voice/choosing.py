"""Personas, models and thinking levels."""

from collections.abc import Mapping, Sequence

from bot.domain.people import Tier
from bot.domain.voice.words import at_least, code, plain, shorten

ON_OR_OFF = "Write `!dryrun on` or `!dryrun off`."
_NOUNS = {"persona": "persona", "model": "model", "thinking": "thinking level"}


def choices(key: str, current: str, among: Sequence[str], wanted: str) -> str:
    unknown = f"{code(wanted)} is not one that you can choose here. " if wanted else ""
    listed = shorten(", ".join(map(code, among)), 600)
    return f"{unknown}The {_NOUNS[key]} is {code(current)}. Choices: {listed}."


def with_descriptions(text: str, descriptions: Mapping[str, str]) -> str:
    lines = [f"- {code(name)}: {plain(about, 80)}" for name, about in descriptions.items()]
    return "\n".join([text, "", *lines[:10]]).strip()


def chosen(key: str, name: str) -> str:
    return f"From the next turn, the {_NOUNS[key]} is {code(name)}."


def needs_tier(key: str, tier: Tier) -> str:
    return f"Only {at_least(tier)} can change the {_NOUNS[key]}."


def barred(persona: str) -> str:
    return f"I skipped a task, because its person cannot choose the persona {code(persona)} here."
