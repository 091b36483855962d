import subprocess
import sys
from itertools import combinations, product

import pytest

from bot.domain import voice
from bot.domain.people import Tier, Trust
from bot.domain.tools import ASK_USER, Effect, Need
from bot.policy import Allow, Hold, Refuse
from tests.policy.bench import ask, policy_of, rule, tool

OWNER, REQUESTER = Need(Tier.OWNER), Need("requester")
READ, EGRESS, WRITE = 'effect = "read"', 'effect = "egress"', 'effect = "write"'


def needs(verdict):
    assert not isinstance(verdict, Refuse)
    return verdict.needs if isinstance(verdict, Hold) else ()


@pytest.mark.parametrize(
    ("effect", "trusted", "untrusted"),
    [
        ("read", (), ()),
        ("local", (), ()),
        ("egress", (), (REQUESTER,)),
        ("write", (OWNER,), (OWNER,)),
        ("destructive", (OWNER,), (OWNER,)),
    ],
)
def test_each_effect_has_its_default(effect, trusted, untrusted):
    policy = policy_of(tool(f'effect = "{effect}"'))
    assert needs(ask(policy)) == trusted
    assert needs(ask(policy, floor=Trust.UNTRUSTED)) == untrusted


def test_an_undescribed_tool_is_a_write_whatever_its_server_claims():
    assert ask(policy_of()) == Hold((OWNER,), voice.HELD_UNDESCRIBED)
    assert policy_of().rule_for("ops.x", Effect.READ).effect is Effect.WRITE
    assert policy_of("trust_annotations = true").rule_for("ops.x", Effect.READ).effect is Effect.READ


def test_output_is_untrusted_until_the_operator_vouches():
    assert not policy_of().rule_for("ops.x", None).trusted
    policy = policy_of("trusted = true", tool("trusted = false", name="ops.inbox"))
    assert [policy.rule_for(name, None).trusted for name in ("ops.x", "ops.inbox")] == [True, False]


def test_the_floor_is_measured_against_the_tools_tier_and_not_the_speakers():
    policy = policy_of(tool(WRITE, 'hold = "if_untrusted"', 'tier = "admin"'))
    held = [floor for floor in Trust if needs(ask(policy, tier=Tier.OWNER, floor=floor))]
    assert held == [Trust.UNTRUSTED, Trust.GUEST, Trust.MEMBER]


def test_a_dm_is_offered_only_where_it_would_help():
    policy = policy_of(tool(READ, 'audience = "admin"'), rule("refuse", "has(args.all)"))
    assert ask(policy, tier=Tier.ADMIN).better_in_dm
    assert isinstance(ask(policy, tier=Tier.ADMIN, clearance=Tier.ADMIN), Allow)
    assert not ask(policy, tier=Tier.MEMBER).better_in_dm
    assert not ask(policy, tier=Tier.GUEST).better_in_dm
    assert not ask(policy, {"all": True}, tier=Tier.ADMIN).better_in_dm


def test_no_allow_rule_lifts_a_refusal_a_repeat_or_a_destructive_hold():
    policy = policy_of(
        tool('hold = "never"', name="ops.*"),
        tool('effect = "destructive"', name="ops.drop"),
        rule("allow", "true", "even_if_untrusted = true"),
    )
    assert isinstance(ask(policy), Allow)
    for change in ({"tier": Tier.GUEST}, {"tier": Tier.BLOCKED}, {"clearance": Tier.GUEST}):
        assert isinstance(ask(policy, **change), Refuse)
    assert ask(policy, repeat=True) == Hold((OWNER,), voice.HELD_AS_REPEAT)
    assert needs(ask(policy, name="ops.drop")) == (OWNER,)


@pytest.mark.parametrize("effect", [WRITE, EGRESS])
def test_an_allow_rule_gives_way_to_untrusted_text_unless_it_says_otherwise(effect):
    policy = policy_of(
        tool(effect),
        rule("allow", 'args.env == "staging"', reason="Staging is safe"),
        rule("allow", 'args.env == "scratch"', "even_if_untrusted = true"),
    )
    assert ask(policy, {"env": "staging"}) == Allow("Staging is safe.")
    assert "untrusted" in ask(policy, {"env": "staging"}, floor=Trust.UNTRUSTED).reason
    assert isinstance(ask(policy, {"env": "scratch"}, floor=Trust.UNTRUSTED), Allow)


def test_a_call_needs_what_every_matching_hold_needs():
    policy = policy_of(
        tool(WRITE),
        rule("hold", "true", 'approver = "admin"', "quorum = 2", reason="Two admins."),
        rule("hold", "true", 'approver = ["slack:U9"]', reason="The DBA."),
        rule("hold", "true", reason="Elsewhere.", name="ops.other"),
    )
    expected = (OWNER, Need(Tier.ADMIN, 2), Need(("slack:U9",)))
    assert ask(policy) == Hold(expected, "It changes something. Two admins. The DBA.")


