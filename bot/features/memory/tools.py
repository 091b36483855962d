"""`remember`, `recall`, `forget` and `search_conversations`."""

import time
from dataclasses import replace

from sqlalchemy import Connection

from bot.conversations.feature import turn_of
from bot.conversations.running.turn import LiveTurn
from bot.domain import memory as scopes
from bot.domain.chat import Post
from bot.domain.memory import LONGEST, Memory, View, label
from bot.domain.people import Tier, Trust
from bot.domain.tools import Effect, Output, ToolFailed
from bot.domain.voice import memory as words
from bot.features.memory import command, recalling, views
from bot.policy import Refuse
from bot.store.erasure import remembered
from bot.store.memory import entries, index, passages
from bot.store.memory.entries import c
from bot.tools.builtins import WORDS
from bot.tools.tool import Listed, Offer, Screening, Use, rule, takes

FROM_A_GUEST = 20
"""Entries in one scope."""
MOST, BUDGET = 10, 6000
INDEXING_SECONDS = 10
_INSTRUCTIONS = (
    "Use remember when asked to, or for a lasting fact or preference: one fact, clear by itself, and no "
    "secrets. Forget what it replaces. Memories stay in the channel or DM where they were saved."
)


async def _view(turn: LiveTurn) -> View:
    if not (view := await views.of_turn(turn)):
        raise ToolFailed(words.NOT_LOOKED_UP)
    return view


async def _remember(use: Use) -> str:
    turn = turn_of(use)
    services, speaker, scope = turn.services, turn.speaker, (await _view(turn)).scopes[0]
    text, trust = (
        " ".join(services.clean(use.arguments["text"]).split()),
        min(turn.floor, Trust(speaker.tier)),
    )
    new = Memory(scope, text, speaker.person, speaker.name, trust, turn.audience, services.now())
    saved = replace(new, id=await services.db.run(_save, new, turn))
    if saved.doubted and turn.attended:
        turn.say(Post(words.unconfirmed(saved), buttons=command.buttons(saved)))
    return f"Saved as {label(saved.id)}{', unconfirmed' if saved.doubted else ''}."


def _save(conn: Connection, new: Memory, turn: LiveTurn) -> int:
    if same := entries.like(conn, new):
        return same
    most, here = turn.services.settings.memory.entries_per_scope, c.scope == new.scope
    if entries.count(conn, here) >= most:
        raise ToolFailed(f"Not saved: memory here is full, at {most} entries. `!memory` can delete some.")
    if turn.speaker.tier is Tier.GUEST and entries.count(conn, here, c.author == new.author) >= FROM_A_GUEST:
        raise ToolFailed(f"Not saved: a guest can have {FROM_A_GUEST} entries. `!memory` can delete some.")
    return entries.save(conn, new, turn.conversation.id, turn.record.request)


def _result(use: Use, found: list[Memory]) -> Output:
    """Within one page, so that the log holds the only copy."""
    return recalling.quoted(turn_of(use), found, min(BUDGET, use.page - 100)) or Output("Nothing matches.")


async def _recall(use: Use) -> Output:
    turn = turn_of(use)
    db, view, wanted = turn.services.db, await _view(turn), recalling.words_of(use.arguments["query"])
    found = db.run(index.search, view, wanted, MOST) if wanted else db.run(entries.latest, view, MOST)
    return _result(use, await found)


async def _entry(use: Use) -> Memory:
    turn = turn_of(use)
    if not (found := await turn.services.db.run(entries.get, await _view(turn), int(use.arguments["id"]))):
        raise ToolFailed("There is no saved memory with that number here.")
    return found


async def _screen_forgetting(use: Use) -> Screening:
    memory, scope = await _entry(use), use.scope
    if not memory.may_delete(scope.speaker):
        return Screening(Refuse(words.NOT_YOURS))
    if scope.floor < min(memory.trust, Trust.MEMBER):
        return Screening(risk=words.FORGET_HELD, details=(words.shown(memory),))
    return Screening()


async def _forget(use: Use) -> str:
    await turn_of(use).services.db.run(remembered.delete, c.id == int(use.arguments["id"]))
    return "Deleted."


async def _search_conversations(use: Use) -> Output:
    turn = turn_of(use)
    view, known = await _view(turn), turn.conversation
    person = turn.speaker.person if scopes.of_person(turn.speaker.person) in view.scopes else None
    whole = await _catch_up(turn, person)
    view = replace(view, scopes=tuple(map(scopes.past, view.scopes)))
    in_sight = known.id, turn.transcript.first
    wanted = recalling.words_of(use.arguments["query"])
    output = _result(use, await turn.services.db.run(index.search, view, wanted, MOST, in_sight=in_sight))
    more = "" if whole else "\nOlder conversations are not indexed yet. Search again to go on."
    return replace(output, text=output.text + more)


async def _catch_up(turn: LiveTurn, person: str | None) -> bool:
    """In short transactions, between which other work goes on. False if time ran out."""
    db, deadline = turn.services.db, time.monotonic() + INDEXING_SECONDS
    left = await db.run(passages.behind, turn.place, person)
    while left and time.monotonic() < deadline:
        if not await db.run(passages.catch_up, left[0]):
            del left[0]
    return not left


_QUERY = takes({"query": {"type": "string"}})
_READ, _LOCAL = rule(Tier.GUEST), rule(Tier.GUEST, Effect.LOCAL)
TOOLS = [
    replace(tool, offer=Offer.MEMORY)
    for tool in (
        Listed(
            "remember",
            "Save a fact for later conversations.",
            takes({"text": WORDS | {"maxLength": LONGEST}}),
            _LOCAL,
            _remember,
            instructions=_INSTRUCTIONS,
        ),
        Listed("recall", "Search saved memories by keywords. Empty for the latest.", _QUERY, _READ, _recall),
        Listed(
            "forget",
            "Delete a saved memory.",
            takes({"id": {"type": "integer", "minimum": 1, "maximum": 10**15}}),
            _LOCAL,
            _forget,
            screen=_screen_forgetting,
        ),
        Listed(
            "search_conversations",
            "Search your past conversations in this channel or DM by keywords.",
            _QUERY,
            _READ,
            _search_conversations,
        ),
    )
]
