"""`threadhand policy explain` and `policy test`. Neither starts a server or needs a token."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import from_json

from bot.config import mistakes
from bot.config.cases import Call, Case, load_cases
from bot.config.load import load
from bot.config.settings import Settings
from bot.config.values import suggest
from bot.conversations import personas
from bot.domain import voice
from bot.domain.errors import SetupError
from bot.domain.people import Speaker, Tier, Trust
from bot.domain.tools import ToolRule
from bot.features.registry import own_tools
from bot.policy import Asked, Hold, Policy, Refuse, Verdict
from bot.policy.rules import need_of
from bot.tools.tool import Offer


class _Bench:
    """Judges imagined calls by one config."""

    def __init__(self, config: Path) -> None:
        self.settings, self._config = load(config), config
        self.policy = Policy(self.settings)
        self.built_in = {tool.name: tool for tool in own_tools(self.settings)}

    def persona(self, call: Call) -> str:
        name = call.persona or personas.default(self.settings, call.place)
        if name and name not in self.settings.personas:
            fix = suggest(name, self.settings.personas, "Add that table, or leave the persona out")
            raise SetupError(f"{self._config} has no [personas.{name}]. {fix}.")
        return name

    def decide(self, asked: Asked, persona: str) -> Verdict:
        own = self.built_in.get(asked.tool)
        selection = personas.selection(self.settings, persona, frozenset(Offer) - {Offer.MEMORY})
        if not (selection.has(own) if own else selection.permits(asked.tool)):
            return Refuse(f"{f'The persona {persona}' if persona else 'The agent'} does not have this tool.")
        return self.policy.under(persona).decide(asked)

    def asked(self, call: Call) -> Asked:
        tier = self.settings.people.tiers().get(call.speaker, Tier.MEMBER) if call.tier is None else call.tier
        listed = self.settings.places.get(call.place)
        clearance = call.clearance or (listed and listed.clearance) or Tier.MEMBER
        floor = Trust(tier) if call.trust is None else call.trust
        speaker = Speaker(call.speaker, "", tier)
        rule = self._rule(call)
        return Asked(call.tool, rule, call.args, speaker, call.place, clearance, floor, call.repeat)

    def _rule(self, call: Call) -> ToolRule:
        if call.tool in self.built_in:
            return self.built_in[call.tool].rule_in(self.policy)
        server, _, name = call.tool.partition(".")
        if name and server in self.settings.mcp:
            return self.policy.rule_for(call.tool, call.claims)
        name = name or server.rpartition("__")[2]
        fix = suggest(
            call.tool,
            [*self.built_in, *(f"{known}.{name}" for known in self.settings.mcp)],
            "Write it as server.tool",
        )
        raise SetupError(f"{call.tool} is not built in, and names no MCP server in {self._config}. {fix}.")


def explain(config: Path, args: str, **flags: Any) -> None:
    call, bench = _call(args, flags), _Bench(config)
    asked, persona = bench.asked(call), bench.persona(call)
    print(*_decision(bench.decide(asked, persona)), *_causes(bench, asked, persona), sep="\n")


def test(config: Path, file: Path) -> None:
    bench, cases = _Bench(config), load_cases(file)
    missed = 0
    for number, case in enumerate(cases, 1):
        title = f"case {number} ({case.name or case.tool})"
        try:
            asked, persona = bench.asked(case), bench.persona(case)
        except SetupError as error:
            raise SetupError(f"{file}: {title}: {error}") from None
        verdict = bench.decide(asked, persona)
        if expected := _unmet(case, verdict):
            missed += 1
            print(f"FAILED {title}: expected {expected}")
            print(*(f"  {line}" for line in (*_decision(verdict), *_causes(bench, asked, persona))), sep="\n")
    if missed:
        raise SetupError(f"{file}: {missed} of {voice.count(len(cases), 'case')} failed.")
    print(f"{voice.count(len(cases), 'case')} passed.")


def _call(args: str, flags: dict[str, Any]) -> Call:
    try:
        arguments = from_json(args, allow_inf_nan=False)
    except ValueError:
        arguments = None
    if not isinstance(arguments, dict):
        raise SetupError("""--args must be a JSON object, such as --args '{"env": "staging"}'.""")
    try:
        return Call(args=arguments, **{flag: value for flag, value in flags.items() if value is not None})
    except ValidationError as error:
        lines = (f"--{mistakes.explain(mistake, Call)}" for mistake in error.errors())
        raise SetupError("\n".join(lines)) from None


def _word(verdict: Verdict) -> str:
    return type(verdict).__name__.lower()


def _unmet(case: Case, verdict: Verdict) -> str | None:
    if _word(verdict) != case.expect:
        return case.expect
    if isinstance(verdict, Hold) and case.needs:
        needs = [need_of(terms) for terms in case.needs]
        if set(needs) != set(verdict.needs):
            return f"approval by {voice.deciders(needs)}"
    if case.reason and case.reason not in verdict.reason:
        return f'a reason with "{case.reason}"'
    return None


def _decision(verdict: Verdict) -> Iterator[str]:
    yield f"Decision: {_word(verdict)}"
    yield f"Reason:   {verdict.reason}"
    if isinstance(verdict, Hold):
        yield f"Needs:    {voice.deciders(verdict.needs)}"
        yield f"Grant:    {'can' if verdict.grantable else 'cannot'} be allowed for an hour"


def _causes(bench: _Bench, asked: Asked, persona: str) -> Iterator[str]:
    rule = asked.rule
    yield f"Speaker:  {asked.speaker.person}, tier {asked.speaker.tier}"
    yield f"Place:    {asked.place}, clearance {asked.clearance}, trust floor {asked.floor}"
    if persona:
        yield f"Persona:  {persona}"
    yield f"Tool:     effect {rule.effect}, tier {rule.tier}, audience {rule.audience}, hold {rule.hold}"
    sources = ["built in"] if asked.tool in bench.built_in else _sources(bench.settings, asked.tool)
    yield from (f"          {source}" for source in sources)
    matches = bench.policy.under(persona).matches(asked)
    if not matches:
        yield "Rules:    none matched"
    for match in matches:
        outcome = f"failed, so it holds ({match.error})" if match.error else match.rule.then
        own = match.number - len(bench.settings.rules)
        title = f"Rule {own} of {persona}:" if own > 0 else f"Rule {match.number}:"
        yield f"{title:9} {outcome}, when {' '.join((match.rule.when or 'true').split())}"


def _sources(settings: Settings, tool: str) -> Iterator[str]:
    """Which entry each key comes from."""
    entries = settings.entries_for(tool)
    source = {key: entry for entry in entries for key, value in settings.tools[entry] if value is not None}
    for entry in reversed(entries):
        keys = ", ".join(key for key in source if source[key] == entry)
        yield f"[tools.{json.dumps(entry)}] sets {keys or 'nothing that counts'}"
    if not entries:
        yield "no [tools] entry matches"
    if "effect" not in source and settings.mcp[tool.partition(".")[0]].trust_annotations:
        yield "the effect is the one that the server claims: give it as `claims`"
