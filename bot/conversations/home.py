"""A person's own page: the cards that wait for them, their schedules and their usage."""

from sqlalchemy import Connection

from bot.conversations import schedules
from bot.conversations.budgets import DAY
from bot.conversations.commanding import spending
from bot.conversations.holding import card_view
from bot.conversations.holding.approvals import MOST_CARDS, waiting_for
from bot.conversations.services import Services
from bot.domain import voice
from bot.domain.chat import Post
from bot.domain.people import Tier
from bot.domain.voice import schedules as words
from bot.store import turns

MOST_SCHEDULES = 20


async def page(services: Services, person: str, place: str) -> list[Post]:
    speaker, now = await services.people.speaker(person, place), services.now()
    if speaker.tier is Tier.BLOCKED:
        return []
    mine = await waiting_for(services, speaker)
    today, month = await services.db.run(_tokens, person, now)
    seen = await schedules.visible(services, speaker, own=speaker.tier < Tier.OWNER)
    return [
        Post(voice.home_cards(len(mine), MOST_CARDS)),
        *map(card_view.on_page, mine[:MOST_CARDS]),
        Post(words.home(seen, MOST_SCHEDULES)),
        Post(voice.home_usage(today, month, speaker.tier)),
        Post(await services.db.run(spending.usage, speaker, services)),
    ]


def _tokens(conn: Connection, person: str, now: float) -> tuple[int, int]:
    return turns.tokens_of(conn, person, now - DAY), turns.tokens_of(conn, person, now - 30 * DAY)
