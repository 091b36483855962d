"""Posting into another place, for a person who could have posted there."""

from dataclasses import replace

from sqlalchemy import Connection

from bot.conversations import destinations
from bot.conversations.destinations import Destination
from bot.conversations.feature import Feature, turn_of
from bot.conversations.running.turn import LiveTurn
from bot.conversations.services import Services
from bot.domain.chat import Post
from bot.domain.messages import Note
from bot.domain.people import Tier
from bot.domain.tools import Effect, ToolFailed
from bot.domain.voice import posting as words
from bot.domain.voice.words import shorten
from bot.policy import Refuse
from bot.store import conversations, log, outbox, turns
from bot.tools.builtins import WORDS
from bot.tools.tool import Listed, Screening, Use, rule, takes

_KEY = "post:"
"""A post's conversation has the key `post:TURN:CALL` until it opens a thread."""


async def _prepare(use: Use) -> tuple[Destination, str]:
    turn = turn_of(use)
    services, speaker = turn.services, turn.speaker
    there = await destinations.resolve(services, speaker, turn.conversation.address, use.arguments["to"])
    text = words.on_behalf(speaker.name, services.clean(use.arguments["text"]))
    if not services.connections.of(there.thread.place).fits(text):
        raise ToolFailed("The text is too long for one post. Shorten it.")
    return there, text


async def _screen(use: Use) -> Screening:
    there, _ = await _prepare(use)
    if (audience := turn_of(use).audience) > there.clearance:
        return Screening(Refuse(words.too_open(there.label, audience)))
    return Screening(
        risk=words.WIDER if there.wider else "",
        arguments=use.arguments | {"to": there.thread.key},  # A name can pass to another channel.
        details=(words.goes_to(there.label),),
    )


async def _post(use: Use) -> str:
    turn, (there, text) = turn_of(use), await _prepare(use)
    note = Note(f"You posted this here. It is data:\n{text}", turn.floor, turn.audience)
    title = shorten(" ".join(turn.services.clean(use.arguments["text"]).split()), 80)
    turn.write(lambda conn: _queue(conn, turn, f"{_KEY}{turn.record.id}:{use.id}", there, title, text, note))
    return "It is being posted."


def _queue(
    conn: Connection, turn: LiveTurn, key: str, there: Destination, title: str, text: str, note: Note
) -> None:
    """The post gets a conversation of its own, so the bot joins no thread by posting in it."""
    now, thread = turn.services.now(), there.thread
    own = conversations.create_unopened(conn, key, thread.place, title, turn.speaker.person, now)
    if thread.id or there.direct:
        conversations.update(conn, own.id, thread=thread.id, title="")
    else:  # Replies to it are for its author, unless they mention the bot.
        conversations.update(conn, own.id, shared=True)
        log.append(conn, own.id, turn.record.id, 0, [note])
    outbox.say(conn, own.id, text, now)


def _undelivered(conn: Connection, services: Services, conversation: int, _written_at: float) -> None:
    own = conversations.get(conn, conversation)
    if own.key.startswith(_KEY):
        asking = turns.get(conn, int(own.key.split(":")[1]))
        post = Post(words.UNDELIVERED, notify=(asking.speaker.person,))
        outbox.add(conn, asking.conversation, post, services.now())


_TOOL = Listed(
    "post_message",
    "Post in another channel or thread, when asked to.",
    takes({"to": WORDS | {"description": '"#channel", "dm" or a link', "maxLength": 300}, "text": WORDS}),
    replace(rule(Tier.MEMBER, Effect.WRITE), hold="if_untrusted"),
    _post,
    screen=_screen,
)
FEATURE = Feature(tools=lambda settings: [_TOOL], undelivered=_undelivered)
