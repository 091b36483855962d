"""New arguments for a held call. They get a new card, so no vote or button of the old one carries over."""

from dataclasses import dataclass, replace
from secrets import token_hex

from sqlalchemy import Connection

from bot.conversations.holding import cards, deciding
from bot.conversations.services import Services
from bot.domain import voice
from bot.domain.messages import trust_floor
from bot.domain.people import Speaker, Trust
from bot.domain.tools import HeldCall
from bot.policy import Asked, Hold, Policy, Refuse
from bot.store import conversations, log, turns
from bot.store.actions import Action, Decision, State
from bot.store.conversations import Conversation
from bot.tools.judging import validate
from bot.tools.tool import digest


@dataclass(frozen=True, slots=True)
class _Card:
    """A waiting card, and what its call is judged under."""

    action: Action
    conversation: Conversation
    floor: Trust
    policy: Policy


async def propose(services: Services, id: str, editor: Speaker, text: str) -> tuple[Action, Action] | str:
    """The old card and the new one, or why not."""
    if isinstance(card := await services.db.run(_load, id, services), str):
        return card
    old, people, place = card.action, services.people, card.conversation.place
    if not _may_edit(card, editor):
        return voice.CANNOT_EDIT
    tool = cards.tool_of(services.toolbox, old, card.conversation)
    if not tool or tool.definition != old.call.definition:
        return voice.TOOL_CHANGED
    if isinstance(arguments := validate(tool, text, services.mask), str):
        return voice.edit_refused(voice.plain(arguments, 300))
    if digest(arguments) == digest(old.call.arguments):
        return voice.NOTHING_EDITED

    requester, clearance = await people.speaker(old.requester.person, place), await people.clearance(place)
    repeats = digest(tool.name, arguments) in card.conversation.unknown_calls
    asked = Asked(
        tool.name, tool.rule_in(card.policy), arguments, requester, place, clearance, card.floor, repeats
    )
    if isinstance(call := _judged(card, asked, editor), Refuse):
        return voice.edit_refused(call.reason)
    present, absent = await people.approvers(call.needs, requester, place, card.policy)
    editors = (*(earlier for earlier in old.editors if earlier.person != editor.person), editor)
    new = replace(old, id=token_hex(12), calls=(call,), votes=(), editors=editors, floor=card.floor)
    return old, replace(new, present=present, absent=absent)


def _load(conn: Connection, id: str, services: Services) -> _Card | str:
    if isinstance(action := deciding.waiting(conn, id, services.now()), str):
        return action
    conversation = conversations.get(conn, action.conversation)
    floor = min(action.floor, trust_floor(log.read(conn, conversation.id, conversation.context_from)))
    return _Card(action, conversation, floor, services.policy.under(turns.get(conn, action.turn).persona))


def _may_edit(card: _Card, editor: Speaker) -> bool:
    policy, call, requester = card.policy, card.action.call, card.action.requester.person
    editable = len(card.action.calls) == 1 and call.is_approval and not call.details
    own = policy.identity(editor.person) == policy.identity(requester)
    return editable and (own or policy.may_deny(call.needs, editor, requester))


def _judged(card: _Card, asked: Asked, editor: Speaker) -> HeldCall | Refuse:
    """Also as the editor's own call, or they could borrow the requester's tier."""
    call, verdicts = (
        card.action.call,
        [card.policy.decide(a) for a in (asked, replace(asked, speaker=editor))],
    )
    for verdict in verdicts:
        if isinstance(verdict, Refuse):
            return verdict
    holds = [verdict for verdict in verdicts if isinstance(verdict, Hold)]
    needs = tuple(dict.fromkeys(need for hold in holds for need in hold.needs)) or call.needs
    reason = voice.all_reasons([hold.reason for hold in holds]) or call.reason
    return replace(call, arguments=dict(asked.arguments), needs=needs, reason=reason, targets=None)


def apply(conn: Connection, old: Action, new: Action, decision: Decision, now: float) -> str | None:
    if isinstance(current := deciding.waiting(conn, old.id, now), str):
        return current
    cards.mark(conn, current, State.REPLACED, now, decision)
    cards.open_card(conn, new, now)
    return None
