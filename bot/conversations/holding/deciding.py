"""What the buttons on a card do. Each returns what only the person who pressed it should see."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from sqlalchemy import Connection

from bot.conversations.holding import card_view, cards, granting
from bot.domain import voice
from bot.domain.people import Speaker
from bot.domain.tools import Need
from bot.policy import Policy
from bot.store import actions
from bot.store.actions import Action, Decision, State
from bot.store.audit import Kind


@dataclass(frozen=True, slots=True)
class Press:
    action: Action
    decision: Decision
    """Its `answer` is what was typed in the form, or the number of a choice."""
    policy: Policy
    now: float


def waiting(conn: Connection, id: str, now: float) -> Action | str:
    """The card, or why it can no longer be decided."""
    if not (action := actions.get(conn, id)):
        return voice.CARD_GONE
    if action.state is State.PENDING and action.expires_at <= now:  # The click came before the timer.
        cards.tend(conn, now)
        return voice.too_late(voice.EXPIRED)
    return action if action.state is State.PENDING else voice.too_late(card_view.verdict(action))


def press(conn: Connection, verb: str, id: str, decision: Decision, policy: Policy, now: float) -> str | None:
    if isinstance(action := waiting(conn, id, now), str):
        return action
    if not action.call.is_approval and decision.by.person != action.requester.person:
        return voice.NOT_YOUR_QUESTION
    handlers = (
        _ON_A_CALL if action.call.is_approval else _ON_A_SIGN_IN if action.call.sign_in else _ON_A_QUESTION
    )
    handler = handlers.get(verb)
    return handler(conn, Press(action, decision, policy, now)) if handler else voice.BUTTON_SPENT


def lacking(policy: Policy, action: Action, needs: Sequence[Need], voters: Sequence[Speaker]) -> int:
    return max(
        policy.missing(
            [need], [v for v in voters if not _wrote(policy, action, need, v)], action.requester.person
        )
        for need in needs
    )


def _wrote(policy: Policy, action: Action, need: Need, voter: Speaker) -> bool:
    """Where a call takes a second person, rewriting it is as good as asking for it."""
    editors = {policy.identity(editor.person) for editor in action.editors}
    return not need.self_approval and policy.identity(voter.person) in editors


def _approve(conn: Connection, press: Press) -> str | None:
    action, policy, voter, needs = press.action, press.policy, press.decision.by, press.action.call.needs
    open_to_them = [need for need in needs if not _wrote(policy, action, need, voter)]
    if not policy.may_vote(open_to_them, voter, action.requester.person):
        return voice.cannot_decide(needs) if open_to_them else voice.EDITOR_CANNOT_APPROVE
    others = [
        vote for vote in action.votes if policy.identity(vote.by.person) != policy.identity(voter.person)
    ]
    voted = replace(action, votes=(*others, press.decision))
    if more := lacking(policy, voted, needs, [vote.by for vote in voted.votes]):
        if len(others) == len(action.votes):
            actions.update(conn, voted)
            cards.record(conn, voted, Kind.VOTED, press.decision, press.now)
            cards.show(conn, voted)
        return voice.vote_counted(more)
    cards.settle(conn, voted, State.APPROVED, press.now, press.decision)
    return None


def _grant(conn: Connection, press: Press) -> str | None:
    action = press.action
    if not action.grantable:
        return voice.BUTTON_SPENT
    if lacking(press.policy, action, action.call.needs, [press.decision.by]):
        return voice.cannot_decide(action.call.needs)
    granting.give(conn, action, press.decision, press.now)
    return _approve(conn, replace(press, action=replace(action, granted=True)))


def _deny(conn: Connection, press: Press) -> str | None:
    action = press.action
    if not press.policy.may_deny(action.call.needs, press.decision.by, action.requester.person):
        return voice.cannot_decide(action.call.needs)
    cards.settle(conn, action, State.DENIED, press.now, press.decision)
    return None


def _withdraw(conn: Connection, press: Press) -> str | None:
    identity = press.policy.identity
    if identity(press.decision.by.person) != identity(press.action.requester.person):
        return voice.NOT_YOUR_BUTTON
    cards.settle(conn, press.action, State.WITHDRAWN, press.now, press.decision)
    return None


def _answer(conn: Connection, press: Press) -> str | None:
    if not press.decision.answer:
        return voice.EMPTY_ANSWER
    cards.settle(conn, press.action, State.APPROVED, press.now, press.decision)
    return None


def _choose(conn: Connection, press: Press) -> str | None:
    choices = {str(n): choice for n, choice in enumerate(press.action.call.arguments.get("choices", ()))}
    chosen = replace(press.decision, answer=choices.get(press.decision.answer, ""))
    return _answer(conn, replace(press, decision=chosen))


Handler = Callable[[Connection, Press], str | None]
_ON_A_CALL: dict[str, Handler] = {"approve": _approve, "grant": _grant, "deny": _deny, "withdraw": _withdraw}
_ON_A_QUESTION: dict[str, Handler] = {"answer": _answer, "choose": _choose, "deny": _deny}
_ON_A_SIGN_IN: dict[str, Handler] = {"deny": _deny}
VERBS = _ON_A_CALL.keys() | _ON_A_QUESTION.keys()
