"""`threadhand tools` asks the engine through the database. Its request is a click."""

from collections.abc import Callable
from typing import Literal

from pydantic import BaseModel
from sqlalchemy import Connection

from bot.conversations.feature import Act, Pressed
from bot.conversations.remote import calling, views
from bot.conversations.remote.desk import Desk
from bot.conversations.remote.once import Sent
from bot.conversations.remote.refusal import Refusal
from bot.conversations.services import Services
from bot.store import web


class Errand(BaseModel):
    task: Literal["list", "describe", "call"]
    tool: str = ""
    arguments: str = "{}"
    within: int | str | None = None
    dry_run: bool = False


class Answer(BaseModel):
    refusal: str = ""
    tools: list[views.Tool] = []
    sent: Sent | None = None


async def prepare(services: Services, pressed: Pressed) -> Act:
    """A call starts in the commit that takes the click, so one that was withdrawn starts nothing."""
    errand = Errand.model_validate_json(pressed.click.text)
    person = pressed.speaker.person
    place = await services.db.attempt(web.place_of, person)
    try:
        answer = await _work(await Desk.of(services, person, place), errand)
    except Refusal as refusal:
        refused = Answer(refusal=str(refusal)).model_dump_json()
        return lambda _: refused

    def act(conn: Connection) -> str:
        try:
            return answer(conn).model_dump_json()
        except Refusal as refusal:
            return Answer(refusal=str(refusal)).model_dump_json()

    return act


async def _work(desk: Desk, errand: Errand) -> Callable[[Connection], Answer]:
    if errand.task == "call":
        start = await calling.prepare(
            desk, errand.tool, errand.arguments, errand.within, dry_run=errand.dry_run
        )
        return lambda conn: Answer(sent=start(conn))
    tools = calling.listed(desk) if errand.task == "list" else [calling.described(desk, errand.tool)]
    return lambda _: Answer(tools=tools)
