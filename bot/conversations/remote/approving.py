"""Cards. A decision is a click, judged like one in the person's DM."""

from enum import StrEnum, auto

from bot.conversations.holding import approvals
from bot.conversations.remote import sending
from bot.conversations.remote.desk import Desk
from bot.conversations.remote.refusal import Refusal, Why
from bot.domain.voice import remote as words
from bot.store import actions, conversations
from bot.store.actions import Action, State


class Verb(StrEnum):
    APPROVE = auto()
    DENY = auto()
    GRANT = auto()
    """Approve, and allow the like for an hour."""
    WITHDRAW = auto()
    ANSWER = auto()


async def waiting(desk: Desk) -> list[Action]:
    """Those that they can decide, and those of their own requests. The first to expire comes first."""
    services = desk.services
    found = {action.id: action for action in await approvals.waiting_for(services, desk.speaker)}
    for action in await services.db.attempt(actions.waiting, services.now()):
        if action.requester.person == desk.person and await _sees(desk, action):
            found[action.id] = action
    return sorted(found.values(), key=lambda action: action.expires_at)


async def card(desk: Desk, id: str) -> Action:
    action = await desk.services.db.attempt(actions.get, id)
    if not (action and await _sees(desk, action)):
        raise Refusal(Why.MISSING, words.missing("approval"))
    return action


async def _sees(desk: Desk, action: Action) -> bool:
    services = desk.services
    conversation = await services.db.attempt(conversations.get, action.conversation)
    if services.policy.may_vote(action.call.needs, desk.speaker, action.requester.person):
        return desk.person in action.absent or await desk.can_read(conversation.place)
    return await desk.sees(conversation)


def _verbs(action: Action) -> list[Verb]:
    if action.call.is_approval:
        return [Verb.APPROVE, Verb.DENY, *([Verb.GRANT] if action.grantable else []), Verb.WITHDRAW]
    return [Verb.ANSWER, Verb.DENY] if action.call.is_question else [Verb.DENY]


async def decide(desk: Desk, id: str, verb: Verb, text: str = "") -> Action:
    """`text` is the reason for a denial, or an answer. A card that needs more votes comes back pending."""
    before = await card(desk, id)
    if verb not in (verbs := _verbs(before)):
        raise Refusal(Why.INVALID, words.card_takes(verbs))
    if verb is Verb.ANSWER and not text.strip():
        raise Refusal(Why.INVALID, words.ANSWER_NEEDS_TEXT)
    told = await sending.click(desk, f"{verb}:{before.id}", text)
    after = await desk.services.db.attempt(actions.get, id) or before
    pending = after.state is State.PENDING
    voted = pending and verb is Verb.APPROVE and any(vote.by.person == desk.person for vote in after.votes)
    if told and not voted:
        raise Refusal(Why.FORBIDDEN if pending else Why.CONFLICT, told)
    return after
