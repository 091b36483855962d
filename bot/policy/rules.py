"""From what the operator wrote to the rule for one tool."""

from bot.config.rules import Terms
from bot.config.settings import Settings
from bot.domain.people import Tier
from bot.domain.tools import ASK_USER, Approver, Effect, Holding, Need, ToolRule

_HOLDS: dict[Effect, Holding] = {
    Effect.READ: "never",
    Effect.LOCAL: "never",
    Effect.EGRESS: "if_untrusted",
    Effect.WRITE: "always",
}


def rule_for(name: str, claimed_effect: Effect | None, settings: Settings) -> ToolRule:
    said, server = settings.said_of(name), settings.mcp.get(name.partition(".")[0])
    # A tool with no server is a plugin's, whose code the operator installed.
    known = said.effect or (claimed_effect if not server or server.trust_annotations else None)
    effect = known or Effect.WRITE
    return ToolRule(
        effect=effect,
        tier=said.tier or Tier.MEMBER,
        audience=said.audience or Tier.MEMBER,
        # A broad `hold = "never"` must not reach a destructive tool.
        hold="always" if effect is Effect.DESTRUCTIVE else said.hold or _HOLDS[effect],
        need=need_of(said, _approver(effect)),
        described=known is not None,
        trusted=bool(server and server.trusted) if said.trusted is None else said.trusted,
        targets=said.targets,
    )


def own_rule(name: str, default: ToolRule, settings: Settings) -> ToolRule:
    """For a tool that brings its rule. Only its very name changes that, so `"*"` loosens none."""
    said = settings.tools[name]
    effect = said.effect or default.effect
    same = effect is default.effect
    confirms = default.hold == "always" and default.need.who == "requester"  # Its card is how it works.
    hold = (
        "always" if effect is Effect.DESTRUCTIVE else said.hold or (default.hold if same else _HOLDS[effect])
    )
    return ToolRule(
        effect=effect,
        tier=said.tier or default.tier,
        audience=said.audience or default.audience,
        hold="always" if confirms else hold,
        need=default.need
        if name == ASK_USER
        else need_of(said, default.need.who if same else _approver(effect)),
        trusted=default.trusted if said.trusted is None else said.trusted,
        targets=default.targets if said.targets is None else said.targets,
    )


def _approver(effect: Effect) -> Approver:
    return "requester" if effect is Effect.EGRESS else Tier.OWNER


def need_of(terms: Terms, default: Approver = Tier.OWNER) -> Need:
    who, quorum = terms.approver or default, terms.quorum or 1
    self_approval = terms.self_approval is not False
    # A broad entry can ask for a second person where the requester would otherwise approve.
    beyond_requester = who == "requester" and (quorum > 1 or not self_approval)
    return Need(Tier.OWNER if beyond_requester else who, quorum, self_approval)
