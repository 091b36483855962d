"""Tool calls with no model. Each is a turn, so it meets the same policy, cards and audit."""

from collections.abc import Callable
from dataclasses import replace
from secrets import token_hex

from sqlalchemy import Connection

from bot.conversations import personas
from bot.conversations.remote import sending, views
from bot.conversations.remote.desk import Desk
from bot.conversations.remote.once import Sent
from bot.conversations.remote.refusal import Refusal, Why
from bot.domain.bounds import Bounds
from bot.domain.messages import ToolCall
from bot.domain.people import Thread
from bot.domain.text import clip
from bot.domain.tools import Effect, ToolRule
from bot.domain.voice import remote as words
from bot.store import conversations, outbox
from bot.store.conversations import Conversation
from bot.tools.catalog import Catalog
from bot.tools.judging import validate
from bot.tools.tool import Listed, Offer
from bot.tools.toolbox import Viewer

_SHOWN_ARGUMENTS = 2000


def _catalog(desk: Desk, persona: str) -> Catalog:
    skills = [Offer.SKILLS] if personas.skills(desk.services.settings, persona) else []
    viewer = Viewer(desk.person, desk.place, direct=True)
    return personas.catalog(desk.services, persona, frozenset([Offer.ATTENDED, *skills]), viewer=viewer)


def listed(desk: Desk) -> list[views.Tool]:
    """Those that their tier may call and see the output of."""
    tools = _catalog(desk, personas.default(desk.services.settings, desk.place)).tools
    ruled = ((tool, tool.rule_in(desk.services.policy)) for tool in sorted(tools, key=lambda tool: tool.name))
    return [_view(tool, rule) for tool, rule in ruled if desk.speaker.tier >= max(rule.tier, rule.audience)]


def described(desk: Desk, name: str) -> views.Tool:
    if not (tool := next((tool for tool in listed(desk) if tool.name == name), None)):
        raise Refusal(Why.MISSING, words.missing("tool"))
    return tool


def _view(tool: Listed, rule: ToolRule) -> views.Tool:
    return views.Tool(
        name=tool.name,
        description=tool.description,
        effect=rule.effect,
        tier=str(rule.tier),
        hold=rule.hold,
        input_schema=tool.schema,
    )


async def prepare(
    desk: Desk, name: str, arguments: str, within: int | str | None, *, dry_run: bool
) -> Callable[[Connection], Sent]:
    """Returns the transaction that starts the call.

    `within` is the id of a conversation that they can see, or their name for one of their own.
    """
    services, settings, now = desk.services, desk.services.settings, desk.services.now()
    named = await _named(desk, within)
    persona = personas.of(settings, named) if named else personas.default(settings, desk.place)
    if not (tool := _catalog(desk, persona).named(name)):
        raise Refusal(Why.MISSING, words.missing("tool"))
    if isinstance(mistake := validate(tool, arguments, services.mask), str):
        raise Refusal(Why.INVALID, services.clean(clip(mistake, 1000)))
    bounds = Bounds(call=ToolCall(token_hex(8), name, arguments), dry_run=dry_run)
    text = services.clean(words.calling(name, clip(arguments, _SHOWN_ARGUMENTS)))
    own = Thread(desk.place, within if isinstance(within, str) and not named else token_hex(8))
    if named and tool.rule_in(services.policy).effect is Effect.READ:
        # It sees that conversation's files, but runs in one of their own, so that nothing is posted there.
        there = personas.workspace(settings, named, persona)
        workspace = there.conversation, there.era, there.lasting
        named, bounds = None, replace(bounds, workspace=workspace, dry_run=True, persona=persona or None)
    elif named:
        await _may_write(desk, named)

    def work(conn: Connection) -> Sent:
        if named and sending.is_working(conn, named.id):
            raise Refusal(Why.CONFLICT, words.BUSY)
        conversation = named or sending.join(conn, desk, own, name, desk.speaker.tier, now)
        sent = sending.take(conn, desk, conversation, text, bounds, now)
        if conversation.place != desk.place:  # Or its readers would see a result that nobody asked for.
            outbox.say(conn, conversation.id, words.called_from_outside(desk.speaker.name, name), now)
        return sent

    return work


async def _named(desk: Desk, within: int | str | None) -> Conversation | None:
    if isinstance(within, str):
        return await desk.with_key(within)
    return None if within is None else await desk.conversation(within)


async def _may_write(desk: Desk, conversation: Conversation) -> None:
    """The result is posted in its thread, so they must be able to write there."""
    if conversation.place == desk.place:
        return
    thread, directory = conversation.address, desk.services.connections.of(conversation.place).directory
    reachable = await desk.services.db.attempt(conversations.find, thread)
    if not (reachable and reachable.id == conversation.id and await directory.may_post(desk.person, thread)):
        raise Refusal(Why.FORBIDDEN, words.CANNOT_WRITE_THERE)
