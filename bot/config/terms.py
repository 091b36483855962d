"""Approval terms that nobody could ever meet."""

from collections.abc import Iterator

from bot.config.mistakes import Mistake
from bot.config.rules import Terms
from bot.config.settings import Settings


def impossible_terms(settings: Settings) -> Iterator[Mistake]:
    for pattern, own in settings.tools.items():
        if problem := _problem(own, settings):
            yield Mistake(("tools", pattern), problem)
        elif problem := _problem(settings.said_of(pattern), settings):
            yield Mistake(("tools", pattern), f"takes keys from a broader [tools] entry, and so {problem}")
    for number, rule in enumerate(settings.rules):
        if problem := _problem(rule, settings):
            yield Mistake(("rules", number), problem)
    for name, persona in settings.personas.items():
        for number, rule in enumerate(persona.rules):
            if problem := _problem(rule, settings):
                yield Mistake(("personas", name, "rules", number), problem)


def _problem(terms: Terms, settings: Settings) -> str | None:
    quorum = terms.quorum or 1
    if terms.approver == "requester" and terms.self_approval is False:
        return "is approved by the requester, who may not approve. Change approver or self_approval"
    if terms.approver == "requester" and quorum > 1:
        return f"needs {quorum} approvals from the one requester. Change approver or quorum"
    if isinstance(terms.approver, tuple):
        identities = settings.people.identities()
        able = {identities.get(p, p) for p in terms.approver if p not in settings.people.blocked}
        if quorum > len(able):
            return (
                f"has a quorum of {quorum}, and only {len(able)} of its approvers can vote (linked accounts "
                "count once, blocked ones never). Name more people, or lower quorum"
            )
    return None
