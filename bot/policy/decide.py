"""Whether a call may run. Every reason is fit to show."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from bot.config.rules import RuleSettings
from bot.domain import voice
from bot.domain.people import Speaker, Tier, Trust
from bot.domain.tools import Effect, Need, ToolRule


@dataclass(frozen=True, slots=True)
class Asked:
    tool: str
    rule: ToolRule
    arguments: dict[str, Any]
    speaker: Speaker
    place: str
    clearance: Tier
    floor: Trust
    repeats_unknown: bool = False
    vouched: str = ""
    """Why untrusted text cannot have shaped this call, if the tool can tell."""
    risk: str = ""
    """Why this call needs a card in any case, if the tool can tell."""


@dataclass(frozen=True, slots=True)
class Match:
    """A `[[rules]]` entry whose condition is true of a call, or could not be evaluated."""

    number: int
    rule: RuleSettings
    need: Need
    error: str | None = None
    """For the operator's terminal only, as it can quote the arguments."""


@dataclass(frozen=True, slots=True)
class Allow:
    reason: str


@dataclass(frozen=True, slots=True)
class Hold:
    needs: tuple[Need, ...]
    reason: str
    grantable: bool = False


@dataclass(frozen=True, slots=True)
class Refuse:
    reason: str
    better_in_dm: bool = False
    """Only the place stands in the way, and the speaker's own DM is cleared for the output."""


Verdict = Allow | Hold | Refuse


def decide(asked: Asked, matches: Sequence[Match]) -> Verdict:
    """The strictest wins: any refusal, then every hold together, and only then allow."""
    tool, rule, tier = asked.tool, asked.rule, asked.speaker.tier
    failed = [match for match in matches if match.error]
    said = [match for match in matches if not match.error]

    if tier is Tier.BLOCKED or tier < rule.tier:
        return Refuse(voice.tier_too_low(tool, rule.tier, tier))
    if refusals := [match.rule.reason for match in said if match.rule.then == "refuse"]:
        return Refuse(voice.refused_by_rule(tool, voice.all_reasons(refusals)))
    if asked.clearance < rule.audience:
        return Refuse(voice.place_too_open(tool, rule.audience, asked.clearance), tier >= rule.audience)

    own = _own_verdict(asked, [match.rule for match in said if match.rule.then == "allow"])
    holds = [own] if isinstance(own, Hold) else []
    holds += [Hold((match.need,), voice.rule_failed(match.number)) for match in failed]
    holds += [Hold((match.need,), match.rule.reason) for match in said if match.rule.then == "hold"]
    if not holds:
        return own
    needs = tuple(dict.fromkeys(need for hold in holds for need in hold.needs))
    reason = voice.all_reasons([hold.reason for hold in holds])
    return Hold(needs, reason, grantable=not failed and _grantable(asked, needs))


def _own_verdict(asked: Asked, allowing: Sequence[RuleSettings]) -> Allow | Hold:
    """The tool's own hold, which is the only thing that an `allow` rule can lift."""
    rule, needs = asked.rule, (asked.rule.need,)
    if asked.repeats_unknown:
        return Hold(needs, voice.HELD_AS_REPEAT)
    if asked.risk:
        return Hold(needs, asked.risk)
    if rule.effect is Effect.DESTRUCTIVE or (rule.hold == "always" and not allowing):
        return Hold(needs, voice.HELD_FOR[rule.effect] if rule.described else voice.HELD_UNDESCRIBED)
    if rule.hold == "never":
        return Allow(voice.NEVER_HELD)
    if asked.floor >= rule.tier:
        return Allow(allowing[0].reason if allowing else voice.NOTHING_UNTRUSTED)
    if asked.vouched:
        return Allow(asked.vouched)
    if regardless := [allow for allow in allowing if allow.even_if_untrusted]:
        return Allow(regardless[0].reason)
    return Hold(needs, voice.held_as_untrusted(asked.floor))


def _grantable(asked: Asked, needs: Sequence[Need]) -> bool:
    targets = asked.rule.targets
    return (
        targets is not None
        # Otherwise a misspelt target would bind the grant to nothing.
        and all(target in asked.arguments for target in targets)
        and asked.rule.effect is not Effect.DESTRUCTIVE
        and not asked.repeats_unknown
        and all(need.quorum == 1 for need in needs)
    )


def may_stop(person: Speaker, speaker: Speaker) -> bool:
    return person.person == speaker.person or person.tier >= speaker.tier
