"""Refusals, held calls and questions."""

from collections.abc import Sequence

from bot.domain.messages import Outcome
from bot.domain.tools import Approver
from bot.domain.voice.policy import deciders
from bot.domain.voice.words import code, count, moment, plain

NO_GUEST_DMS = "I can't talk with guests in DMs. Mention me in a channel instead."


APPROVE, DENY, STOP, RETRY, GO_AHEAD = "Approve", "Deny", "Stop", "Retry", "Go ahead"
EXPIRED = "Expired with no decision. Nothing ran."
WITHDRAWN = "Withdrawn. Nothing ran."
CARD_GONE = "That card no longer exists. Nothing ran."
TOOL_CHANGED = "The tool has changed since the card was posted. Ask again for a new card."
APPROVER_DEMOTED = "Whoever approved it may no longer do so. Ask again for a new card."
OUTCOMES = {
    None: "It runs next.",
    Outcome.DONE: "It ran.",
    Outcome.FAILED: "It failed.",
    Outcome.NOT_RUN: "It did not run.",
    Outcome.UNKNOWN: "It was cut off: outcome unknown.",
}


def card(tool: str, name: str, person: str, lines: Sequence[str], *, pending: bool) -> str:
    heading = f"**{'Approval needed' if pending else 'Held call'}:** {code(tool)}"
    return "\n".join(
        [heading, *(f"- {line}" for line in (f"Asked by {plain(name)} ({code(person)})", *lines))]
    )


def card_terms(reason: str, approver: Approver, expires_at: float) -> list[str]:
    return [f"Why: {reason}", f"Who can decide: {deciders(approver)}", f"Expires: {moment(expires_at)}"]


def arguments_attached(file: str, length: int) -> str:
    return f"The arguments ({count(length, 'character')}) are in the attached {code(file)}."


def approved(name: str, outcome: Outcome | None = None) -> str:
    return f"Approved by {plain(name)}. {OUTCOMES[outcome]}"


def denied(name: str) -> str:
    return f"Denied by {plain(name)}. Nothing ran."


def too_late(decision: str) -> str:
    return f"That card is already settled. {decision}"


def cannot_decide(approver: Approver) -> str:
    return f"Only {deciders(approver)} can decide this. The call is still held."


def card_sent_on(approver: Approver) -> str:
    return (
        f"This takes {deciders(approver)}, and none can see this conversation, so I sent the card to "
        "their DMs. They see only the call. I'll go on here once it is decided."
    )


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
