"""The cards that wait for one person."""

from sqlalchemy import Connection

from bot.conversations.feature import Act, Asker
from bot.conversations.holding import cards
from bot.conversations.services import Services
from bot.domain import voice
from bot.domain.people import Speaker, Tier
from bot.store import actions, conversations
from bot.store.actions import Action

MOST_CARDS = 10


async def waiting_for(services: Services, speaker: Speaker) -> list[Action]:
    """A private place's call is shown only to those who can read it, or who were sent a copy."""
    return [
        action
        for action, place in await services.db.run(_decidable, speaker, services)
        if speaker.person in action.absent or await services.people.can_read(place, speaker.person)
    ]


def _decidable(conn: Connection, speaker: Speaker, services: Services) -> list[tuple[Action, str]]:
    return [
        (action, conversations.get(conn, action.conversation).place)
        for action in actions.waiting(conn, services.now())
        if services.policy.may_vote(action.call.needs, speaker, action.requester.person)
    ]


async def send_copies(services: Services, asker: Asker) -> Act:
    speaker = asker.speaker
    mine = await waiting_for(services, speaker)

    def send(conn: Connection) -> str:
        now = [actions.get(conn, action.id) for action in mine[:MOST_CARDS] if speaker.tier > Tier.GUEST]
        copies = [action for action in now if action and action.state is actions.State.PENDING]
        for action in copies:
            cards.copy(conn, action, speaker.person, services.now())
        return voice.approvals(len(mine), len(copies))

    return send
