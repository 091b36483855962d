"""The button "Allow for an hour": one approval that stands for later calls of the same kind."""

from sqlalchemy import Connection

from bot.conversations.holding import cards
from bot.conversations.services import Services
from bot.domain import voice
from bot.domain.chat import Button, Post
from bot.domain.messages import trust_floor
from bot.domain.people import Speaker, Tier, Trust
from bot.domain.tools import HeldCall
from bot.store import audit, grants, log, outbox
from bot.store.actions import Action, Decision
from bot.store.audit import Kind
from bot.store.conversations import Conversation
from bot.store.grants import Grant
from bot.tools.tool import digest

SECONDS = 3600
MOST_LISTED = 5


def give(conn: Connection, action: Action, decision: Decision, now: float) -> None:
    call, person = action.call, action.requester.person
    grant = Grant(
        action.id,
        person,
        call.tool,
        call.definition,
        _bound(call),
        call.needs,
        call.reason,
        action.floor,
        decision,
        now + SECONDS,
    )
    grants.add(conn, action.conversation, grant)
    cards.record(conn, action, Kind.GRANTED, decision, now)


def _bound(call: HeldCall) -> dict[str, object]:
    return {name: call.arguments[name] for name in call.targets or ()}


async def covering(
    services: Services, conversation: int, call: HeldCall, person: str, floor: Trust
) -> Grant | None:
    """One whose giver could still approve the call alone."""
    # By digest, since to Python 1, 1.0 and true are equal.
    wanted = (person, call.definition, digest(_bound(call)), call.needs, call.reason)
    for grant in await services.db.run(grants.current, conversation, services.now()):
        given = (grant.person, grant.definition, digest(grant.targets), grant.needs, grant.reason)
        if given == wanted and floor >= grant.floor:
            by, place = grant.decision.by.person, grant.decision.place
            if await could_approve(services, by, place, call, person):
                return grant
    return None


async def could_approve(services: Services, giver: str, place: str, call: HeldCall, requester: str) -> bool:
    """Alone, and now. It takes a look-up, since the config's tier alone would outlive a closed account."""
    speaker = await services.people.speaker(giver, place)
    return speaker.looked_up and not services.policy.missing(call.needs, [speaker], requester)


def show(conn: Connection, conversation: Conversation, now: float) -> None:
    floor = trust_floor(log.read(conn, conversation.id, conversation.context_from))
    live = [grant for grant in grants.current(conn, conversation.id, now) if floor >= grant.floor]
    listed = list(enumerate(live[:MOST_LISTED], 1))
    lines = [
        voice.grant_line(n, g.tool, g.person, g.targets, g.decision.by.name, g.expires_at) for n, g in listed
    ]
    buttons = tuple(Button(f"{voice.REVOKE} {n}", f"revoke:{conversation.id}:{g.id}") for n, g in listed)
    outbox.add(conn, conversation.id, Post(voice.grants(lines, len(live)), buttons=buttons), now)


def revoke(conn: Connection, conversation: int, id: str, by: Speaker, now: float) -> str:
    grant = next((grant for grant in grants.current(conn, conversation, now) if grant.id == id), None)
    if not grant:
        return voice.GRANT_GONE
    if by.tier < Tier.ADMIN and by.person not in (grant.person, grant.decision.by.person):
        return voice.CANNOT_REVOKE
    grants.remove(conn, grant)
    audit.record(
        conn,
        audit.Entry(now, Kind.REVOKED, by.person, conversation, grant.tool, id, content=cards.audit_of(by)),
    )
    return voice.REVOKED
