"""Why a call is allowed, held or refused, and who can decide. None of it repeats a call's arguments."""

from collections.abc import Sequence

from bot.domain.people import Tier, Trust
from bot.domain.tools import Effect, Need
from bot.domain.voice.words import a, at_least, code, count, shorten


def tier_too_low(tool: str, needed: Tier, speaker: Tier) -> str:
    return f"{code(tool)} takes {at_least(needed)}, and you are {a(speaker)}. Ask one of them to do it."


def place_too_open(tool: str, audience: Tier, clearance: Tier) -> str:
    return (
        f"The output of {code(tool)} is for {at_least(audience)}, and {a(clearance)} may be able to read "
        f"this place. Have {at_least(audience)} ask in a DM, or in a channel that is cleared for it."
    )


def refused_by_rule(tool: str, reason: str) -> str:
    return f"A rule refuses this call to {code(tool)}: {reason}"


HELD_FOR = {
    Effect.READ: "This tool always needs approval.",
    Effect.LOCAL: "This tool always needs approval.",
    Effect.EGRESS: "It sends data outside.",
    Effect.WRITE: "It changes something.",
    Effect.DESTRUCTIVE: "It destroys something, perhaps for good.",
}
HELD_UNDESCRIBED = "Nobody has said what this tool does, so it counts as a write."
HELD_AS_REPEAT = "The same call was cut off before, and may already have taken effect."
NEVER_HELD = "This tool needs no approval."
NOTHING_UNTRUSTED = "Nothing in this conversation is trusted too little for this tool."


def held_as_untrusted(floor: Trust) -> str:
    source = "an untrusted source" if floor is Trust.UNTRUSTED else a(Tier(floor))
    return f"This conversation holds text from {source}, which could have steered the call."


def rule_failed(number: int) -> str:
    return f"Rule {number} in the config could not judge this call, so a person must."


def all_reasons(reasons: Sequence[str]) -> str:
    """As many as fit on a card."""
    distinct = list(dict.fromkeys(reasons))
    more = [f"And {count(len(distinct) - 3, 'more reason')}."] if len(distinct) > 3 else []
    return " ".join([*distinct[:3], *more])


def deciders(needs: Sequence[Need]) -> str:
    return shorten("; and ".join(map(_deciders, needs)), 250)


def _deciders(need: Need) -> str:
    number = {1: "one", 2: "two", 3: "three", 4: "four", 5: "five"}.get(need.quorum, str(need.quorum))
    match need.who:
        case Tier() if need.quorum == 1:
            who = at_least(need.who)
        case Tier():
            who = f"{number} {need.who}s{'' if need.who is Tier.OWNER else ' or above'}"
        case (person,):
            who = code(person)
        case tuple():
            who = f"{number} of {', '.join(map(code, need.who))}"
        case _:
            who = "the person who asked"
    return who if need.self_approval else f"{who}, not the requester"
