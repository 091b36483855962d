"""One config's answers: what a call takes, and whose votes count."""

from collections.abc import Collection, Sequence
from functools import cache

from bot.config.settings import Settings, covers
from bot.domain.people import Speaker, Tier
from bot.domain.tools import ASK_USER, Effect, Need, ToolRule
from bot.policy.decide import Asked, Match, Verdict, decide
from bot.policy.rules import own_rule, rule_for


class Policy:
    """Never changes: a reload builds another."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._identities = settings.people.identities()
        self._rule_for = cache(lambda name, claimed_effect: rule_for(name, claimed_effect, settings))
        self._own_rule = cache(lambda name, default: own_rule(name, default, settings))
        self._under: dict[str, Policy] = {}
        self._conditions = None
        if settings.rules:
            from bot.policy.conditions import Conditions

            self._conditions = Conditions(settings)

    def rule_for(self, name: str, claimed_effect: Effect | None) -> ToolRule:
        return self._rule_for(name, claimed_effect)

    def own_rule(self, name: str, default: ToolRule) -> ToolRule:
        return self._own_rule(name, default) if name in self._settings.tools else default

    def under(self, persona: str) -> "Policy":
        """With that persona's rules too, which can only hold or refuse."""
        settings = self._settings
        if persona not in settings.personas or not (rules := settings.personas[persona].rules):
            return self
        if persona not in self._under:
            self._under[persona] = Policy(settings.model_copy(update={"rules": (*settings.rules, *rules)}))
        return self._under[persona]

    def decide(self, asked: Asked) -> Verdict:
        return decide(asked, self.matches(asked))

    def matches(self, asked: Asked) -> Sequence[Match]:
        # A question's card is how it is asked, so a rule on "*" may neither lift it nor add approvers.
        return self._conditions.matches(asked) if self._conditions and asked.tool != ASK_USER else ()

    def idle_rules(self, tools: Collection[str]) -> list[int]:
        """The numbers of the rules that name none of these tools, and so guard nothing."""
        rules = enumerate(self._settings.rules, 1)
        return [number for number, rule in rules if not any(covers(rule.tool, tool) for tool in tools)]

    def identity(self, person: str) -> str:
        """The same for all of one person's linked accounts."""
        return self._identities.get(person, person)

    def may_vote(self, needs: Sequence[Need], voter: Speaker, requester: str) -> bool:
        return any(self._counts(need, voter, requester) for need in needs)

    def may_deny(self, needs: Sequence[Need], voter: Speaker, requester: str) -> bool:
        """Any one approver may, even of their own call."""
        return any(self._is_approver(need, voter, requester) for need in needs)

    def missing(self, needs: Sequence[Need], voters: Sequence[Speaker], requester: str) -> int:
        """At least this many approvals are lacking. One vote counts towards every need that it fits."""
        lacking = (
            need.quorum - len({self.identity(v.person) for v in voters if self._counts(need, v, requester)})
            for need in needs
        )
        return max(0, max(lacking))

    def _counts(self, need: Need, voter: Speaker, requester: str) -> bool:
        own = self.identity(voter.person) == self.identity(requester)
        return self._is_approver(need, voter, requester) and (need.self_approval or not own)

    def _is_approver(self, need: Need, voter: Speaker, requester: str) -> bool:
        if voter.tier is Tier.BLOCKED:
            return False
        if isinstance(need.who, Tier):
            return voter.tier >= need.who
        people = need.who if isinstance(need.who, tuple) else (requester,)
        return self.identity(voter.person) in map(self.identity, people)
