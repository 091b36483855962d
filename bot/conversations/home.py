"""A person's own page: the cards that wait for them, their schedules and their usage."""

from sqlalchemy import Connection

from bot.config.settings import ScheduleSettings
from bot.conversations import card_view, spending
from bot.conversations.services import Services
from bot.domain import voice
from bot.domain.chat import Post
from bot.domain.people import Speaker, Tier
from bot.policy import Policy
from bot.store import actions, conversations, turns
from bot.store.actions import Action

MOST_CARDS = 10
MOST_SCHEDULES = 20
DAY = 24 * 3600


async def page(services: Services, person: str, place: str) -> list[Post]:
    speaker, now = await services.people.speaker(person, place), services.now()
    if speaker.tier is Tier.BLOCKED:
        return []
    waiting, today, month = await services.db.run(_gather, speaker, services.policy, now)
    mine = [action for action, where in waiting if await _reached(services, action, where, person)]
    schedules = [
        voice.schedule_line(name, _timing(schedule), schedule.post_to)
        for name, schedule in services.settings.schedules.items()
        if schedule.run_as == person or speaker.tier is Tier.OWNER
    ]
    return [
        Post(voice.home_cards(len(mine), MOST_CARDS)),
        *map(card_view.on_page, mine[:MOST_CARDS]),
        Post(voice.home_schedules(schedules, MOST_SCHEDULES)),
        Post(voice.home_usage(today, month, speaker.tier)),
        Post(await services.db.run(spending.usage, speaker, services)),
    ]


def _gather(
    conn: Connection, speaker: Speaker, policy: Policy, now: float
) -> tuple[list[tuple[Action, str]], int, int]:
    waiting = [
        (action, conversations.get(conn, action.conversation).place)
        for action in actions.waiting(conn, now)
        if policy.may_vote(action.call.needs, speaker, action.requester.person)
    ]
    today, month = (turns.tokens_of(conn, speaker.person, now - days * DAY) for days in (1, 30))
    return waiting, today, month


async def _reached(services: Services, action: Action, place: str, person: str) -> bool:
    """A private place's call is shown only to those who can read it, or who are sent a copy."""
    return person in action.absent or await services.people.can_read(place, person)


def _timing(schedule: ScheduleSettings) -> str:
    if schedule.at:
        return f"at {voice.moment(schedule.at.timestamp())}"
    return f"every {schedule.every}" if schedule.every else f"`{schedule.cron}` in {schedule.timezone}"
