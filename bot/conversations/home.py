"""A person's own page: the cards that wait for them, their schedules and their usage."""

from sqlalchemy import Connection

from bot.config.settings import ScheduleSettings
from bot.conversations import cards
from bot.conversations.services import Services
from bot.domain import voice
from bot.domain.chat import Post
from bot.domain.people import Speaker, Tier
from bot.policy.decide import may_decide
from bot.store import actions, conversations, turns
from bot.store.actions import Action

MOST_CARDS = 10
MOST_SCHEDULES = 20
DAY = 24 * 3600


async def page(services: Services, person: str, place: str) -> list[Post]:
    speaker, now = await services.people.speaker(person, place), services.now()
    if speaker.tier is Tier.BLOCKED:
        return []
    waiting, today, month = await services.db.run(_gather, speaker, now)
    mine = [action for action, where in waiting if await _reached(services, action, where, person)]
    schedules = [
        voice.schedule_line(name, _timing(schedule), schedule.post_to)
        for name, schedule in services.settings.schedules.items()
        if schedule.run_as == person or speaker.tier is Tier.OWNER
    ]
    return [
        Post(voice.home_cards(len(mine), MOST_CARDS)),
        *map(cards.on_page, mine[:MOST_CARDS]),
        Post(voice.home_schedules(schedules, MOST_SCHEDULES)),
        Post(voice.home_usage(today, month, speaker.tier)),
    ]


def _gather(conn: Connection, speaker: Speaker, now: float) -> tuple[list[tuple[Action, str]], int, int]:
    waiting = [
        (action, conversations.get(conn, action.conversation).place)
        for action in actions.waiting(conn, now)
        if may_decide(action.call.approver, speaker, action.requester.person)
    ]
    today, month = (turns.tokens_of(conn, speaker.person, now - days * DAY) for days in (1, 30))
    return waiting, today, month


async def _reached(services: Services, action: Action, place: str, person: str) -> bool:
    """A private place's call is shown only to those who can read it, or who are sent a copy."""
    present, _ = await services.people.approvers(action.call.approver, action.requester, place)
    return not present or person in present


def _timing(schedule: ScheduleSettings) -> str:
    if schedule.at:
        return f"at {voice.moment(schedule.at.timestamp())}"
    return f"every {schedule.every}" if schedule.every else f"`{schedule.cron}` in {schedule.timezone}"
