"""Whether a call may run. Every reason is fit to show."""

from dataclasses import dataclass

from bot.domain import voice
from bot.domain.people import Speaker, Tier
from bot.domain.tools import Approver, ToolRule


@dataclass(frozen=True, slots=True)
class Allow:
    pass


@dataclass(frozen=True, slots=True)
class Hold:
    approver: Approver
    reason: str


@dataclass(frozen=True, slots=True)
class Refuse:
    reason: str


def decide(
    tool: str, rule: ToolRule, speaker: Tier, clearance: Tier, *, repeats_unknown: bool = False
) -> Allow | Hold | Refuse:
    if speaker is Tier.BLOCKED or speaker < rule.tier:
        return Refuse(voice.tier_too_low(tool, rule.tier, speaker))
    if clearance < rule.audience:
        return Refuse(voice.place_too_open(tool, rule.audience, clearance))
    if repeats_unknown:
        return Hold(rule.approver, voice.HELD_AS_REPEAT)
    if rule.hold:
        return Hold(rule.approver, voice.HELD_FOR[rule.effect] if rule.described else voice.HELD_UNDESCRIBED)
    return Allow()


def may_decide(approver: Approver, person: Speaker, requester: str) -> bool:
    if person.tier is Tier.BLOCKED:
        return False
    return person.person == requester if approver == "requester" else person.tier >= approver


def may_stop(person: Speaker, speaker: Speaker) -> bool:
    return person.person == speaker.person or person.tier >= speaker.tier
