"""What the bot says to people: short, plain, and with the way forward. All of it is Markdown."""

import re
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime

from bot.domain.messages import Outcome
from bot.domain.model import Fault
from bot.domain.people import Tier
from bot.domain.tools import Approver, Effect


def plain(text: str, length: int = 64) -> str:
    """Someone's own words, on one line and unable to format or fake the text around them."""
    line = " ".join("".join(char if char.isprintable() else " " for char in text[: 4 * length]).split())
    line = line if len(line) <= length else line[: length - 1] + "…"
    return re.sub(r"([\\`*_~|\[\]])", r"\\\1", line)


def code(name: str) -> str:
    return "`" + re.sub(r"[^\w.:/-]", "?", name[:140]) + "`"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def moment(at: float) -> str:
    return f"{datetime.fromtimestamp(at, UTC):%Y-%m-%d %H:%M} UTC"


def a(tier: Tier) -> str:
    return {Tier.BLOCKED: "blocked", Tier.ADMIN: "an admin", Tier.OWNER: "an owner"}.get(tier, f"a {tier}")


def at_least(tier: Tier) -> str:
    return a(tier) if tier is Tier.OWNER else f"{a(tier)} or above"


# Policy


def tier_too_low(tool: str, needed: Tier, speaker: Tier) -> str:
    return f"{code(tool)} takes {at_least(needed)}, and you are {a(speaker)}. Ask one of them to do it."


def place_too_open(tool: str, audience: Tier, clearance: Tier) -> str:
    return (
        f"The output of {code(tool)} is for {at_least(audience)}, and {a(clearance)} may be able to read "
        f"this place. Have {at_least(audience)} ask in a DM, or in a channel that is cleared for it."
    )


HELD_FOR = {
    Effect.READ: "This tool always needs approval.",
    Effect.LOCAL: "This tool always needs approval.",
    Effect.EGRESS: "It sends data outside.",
    Effect.WRITE: "It changes something.",
    Effect.DESTRUCTIVE: "It destroys something, perhaps for good.",
}
HELD_UNDESCRIBED = "Nobody has said what this tool does, so it counts as a write."
HELD_AS_REPEAT = "The same call was cut off before, and may already have taken effect."
NO_GUEST_DMS = "I can't talk with guests in DMs. Mention me in a channel instead."

# Cards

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


def deciders(approver: Approver) -> str:
    return "the person who asked" if approver == "requester" else at_least(approver)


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


# Turns

WORKING = "Working…"
DECLINED = "The model declined to answer that."
ANSWER_CUT = "The answer was cut off at the model's output limit. Ask me to go on."
SET_ASIDE = "I was interrupted three times while working on this, so I have set it aside."
COMPACTED = "I have summarised this conversation, and will go on from the summary."
NOTHING_TO_COMPACT = "There is nothing to summarise yet."
_FAULTS = {
    Fault.BUSY: "The model is overloaded or rate limited.",
    Fault.UNAVAILABLE: "I couldn't get an answer from the model.",
    Fault.EMPTY: "The model gave an empty answer.",
    Fault.TOO_LONG: "This conversation is too long for the model. `!new` starts afresh.",
    Fault.DENIED: "The model's provider refused access. An owner should check the key and the credit.",
    Fault.REJECTED: "The model's provider rejected the request. If that keeps happening, try `!new`.",
}


def failed(fault: Fault | None, reference: str) -> str:
    return f"{_FAULTS[fault] if fault else 'Something went wrong on my side.'} (Reference {reference})"


def try_again(request: str) -> str:
    return f"Try again: {request}"


def schedule_skipped(person: str) -> str:
    return f"I skipped a scheduled report, because it runs as {code(person)}, who is blocked or has left."


def tool_failed(tool: str) -> str:
    return f"A call to {code(tool)} failed."


def outcome_unknown(tool: str) -> str:
    return (
        f"{code(tool)} was cut off, so its outcome is unknown: it may or may not have taken effect. "
        "Please check. I won't repeat it without approval."
    )


def already_ran(tools: Sequence[str]) -> str:
    if not tools:
        return "No tool had finished."
    common = Counter(tools).most_common()
    listed = [code(tool) + (f" ({times} times)" if times > 1 else "") for tool, times in common[:10]]
    more = f" and {count(len(common) - 10, 'other tool')}" if len(common) > 10 else ""
    return f"Already ran: {', '.join(listed)}{more}."


def stopped(name: str, ran: Sequence[str]) -> str:
    return f"Stopped by {plain(name)}. {already_ran(ran)}"


def out_of_steps(steps: int, ran: Sequence[str]) -> str:
    return f"I stopped at the limit of {count(steps, 'step')}. {already_ran(ran)} Ask me to go on."


def out_of_time(minutes: float, ran: Sequence[str]) -> str:
    return f"I stopped at the limit of {minutes:g} minutes' work. {already_ran(ran)} Ask me to go on."


# The queue

NOTHING_TO_STOP = "There is nothing to stop."
BUTTON_SPENT = "That button has already been used."
NOT_YOUR_BUTTON = "Only the person who asked can use that button."


def cannot_stop(tier: Tier) -> str:
    return f"Only its speaker, or {at_least(tier)}, can stop that turn."


def withdrew(messages: int) -> str:
    return f"I withdrew {count(messages, 'queued message')}."


def queue_full(*, own: bool) -> str:
    whose = "You have too many messages waiting" if own else "Too many messages are waiting here"
    return f"{whose}, so I did not take the latest. Send it again when I have caught up."


def still_wanted(text: str, sent_at: float) -> str:
    return f"I couldn't get to “{plain(text, 200)}” from {moment(sent_at)} in time. Is it still wanted?"


def going_ahead(text: str) -> str:
    return f"Going ahead with “{plain(text, 200)}”."


# Commands

STARTED_AFRESH = "Started afresh. What was said before is archived, and I no longer see it."
FORGOTTEN = "I have deleted my copy of this conversation. The messages here in the chat stay."
HELP = (
    "Mention me or send me a DM. While it is just the two of us in a thread, you need not mention me, "
    "and what you write while I work steers me."
)


def needs_text(command: str) -> str:
    return f"`!{command}` needs some text after it."


def starter_only(command: str) -> str:
    return f"In a shared thread, `!{command}` is for the person who started it, or an admin."


def status(
    working_for: str | None, queued: int, cards: int, context: int, window: int, tokens: int, tier: Tier
) -> str:
    return (
        f"**{f'Working for {plain(working_for)}' if working_for else 'Idle'}**\n"
        f"- Waiting: {count(queued, 'message')}, {count(cards, 'card')}\n"
        f"- Context: about {context:,} of {window:,} tokens ({context / window:.0%})\n"
        f"- Used so far: {count(tokens, 'token')}\n"
        f"- You are {a(tier)}"
    )


# Delivery

POSSIBLE_REPEAT = "(This may repeat an earlier message.)"
UNDELIVERED = "The platform refused one of my messages here. An owner can find the reason in the log."
CARD_UNDELIVERED = "I couldn't deliver the card to an approver's DMs. Please tell an owner."
