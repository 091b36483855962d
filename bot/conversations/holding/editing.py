"""New arguments for a held call. They get a new card, so no vote or button of the old one carries over."""

from dataclasses import replace
from secrets import token_hex

from sqlalchemy import Connection

from bot.conversations.holding import cards, deciding
from bot.conversations.services import Services
from bot.domain import voice
from bot.domain.messages import trust_floor
from bot.domain.people import Trust
from bot.policy import Asked, Hold, Refuse
from bot.store import conversations, log, turns
from bot.store.actions import Action, Decision, State
from bot.store.conversations import Conversation
from bot.tools.judging import validate
from bot.tools.tool import digest


async def propose(services: Services, id: str, decision: Decision, text: str) -> tuple[Action, Action] | str:
    """The old card and the new one, or why not."""
    if isinstance(found := await services.db.run(_load, id, services.now()), str):
        return found
    old, conversation, floor, persona = found
    policy, people = services.policy.under(persona), services.people
    call, editor, place = old.call, decision.by, conversation.place
    own = policy.identity(editor.person) == policy.identity(old.requester.person)
    if (
        len(old.calls) > 1
        or not call.is_approval
        or call.details
        or not (own or policy.may_deny(call.needs, editor, old.requester.person))
    ):
        return voice.CANNOT_EDIT
    if not (tool := cards.tool_of(services.toolbox, old, conversation)) or tool.definition != call.definition:
        return voice.TOOL_CHANGED
    if isinstance(arguments := validate(tool, text, services.mask), str):
        return voice.edit_refused(voice.plain(arguments, 300))
    if digest(arguments) == digest(call.arguments):
        return voice.NOTHING_EDITED

    requester, repeats = await people.speaker(old.requester.person, place), digest(tool.name, arguments)
    asked = Asked(
        tool.name,
        tool.rule_in(policy),
        arguments,
        requester,
        place,
        await people.clearance(place),
        floor,
        repeats in conversation.unknown_calls,
    )
    # Also as the editor's own call, or they could borrow the requester's tier.
    verdict, as_editor = policy.decide(asked), policy.decide(replace(asked, speaker=editor))
    for refusal in (verdict, as_editor):
        if isinstance(refusal, Refuse):
            return voice.edit_refused(refusal.reason)
    holds = [hold for hold in (verdict, as_editor) if isinstance(hold, Hold)]
    needs = tuple(dict.fromkeys(need for hold in holds for need in hold.needs)) or call.needs
    reason = voice.all_reasons([hold.reason for hold in holds]) or call.reason
    edited = replace(call, arguments=arguments, needs=needs, reason=reason, targets=None)
    present, absent = await people.approvers(needs, requester, place, policy)
    editors = (*(earlier for earlier in old.editors if earlier.person != editor.person), editor)
    return old, replace(
        old,
        id=token_hex(12),
        calls=(edited,),
        votes=(),
        editors=editors,
        floor=floor,
        present=present,
        absent=absent,
    )


def _load(conn: Connection, id: str, now: float) -> tuple[Action, Conversation, Trust, str] | str:
    if isinstance(action := deciding.waiting(conn, id, now), str):
        return action
    conversation = conversations.get(conn, action.conversation)
    return (
        action,
        conversation,
        min(action.floor, trust_floor(log.read(conn, conversation.id, conversation.context_from))),
        turns.get(conn, action.turn).persona,
    )


def apply(conn: Connection, old: Action, new: Action, decision: Decision, now: float) -> str | None:
    if isinstance(current := deciding.waiting(conn, old.id, now), str):
        return current
    cards.mark(conn, current, State.REPLACED, now, decision)
    cards.open_card(conn, new, now)
    return None