def test_order_never_matters_and_only_an_allow_rule_ever_loosens():
    rules = [rule("allow"), rule("hold", "true", "quorum = 2"), rule("refuse"), rule("allow", "args.absent")]

    def demands(effect, chosen, floor):
        verdict = ask(policy_of(tool(f'effect = "{effect}"'), *chosen), floor=floor)
        return (
            {OWNER, REQUESTER, Need(Tier.OWNER, 2), "no"}
            if isinstance(verdict, Refuse)
            else {*needs(verdict)}
        )

    for effect, floor in product(Effect, (Trust.UNTRUSTED, Trust.MEMBER)):
        for first, stricter in combinations(rules, 2):
            both = demands(effect, [first, stricter], floor)
            assert both == demands(effect, [stricter, first], floor)
            assert both >= demands(effect, [first], floor)


@pytest.mark.parametrize("then", ["allow", "hold", "refuse"])
@pytest.mark.parametrize(
    "when", ["args.absent == 1", "args.text", "args.text > 3", "int(args.text) == 1", "1"]
)
def test_a_rule_that_fails_holds_for_an_owner_and_repeats_nothing(then, when):
    policy = policy_of(tool(READ, 'approver = "requester"', "targets = []"), rule("allow"), rule(then, when))
    assert ask(policy, {"text": "hush"}) == Hold((OWNER,), voice.rule_failed(2), grantable=False)


def test_a_hold_rule_that_fails_keeps_its_approvers():
    policy = policy_of(tool(READ), rule("hold", "args.absent", "quorum = 2"))
    assert needs(ask(policy)) == (Need(Tier.OWNER, 2),)


def test_arguments_that_cel_cannot_take_hold():
    policy = policy_of(tool(READ), rule("refuse", "has(args.x)"))
    assert needs(ask(policy, {"text": "\ud800"})) == (OWNER,)


@pytest.mark.parametrize(
    "when",
    [
        "speaker.tier > member && speaker.tier < owner && speaker.tier in [admin]",
        'speaker.id == "discord:1" && speaker.platform == "discord" && "slack:U1" in speaker.accounts',
        'place.id == "slack:C1" && place["platform"] == "slack" && place.clearance == member',
        'tool == "ops.deploy" && trust == guest && trust > untrusted',
        "args.n > 2.5 && args.n == 3.0 && type(args.n) == int",
        'args.trust.trim().lowerAscii() == "prod" && args.trust != "speaker.name" // speaker.name\n',
        r'args.hosts.all(host, host.matches(r"^\w+\.example$") && host.split(".")[0].upperAscii() == "A")',
    ],
)
def test_a_condition_sees_the_call(when):
    policy = policy_of('[people]\nsame = [["slack:U1", "discord:1"]]', rule("refuse", when))
    arguments = {"n": 3, "trust": " PROD ", "hosts": ["a.example"]}
    assert isinstance(ask(policy, arguments, person="discord:1", tier=Tier.ADMIN, floor=Trust.GUEST), Refuse)


def test_rules_leave_questions_alone():
    policy = policy_of(rule("allow", name="*"), rule("hold", "true", "quorum = 2", name="*"))
    assert ask(policy, name=ASK_USER) == ask(policy_of(), name=ASK_USER)


def test_which_holds_can_be_granted():
    def grantable(*parts, **call):
        return ask(policy_of(*parts), {"repo": "site"}, **call).grantable

    targets = 'targets = ["repo"]'
    assert grantable(tool(targets))
    assert grantable(tool("targets = []"), rule("hold"))
    assert not grantable(tool(WRITE))
    assert not grantable(tool('targets = ["rpeo"]'))
    assert not grantable(tool(targets, 'effect = "destructive"'))
    assert not grantable(tool(targets), rule("hold", "true", "quorum = 2"))
    assert not grantable(tool(targets), repeat=True)


def test_a_broad_ban_on_self_approval_moves_egress_to_an_owner():
    policy = policy_of(tool("self_approval = false", name="*"), tool(EGRESS))
    assert needs(ask(policy, floor=Trust.UNTRUSTED)) == (Need(Tier.OWNER, self_approval=False),)


def test_many_reasons_still_fit_a_card():
    policy = policy_of(tool(READ), *(rule("hold", reason=f"No {n}.") for n in range(10)))
    assert ask(policy).reason == "No 0. No 1. No 2. And 7 more reasons."


def test_a_rule_that_names_no_tool_is_found():
    assert policy_of(rule("hold"), rule("refuse", name="deploy")).idle_rules(["ops.deploy"]) == [2]


def test_cel_is_not_imported_without_rules():
    script = "import sys, tests.policy.bench as b; b.ask(b.policy_of()); sys.exit('cel' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)
