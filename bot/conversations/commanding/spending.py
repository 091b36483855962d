"""What people can ask and set about spending."""

from sqlalchemy import Connection

from bot.conversations.budgets import EVERYONE, Budget
from bot.conversations.holding import cards, offers
from bot.conversations.services import Services
from bot.domain import voice
from bot.domain.people import Speaker, Tier
from bot.store import audit, switches, turns
from bot.store.audit import Kind


def in_words(budget: Budget, services: Services) -> str:
    priced = services.models[None].prices.main
    per_dollar = None if priced else services.settings.limits.unpriced_tokens_per_dollar
    return voice.spent_of(budget.spent, budget.cap, per_dollar)


def usage(_conn: Connection, speaker: Speaker, services: Services) -> str:
    own, total = (
        in_words(services.budgets.of(payer, speaker.tier, services.settings), services)
        for payer in (services.policy.identity(speaker.person), EVERYONE)
    )
    return voice.usage(own, total if speaker.tier >= Tier.ADMIN else None)


def pause(conn: Connection, speaker: Speaker, services: Services, *, on: bool) -> str:
    if speaker.tier is not Tier.OWNER:
        return voice.OWNERS_ONLY
    switches.put(conn, switches.PAUSED, on)
    kind = Kind.PAUSED if on else Kind.RESUMED
    audit.record(conn, audit.Entry(services.now(), kind, speaker.person, content=cards.audit_of(speaker)))
    return voice.NOW_PAUSED if on else voice.RESUMED


def raise_limit(
    conn: Connection, parked: int, turn: int | None, by: Speaker, services: Services
) -> str | None:
    """That of the turn's payer, or else the total. The request then goes on, as its own speaker's."""
    if by.tier is not Tier.OWNER:
        return voice.OWNERS_ONLY
    if isinstance(item := offers.find(conn, parked), str):
        return item
    limited = None if turn is None else turns.find(conn, turn)
    if turn is not None and not (limited and limited.conversation == item.conversation):
        return voice.BUTTON_SPENT
    payer, now = limited.payer if limited else EVERYONE, services.now()
    services.budgets.raise_limit(conn, payer)
    about = {"payer": payer, **cards.audit_of(by)}
    audit.record(conn, audit.Entry(now, Kind.LIMIT_RAISED, by.person, item.conversation, content=about))
    return offers.accept(conn, parked, item.person, now)
