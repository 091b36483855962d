"""Work in progress, how it ends, and what waits behind it."""

from collections import Counter
from collections.abc import Sequence

from bot.domain.model import Fault
from bot.domain.people import Tier
from bot.domain.voice.words import at_least, code, count, moment, plain, shorten

NO_GUEST_DMS = "I can't talk with guests in DMs. Mention me in a channel instead."
NOT_LOOKED_UP = "I couldn't check who you are just now, so I have not started on that."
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


def running(tool: str, progress: str = "") -> str:
    return shorten(f"Running {code(tool[:80]).strip('`')}… {progress}".strip(), 100)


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


POSSIBLE_REPEAT = "(This may repeat an earlier message.)"
UNDELIVERED = "The platform refused one of my messages here. An owner can find the reason in the log."
CARD_UNDELIVERED = "I couldn't deliver the card to an approver's DMs. Please tell an owner."


def speaking_as(persona: str) -> str:
    return f"**{plain(persona)}:**"
