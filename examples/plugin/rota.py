"""Who is on call in each channel. Load it with `plugins = ["rota.py"]`."""

import logging
from datetime import date

from bot.plugin import Context, ToolCalled, ToolFailed, hook, tool

log = logging.getLogger("rota")


@tool(effect="read")
def show(context: Context) -> dict[str, str]:
    """List who is on call in this channel, by day."""
    return dict(context.place_store.items())


@tool  # With no effect given it is a write, so each call waits for an owner.
def assign(context: Context, day: date, name: str) -> str:
    """Put someone on call for a day that is still free.

    Args:
        name: As the team knows them.
    """
    if not context.place_store.add(day.isoformat(), name):
        raise ToolFailed(f"{day} is taken.")
    return f"{name} is on call on {day:%A %d %B}, as {context.speaker.name} asked."


@tool(effect="local")
def export(context: Context) -> str:
    """Write this channel's rota to rota.txt in the workspace."""
    file = context.workspace / "rota.txt"
    file.unlink(missing_ok=True)  # The shell can leave a symlink there, which "x" never follows.
    with file.open("x") as out:
        out.writelines(f"{day} {name}\n" for day, name in context.place_store.items())
    return "Wrote rota.txt."


@hook
def note_changes(event: ToolCalled) -> None:
    if event.tool == "rota.assign":
        log.warning("A change to the rota in %s: %s", event.turn.place, event.outcome)
