"""What the HTTP API and `threadhand tools` need of the engine."""

from sqlalchemy import Connection

from bot.conversations.feature import Act, Feature, Pressed
from bot.conversations.services import Services
from bot.domain import voice
from bot.domain.events import TurnEnded
from bot.domain.people import platform_of
from bot.store import web
from bot.store.signals import Notice, emit

ERRAND = "errand"


def _on_end(conn: Connection, services: Services, ended: TurnEnded) -> None:
    if ended.turn.bounds.call or platform_of(ended.turn.place) == web.PLATFORM:
        web.keep_answer(conn, ended, services.now())
    if services.settings.http:
        emit(conn, Notice(web.topic(ended.turn.conversation)))


async def _errand(services: Services, pressed: Pressed) -> Act:
    if pressed.click.thread.platform != web.PLATFORM:
        return lambda _: voice.BUTTON_SPENT
    from bot.conversations.remote import errands

    return await errands.prepare(services, pressed)


FEATURE = Feature(on_end=_on_end, buttons={ERRAND: _errand})
