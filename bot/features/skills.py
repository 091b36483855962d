"""Skills: only their names and descriptions are in the prompt, and `use_skill` loads the rest."""

import asyncio
import os
from collections.abc import Mapping
from pathlib import Path

from bot.config.settings import Settings
from bot.conversations.feature import Feature
from bot.domain.checkup import Check, ok, warning
from bot.domain.people import Tier
from bot.domain.tools import ToolFailed
from bot.tools.reading import text_of
from bot.tools.skills import MOST_BYTES, MOUNTED, Broken, Skill, survey
from bot.tools.tool import Listed, Offer, Use, rule, takes

_MOST_LISTED = 100


def _bundled(skill: Skill) -> dict[str, Path]:
    """By name. Hidden files, and links that leave the skill's folder, are not part of it."""
    found = {}
    for folder, inner, names in os.walk(skill.folder):
        inner[:] = [name for name in inner if not name.startswith((".", "__pycache__"))]
        for file in (Path(folder, name) for name in names if not name.startswith(".")):
            if file.is_file() and file.resolve().is_relative_to(skill.folder):
                found[file.relative_to(skill.folder).as_posix()] = file
    return found


def _load(skill: Skill, name: str | None) -> str:
    files, mounted = _bundled(skill), f"{MOUNTED}/{skill.name}/"
    if not name:
        if not (others := sorted(other for other in files if other.lower() != "skill.md")[:_MOST_LISTED]):
            return skill.body or skill.description
        note = f"\n\n[Its files, for use_skill(file=...) or under {mounted} in a shell: {', '.join(others)}]"
        return skill.body + note
    if not (file := files.get(name.removeprefix(mounted).removeprefix("./"))):
        raise ToolFailed("The skill has no file of that name.")
    try:
        text = text_of(file.read_bytes()) if file.stat().st_size <= MOST_BYTES else None
    except OSError:
        raise ToolFailed("That file cannot be read.") from None
    if text is None:
        raise ToolFailed(f"That is not text of at most 1 MB. A shell finds it under {mounted}.")
    return text.removeprefix("\ufeff") or "The file is empty."


async def _use_skill(use: Use) -> str:
    wanted = use.arguments["name"].strip().lower()
    if not (skill := next((skill for skill in use.scope.skills.found if skill.name == wanted), None)):
        raise ToolFailed("There is no skill of that name.")
    return await asyncio.to_thread(_load, skill, use.arguments.get("file"))


async def _checkup(settings: Settings, env: Mapping[str, str]) -> Check:
    lists = (settings.skills, *(persona.skills for persona in settings.personas.values()))
    found = list(dict.fromkeys(survey(settings.folder, [folder for listed in lists for folder in listed])))
    if names := sorted({skill.name for skill in found if isinstance(skill, Skill)}):
        yield ok(f"Skills: {', '.join(names)}.")
    for broken in found:
        if isinstance(broken, Broken):
            yield warning(str(broken))


_USE_SKILL = Listed(
    "use_skill",
    "Load a skill's instructions, or one of its files.",
    takes({"name": {"type": "string"}}, optional={"file": {"type": "string"}}),
    rule(Tier.GUEST),
    _use_skill,
    offer=Offer.SKILLS,
    basic=True,
)

FEATURE = Feature(tools=lambda settings: [_USE_SKILL], checkup=_checkup)
