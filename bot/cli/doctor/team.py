"""Checks of each platform, and of the people and places that the config names on it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pkgutil import resolve_name

from bot.cli.doctor.report import Report
from bot.config.http import WebhookSettings
from bot.config.schedules import ScheduleSettings
from bot.config.settings import Settings
from bot.config.webhooks import webhook_key, webhooks_of
from bot.conversations.people import People
from bot.delivery.connections import Connections, no_owner
from bot.domain.checkup import Check, Checkup, failure, ok, warning
from bot.domain.errors import SetupError
from bot.domain.people import Tier, platform_of
from bot.policy import Policy
from bot.tools.tool import Listed

# By name, so that an SDK is imported only if its platform is in use.
_CHECKUPS = {
    "slack": "bot.channels.slack.checkup:SlackCheckup",
    "discord": "bot.channels.discord.checkup:DiscordCheckup",
}
_TOOLS_NAMED = 5


async def basics(settings: Settings) -> Check:
    platforms = settings.platforms
    if not (platforms or settings.http):
        yield failure("There is no platform for `threadhand run`. Add [slack], [discord] or [http].")
        return
    if problem := no_owner(settings.people.owner, platforms):
        yield failure(problem)
    if not platforms:
        yield ok("There is no chat platform, so only HTTP is served, and [people] alone gives the tiers.")
        return
    for person, role in _people(settings):
        if platform_of(person) not in (*platforms, "terminal"):
            yield warning(f"{role}: {person} counts for nothing without a [{platform_of(person)}] table.")


async def webhook(settings: Settings, name: str, env: Mapping[str, str]) -> Check:
    webhook_key(settings, name, env)
    yield ok(f"The webhook {name} has its secret.")


async def examine(
    settings: Settings, env: Mapping[str, str], tools: Sequence[Listed], report: Report
) -> None:
    for platform in settings.platforms:
        report.section(platform.title())
        try:
            checkup: Checkup = resolve_name(_CHECKUPS[platform])(getattr(settings, platform), env)
        except SetupError as error:
            report.add(failure(str(error)))
            continue
        try:
            for check in _checks(checkup, platform, settings, tools):
                await report.run(check)
        finally:
            await checkup.close()


def _people(settings: Settings) -> Iterator[tuple[str, str]]:
    """With the key that names them. Someone who is blocked may well have left."""
    for tier in reversed(Tier):
        if tier > Tier.BLOCKED:
            yield from ((person, f"people.{tier}") for person in getattr(settings.people, str(tier)))
    for section, task in _tasks(settings):
        yield task.run_as, f"{section}.run_as"


def _tasks(settings: Settings) -> Iterator[tuple[str, ScheduleSettings | WebhookSettings]]:
    yield from ((f"schedules.{name}", schedule) for name, schedule in settings.schedules.items())
    yield from ((f"http.webhooks.{name}", hook) for name, hook in webhooks_of(settings).items())


def _checks(checkup: Checkup, platform: str, settings: Settings, tools: Sequence[Listed]) -> Iterator[Check]:
    yield from checkup.checks()
    if not checkup.signed_in:
        return
    for person, role in _people(settings):
        if platform_of(person) == platform:
            yield checkup.person(person, role)
    for section, task in _tasks(settings):
        if platform_of(task.post_to) == platform:
            yield checkup.destination(task.post_to, f"{section}.post_to")
    yield _audiences(checkup, settings, tools)


async def _audiences(checkup: Checkup, settings: Settings, tools: Sequence[Listed]) -> Check:
    try:
        connections = Connections([channel := checkup.channel()])
    except SetupError:
        yield warning("Channels are checked for guests once the tokens are set.")
        return
    connections.connected(channel.platform)
    people, places = People(settings, connections), defaultdict[Tier, list[str]](list)
    async for place, name in checkup.places():
        places[await people.clearance(place)].append(f"{name} ({place})")
    if guests := places.get(Tier.GUEST):
        policy = Policy(settings)
        off = [tool.name for tool in tools if tool.rule_in(policy).audience > Tier.GUEST]
        yield (warning if off or not tools else ok)(_open_to_guests(guests, off, bool(tools)))
    elif places:
        yield ok("No channel is open to guests.")


def _open_to_guests(places: Sequence[str], off: Sequence[str], any_tools: bool) -> str:
    listed = "".join(f"\n  {place}" for place in places)
    if any_tools and not off:
        return f"Guests can read these channels, and every tool is allowed to answer there:{listed}"
    more = f" and {len(off) - _TOOLS_NAMED} more" if len(off) > _TOOLS_NAMED else ""
    which = f"{', '.join(off[:_TOOLS_NAMED])}{more}" if off else "any MCP tool that you add"
    return (
        f"Guests can read these channels, which turns off {which}:{listed}\n"
        'If guests may see the results, set clearance = "member" under [places."ID"] for one channel, or '
        'audience = "guest" under [tools."NAME"] for one tool.'
    )
