import pytest
from pydantic import TypeAdapter

from bot.domain import voice
from bot.domain.people import Speaker, Tier
from bot.domain.tools import HeldCall, Need
from tests.policy.bench import policy_of

POLICY = policy_of('[people]\nsame = [["slack:UADA", "discord:1"]]')
ADA, ADA_ON_DISCORD = Speaker("slack:UADA", "Ada", Tier.ADMIN), Speaker("discord:1", "Ada", Tier.ADMIN)
BO, OLGA = Speaker("slack:UBO", "Bo", Tier.ADMIN), Speaker("slack:UOLGA", "Olga", Tier.OWNER)
MAX, BLOCKED_ADA = Speaker("slack:UMAX", "Ada", Tier.MEMBER), Speaker("slack:UADA", "Ada", Tier.BLOCKED)
TWO_ADMINS, TWO_OTHERS = Need(Tier.ADMIN, 2), Need(Tier.ADMIN, 2, self_approval=False)
NAMED = Need(("discord:1", "slack:UMAX"), 2)


@pytest.mark.parametrize(
    ("needs", "voters", "missing"),
    [
        ([TWO_ADMINS], [], 2),
        ([TWO_ADMINS], [ADA, MAX], 1),
        ([TWO_ADMINS], [ADA, ADA, ADA_ON_DISCORD], 1),
        ([TWO_ADMINS], [BLOCKED_ADA, BO], 1),
        ([TWO_ADMINS], [ADA, BO, OLGA], 0),
        ([TWO_OTHERS], [ADA_ON_DISCORD, BO], 1),
        ([TWO_OTHERS], [OLGA, BO], 0),
        ([TWO_ADMINS, Need(Tier.OWNER)], [ADA, BO], 1),
        ([TWO_ADMINS, Need(Tier.OWNER)], [ADA, OLGA], 0),
        ([NAMED], [OLGA, MAX], 1),
        ([NAMED], [ADA, MAX], 0),
        ([Need("requester")], [OLGA, BLOCKED_ADA], 1),
        ([Need("requester")], [ADA_ON_DISCORD], 0),
    ],
)
def test_votes_on_adas_call_are_counted(needs, voters, missing):
    assert POLICY.missing(needs, voters, ADA.person) == missing


def test_an_approver_may_deny_their_own_call_but_not_approve_it():
    everyone = [ADA, ADA_ON_DISCORD, BO, MAX, BLOCKED_ADA]
    assert [v for v in everyone if POLICY.may_vote([TWO_OTHERS], v, ADA.person)] == [BO]
    assert [v for v in everyone if POLICY.may_deny([TWO_OTHERS], v, ADA.person)] == [ADA, ADA_ON_DISCORD, BO]
    assert POLICY.may_vote([TWO_OTHERS, NAMED], MAX, ADA.person)


@pytest.mark.parametrize(
    ("needs", "words"),
    [
        ([TWO_OTHERS], "two admins or above, not the requester"),
        ([Need(Tier.OWNER), Need("requester")], "an owner; and the person who asked"),
        ([Need(Tier.OWNER, 2)], "two owners"),
        ([NAMED], "two of `discord:1`, `slack:UMAX`"),
    ],
)
def test_needs_are_put_into_words(needs, words):
    assert voice.deciders(needs) == words


def test_a_stored_call_keeps_its_needs():
    call = HeldCall("c", "ops.deploy", {}, "hash", (TWO_OTHERS, NAMED, Need("requester")), "Why.")
    adapter = TypeAdapter(HeldCall)
    stored = adapter.validate_json(adapter.dump_json(call))
    assert stored == call
    assert stored.needs[0].who is Tier.ADMIN
