"""`!schedules`, and the tool that does the same for someone who asks in their own words."""

from sqlalchemy import Connection

from bot.conversations import schedules as access
from bot.conversations.feature import Act, Asker, turn_of
from bot.conversations.services import Services
from bot.domain.people import Tier, Trust
from bot.domain.schedules import Schedule
from bot.domain.tools import Effect, Output, ToolFailed
from bot.domain.voice import schedules as words
from bot.schedules import timing
from bot.schedules.changes import Change, Unchanged
from bot.store import schedules
from bot.tools.tool import Listed, Offer, Screening, Use, rule, takes

PER_PAGE = 6
TASK_LENGTH = 600
MOST_FOR_THE_MODEL = 50
_ON_ONE = ("show", "history", *Change)


async def command(services: Services, asker: Asker) -> Act:
    speaker, here = asker.speaker, None if asker.private else asker.thread.place
    verb, _, rest = asker.text.strip().partition(" ")
    verb, rest = verb.lower(), rest.strip().strip("`")
    if verb in ("", "list") or (verb.isdecimal() and len(verb) < 6):
        page = max(1, int(verb)) if verb.isdecimal() else 1
        found = await access.visible(services, speaker, here)
        shared = bool(here) and not (asker.conversation and asker.conversation.direct)
        return lambda _: words.listing(found, page, PER_PAGE, shared=shared)
    if verb == "timezone" and rest:
        return lambda conn: _keep_zone(conn, speaker.person, rest)
    if verb not in _ON_ONE or not rest:
        return lambda _: words.USAGE
    if not (schedule := await access.find(services, speaker, rest, here)):
        return lambda _: words.no_such_schedule(rest)

    def act(conn: Connection) -> str:
        if verb in ("show", "history"):
            return words.fitting(_about(conn, schedule, verb, here, TASK_LENGTH))
        try:
            return access.change(conn, speaker, schedule, Change(verb), services.now())
        except Unchanged as why:
            return str(why)

    return act


def _keep_zone(conn: Connection, person: str, written: str) -> str:
    try:
        zone = timing.zone_named(written[:100])
    except ValueError as mistake:
        return str(mistake)
    schedules.keep_zone(conn, person, zone)
    return words.zone_kept(zone)


def _about(conn: Connection, schedule: Schedule, verb: str, here: str | None, task_length: int) -> list[str]:
    if verb == "show":
        return words.details(schedule, task_length, discreet=here not in (None, schedule.plan.to.place))
    return words.history(schedule, schedules.runs(conn, schedule.id))


async def _meant(use: Use) -> Schedule:
    turn, id = turn_of(use), use.arguments.get("id", "")
    if not (schedule := await access.find(turn.services, turn.speaker, id, turn.place)):
        raise ToolFailed(words.no_such_schedule(id))
    return schedule


async def _screen(use: Use) -> Screening:
    turn, action = turn_of(use), use.arguments["action"]
    if action not in list(Change):
        return Screening()
    schedule = await _meant(use)
    if not access.may_change(turn.speaker, schedule, Change(action)):
        raise ToolFailed(words.not_yours(schedule))
    doubt = words.WHY_UNTRUSTED if turn.floor < turn.speaker.tier else ""
    risk = words.WHY_DELETE if action == Change.DELETE else doubt
    return Screening(risk=risk, details=(words.line(schedule).removeprefix("- "),))


async def _manage(use: Use) -> Output:
    turn, action = turn_of(use), use.arguments["action"]
    services = turn.services
    if action == "list":
        found = await access.visible(services, turn.speaker, turn.place)
        return _output(words.home(found, MOST_FOR_THE_MODEL) if found else words.NONE_HERE, *found)
    schedule = await _meant(use)
    if action in ("show", "history"):
        lines = await services.db.run(_about, schedule, action, turn.place, use.page)
        return _output("\n".join(lines), schedule)
    try:
        said = await services.db.run(access.change, turn.speaker, schedule, Change(action), services.now())
    except Unchanged as why:
        raise ToolFailed(str(why)) from None
    return _output(said, schedule)


def _output(text: str, *shown: Schedule) -> Output:
    """A schedule's words are those of whoever confirmed it."""
    trust = Trust(min((schedule.plan.tier for schedule in shown), default=Tier.OWNER))
    return Output(text, trust, max((schedule.plan.audience for schedule in shown), default=Tier.GUEST))


TOOL = Listed(
    "schedules",
    "List schedules, or act on one.",
    takes({"action": {"type": "string", "enum": ["list", *map(str, _ON_ONE)]}}, {"id": {"type": "string"}}),
    rule(Tier.MEMBER, Effect.LOCAL),
    _manage,
    screen=_screen,
    offer=Offer.ATTENDED,
)
