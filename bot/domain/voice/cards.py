"""Held calls, grants and questions."""

import json
from collections.abc import Mapping, Sequence

from bot.domain.messages import Outcome
from bot.domain.tools import Need
from bot.domain.voice.policy import deciders
from bot.domain.voice.words import code, count, moment, plain, shorten, some

APPROVE, DENY, STOP, RETRY, GO_AHEAD = "Approve", "Deny", "Stop", "Retry", "Go ahead"
ALLOW_FOR_AN_HOUR, DENY_WITH_REASON = "Allow for an hour", "Deny with reason"
EDIT, WITHDRAW = "Edit", "Withdraw"
EXPIRED = "Expired with no decision. Nothing ran."
WITHDRAWN = "Withdrawn. Nothing ran."
CARD_GONE = "That card no longer exists. Nothing ran."
TOOL_CHANGED = "The tool has changed since the card was posted. Ask again for a new card."
APPROVER_DEMOTED = "Whoever approved it may no longer do so. Ask again for a new card."
RULES_CHANGED = "The rules have changed since the card was posted. Ask again for a new card."
REPLACED = "Replaced by a card with other arguments. These did not run."
SAME_CARD = "The same call is waiting on an earlier card."
CANNOT_EDIT = "Only the person who asked, or an approver, can edit a call."
NOTHING_EDITED = "The arguments are the same, so the card stands."
EDITOR_CANNOT_APPROVE = "You edited this call, so it takes someone else's approval."
OUTCOMES = {
    Outcome.DONE: "It ran.",
    Outcome.FAILED: "It failed.",
    Outcome.NOT_RUN: "It did not run.",
    Outcome.UNKNOWN: "It was cut off: outcome unknown.",
}


def card(tools: Sequence[str], name: str, person: str, lines: Sequence[str], *, pending: bool) -> str:
    what = code(tools[0]) if len(tools) == 1 else f"{count(len(tools), 'call')}, which run in this order"
    heading = f"**{'Approval needed' if pending else 'Held call'}:** {what}"
    return "\n".join(
        [heading, *(f"- {line}" for line in (f"Asked by {plain(name)} ({code(person)})", *lines))]
    )


def card_terms(reason: str, needs: Sequence[Need], expires_at: float) -> list[str]:
    return [
        f"Why: {shorten(reason, 350)}",
        f"Who can decide: {deciders(needs)}",
        f"Expires: {moment(expires_at)}",
    ]


def grant_covers(targets: Sequence[str]) -> str:
    same = f"the same {shorten(', '.join(map(code, targets)), 100)}" if targets else "any arguments"
    return f"An hour's approval covers calls with {same}"


def edited_by(name: str) -> str:
    return f"Edited by {plain(name)}"


def edit_refused(why: str) -> str:
    return f"The card stands as it was. {why}"


def _names(names: Sequence[str]) -> str:
    return some([plain(name, 32) for name in names], 5)


def votes_so_far(names: Sequence[str]) -> str:
    return f"Approved so far by {_names(names)}"


def vote_counted(lacking: int) -> str:
    return f"Your approval is counted once. The call needs at least {lacking} more."


def reminder(tool: str, expires_at: float) -> str:
    return f"The card for {code(tool)} is still waiting. It expires at {moment(expires_at)}."


def arguments_attached(file: str, length: int) -> str:
    return f"The arguments ({count(length, 'character')}) are in the attached {code(file)}."


def approved(names: Sequence[str], outcomes: Sequence[Outcome], *, granted: bool = False) -> str:
    if len(outcomes) > 1:
        went = " ".join(f"Call {number}: {OUTCOMES[outcome]}" for number, outcome in enumerate(outcomes, 1))
    else:
        went = OUTCOMES[outcomes[0]] if outcomes else "It runs next."
    return f"Approved by {_names(names)}{', for an hour' if granted else ''}. {went}"


def denied(name: str, reason: str = "") -> str:
    return f"Denied by {plain(name)}{f': “{plain(reason, 200)}”' if reason else ''}. Nothing ran."


def too_late(decision: str) -> str:
    return f"That card is already settled. {decision}"


def cannot_decide(needs: Sequence[Need]) -> str:
    return f"Only {deciders(needs)} can decide this. The call is still held."


def card_sent_on(needs: Sequence[Need]) -> str:
    return (
        f"This takes {deciders(needs)}, and too few of them can see this conversation, so I sent the card to "
        "their DMs. They see only the call. I'll go on here once it is decided."
    )


def nobody_told(needs: Sequence[Need]) -> str:
    return (
        f"This takes {deciders(needs)}, and I know of nobody to tell. "
        "If none of them can see this conversation, ask again where they can."
    )


REVOKE, REVOKED = "Revoke", "Revoked. Such calls need a card again."
GRANT_GONE = "That grant has ended already."
CANNOT_REVOKE = "A grant is revoked by its holder, its giver or an admin."


def grant_line(
    number: int, tool: str, person: str, targets: Mapping[str, object], by: str, until: float
) -> str:
    bound = f" on {plain(json.dumps(targets), 100)}" if targets else ""
    return f"{number}. {code(tool)}{bound} for {code(person)}, from {plain(by, 32)}, until {moment(until)}"


def grants(lines: Sequence[str], total: int) -> str:
    more = ["", f"And {total - len(lines)} more."] if total > len(lines) else []
    return "\n".join([*lines, *more]) or "Nothing is allowed here without a card."


def approvals(cards: int, sent: int) -> str:
    return f"{count(cards, 'card')} waiting for you." + (f" I have sent {sent} to your DMs." if sent else "")


def card_expired(tool: str) -> str:
    return f"The card for {code(tool)} expired, and nothing ran. Ask again if you still want it."


def not_run(tool: str, reason: str) -> str:
    return f"{code(tool)} did not run. {reason}"


ANSWER, OTHER, SKIP = "Answer", "Other", "Skip"
SKIPPED = "Skipped."
NOT_YOUR_QUESTION = "That question is for the person who asked me."
EMPTY_ANSWER = "The answer was empty, so the question still waits."
QUESTION_EXPIRED = "My question went unanswered, so I dropped the request. Ask again if you still want it."


def question(name: str, text: str, outcome: str = "") -> str:
    return f"**Question for {plain(name)}:** {plain(text, 600)}\n\n{outcome}".strip()


def answered(answer: str) -> str:
    return f"Answer: {plain(answer, 200)}" if answer else "Answered in the thread."
