"""Memory."""

from collections.abc import Sequence

from bot.domain.memory import LONGEST, Memory
from bot.domain.voice.words import moment, plain

CONFIRM, PROMOTE, DELETE = "Confirm", "Share with the team", "Delete"
NOT_LOOKED_UP = "I could not look up who can read this place, so I left memory alone. Try again."
NONE = "I have no memories here. Ask me to remember something."
NO_MORE = "There are no more memories here."
NO_MATCH = "No memory here has those words."
NOT_HERE = "There is no such memory here. `!memory` lists them."
NOT_YOURS = "That memory is for its author or an admin to delete, and a team memory for an admin."
ADMINS_PROMOTE = "Sharing a memory with the team takes an admin or above."
MEMBERS_CONFIRM = "Confirming a memory takes a member or above."
TEAM_FULL = "The team's memory is full. Delete some of it first."
FORGET_HELD = "This conversation holds text from a guest or from outside, which may have asked for this."
USAGE = (
    "`!memory N` shows one. `!memory delete N`, `confirm N` or `promote N` changes it. "
    "`!memory find WORDS` searches."
)
_WHOSE = {"person": "only your DMs", "place": "this place", "schedule": "a schedule", "team": "the team"}


def _about(memory: Memory) -> str:
    doubt = ", unconfirmed" if memory.doubted else ""
    return f"{plain(memory.name, 20)}, {moment(memory.at)[:10]}, for {_WHOSE[memory.kind]}{doubt}"


def listed(memories: Sequence[Memory], next_page: int | None = None) -> str:
    lines = [f"- **{m.id}** {plain(m.text, 70)} ({_about(m)})" for m in memories]
    more = f"`!memory page {next_page}` lists older ones. " if next_page else ""
    return "\n".join([*lines, "", more + USAGE])


def shown(memory: Memory) -> str:
    return f"Memory **{memory.id}** ({_about(memory)}):\n> {plain(memory.text, LONGEST)}"


def unconfirmed(memory: Memory) -> str:
    why = "It may come from a guest or from outside, so I do not rely on it until a member confirms it."
    return f"{shown(memory)}\n\n{why}"


def confirmed(memory: Memory) -> str:
    return f"Confirmed. {shown(memory)}"


def promoted(memory: Memory) -> str:
    return f"Shared with every place that guests cannot read. {shown(memory)}"


def deleted(number: int) -> str:
    return f"Memory {number} is deleted."
