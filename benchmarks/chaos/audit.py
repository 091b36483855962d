"""Counts what went wrong, from the platforms, the model and the tracker's log. It never opens the store."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime

from benchmarks.chaos.model import ANSWER, DONE, END, JOB
from bot.domain import voice
from bot.domain.messages import Outcome

UNKNOWN = voice.outcome_unknown("tool").partition(" ")[2]
INTERNAL_ERROR = voice.failed(None, "").partition(" (")[0]
REFUSALS = (
    voice.SET_ASIDE,
    voice.NOT_LOOKED_UP,
    "(Reference ",
    *(voice.queue_full(own=own) for own in (True, False)),
)


@dataclass(frozen=True)
class Miss:
    what: str
    ask: object = None
    room: object = None


def answers(ask):
    posts = (post for post in ask.room.posts() if not _is_draft(post))
    return [post for post in posts for number in DONE.findall(post.text) if int(number) == ask.number]


def _is_draft(post):
    unfinished = ANSWER.search(post.text) and END not in post.text
    streaming = getattr(post, "streaming", False)  # Only Slack's messages stream.
    return unfinished or streaming or voice.STOP in post.buttons or voice.WORKING in post.text


def under_way(ask):
    return not answers(ask) and not refused(ask) and not (ask.card and ask.card.buttons)


def refused(ask):
    """A notice names no message. It covers one that the model had seen, or that no answer had overtaken."""
    overtaken = False
    for post in (post for post in ask.room.posts() if post.at > ask.message.at):
        if any(text in post.text for text in REFUSALS) and (
            not overtaken or (ask.seen_at or post.at) < post.at
        ):
            return True
        overtaken = overtaken or bool(ANSWER.search(post.text))
    return False


def unsettled(world):
    return any(_lost(world)) or any(_progress(world)) or any(team.open_cards() for team in world.teams)


def misses(world):
    writes = _writes(world)
    checks = {
        "Lost messages": _lost(world),
        "Duplicate replies": _duplicates(world),
        "Repeated writes": (
            Miss(f"{len(runs)} writes", ask) for ask, runs in writes.items() if len(runs) > 1
        ),
        "Unapproved writes": (
            Miss("ran before any approval", ask)
            for ask, runs in writes.items()
            if ask.kind == "held" and (not ask.approved_at or runs[0].at < ask.approved_at)
        ),
        "Cards doubled, stuck or untrue": _cards(world, writes),
        "Invalid model requests": map(Miss, world.model.violations),
        "Invalid platform requests": (Miss(text) for p in world.platforms for text in p.violations),
        "Leftover drafts": _progress(world),
        "Notices of an internal error": _posts_with(world, INTERNAL_ERROR),
    }
    return {name: list(found) for name, found in checks.items()}


def tallies(world):
    asks, writes = world.asks.values(), _writes(world)
    drafts = [post for p in world.platforms for post in p.messages if _began_as_draft(post)]
    return {
        "Messages answered": sum(bool(answers(ask)) for ask in asks),
        "Messages visibly refused or set aside, and never answered": sum(
            not answers(ask) and refused(ask) for ask in asks
        ),
        "Messages missed in a Discord DM that began in downtime": sum(
            _in_unknown_dm(world, ask) for ask in asks
        ),
        "Unheld writes run": sum(ask.kind == "write" for ask in writes),
        "Held writes run": sum(ask.kind == "held" for ask in writes),
        "Unknown-outcome notices": len(_posts_with(world, UNKNOWN)),
        "Repeats held on a card": len({ask for ask, _ in _all_cards(world) if ask.kind == "write"}),
        "Set-aside notices": len(_posts_with(world, voice.SET_ASIDE)),
        "Possible-repeat marks": len(_posts_with(world, voice.POSSIBLE_REPEAT)),
        "Drafts made": len(drafts),
        "Drafts that became the answer": sum(not post.deleted and not _is_draft(post) for post in drafts),
    }


def story(miss, kills):
    room = miss.ask.room if miss.ask else miss.room
    if not room:
        return miss.what
    about = f"ask-{miss.ask.number}-{miss.ask.kind}: " if miss.ask else ""
    events = list(miss.ask.story) if miss.ask else []
    own = [m for m in room.platform.messages if (m.place, m.thread) == (room.place, room.thread)]
    if miss.ask:
        times = [at for at, _ in events] + [post.at for post in answers(miss.ask)]
        own = [m for m in own if _near(m.at, times)]
    for m in own:
        author = "the bot" if m.author == room.platform.bot_id else m.author
        events.append((m.at, f"{author} wrote {m.text[:300]!r}" + " (deleted since)" * m.deleted))
    times = [at for at, _ in events]
    events += [(at, f"KILL at {moment}") for at, moment, _ in kills if _near(at, times)]
    lines = [f"  {datetime.fromtimestamp(at, UTC):%T.%f} {text}" for at, text in sorted(events)]
    return "\n".join([f"{about}{miss.what}, in {room.platform.key(room.place)}/{room.thread}", *lines])


def _near(at, times):
    return any(-0.5 < at - time < 2 for time in times)


def _rooms(world):
    return [room for team in world.teams for room in team.rooms]


def _writes(world):
    writes = defaultdict(list)
    for ran in world.tracker.calls:
        if ran.tool != "search":
            writes[world.asks[int(JOB.search(ran.argument)[1])]].append(ran)
    return writes


def _posts_with(world, text):
    posts = ((room, post) for room in _rooms(world) for post in room.posts())
    return [Miss(repr(post.text), room=room) for room, post in posts if text in post.text]


def _lost(world):
    unanswered = (ask for ask in world.asks.values() if not answers(ask) and not refused(ask))
    return (Miss("no answer", ask) for ask in unanswered if not _in_unknown_dm(world, ask))


def _in_unknown_dm(world, ask):
    """Discord does not list a bot's DMs, so one that was only ever written to in downtime cannot be found."""
    if ask.room.platform.name != "discord" or ask.room.thread or ask.room.posts():
        return False
    return all(other.while_down for other in world.asks.values() if other.room is ask.room)


def _progress(world):
    posts = ((room, post) for room in _rooms(world) for post in room.posts())
    return [Miss(repr(post.text), room=room) for room, post in posts if _is_draft(post)]


def _began_as_draft(post):
    first = post.versions[0][1] if post.versions else post.text
    return any(text in first for text in (voice.WORKING, "Running ")) or (
        END not in first and (END in post.text or post.deleted)
    )


def _duplicates(world):
    """An answer to no message is in order only as the follow-up to a card."""
    for ask in world.asks.values():
        if len(answers(ask)) > 1:
            yield Miss(f"{len(answers(ask))} answers", ask)
    cards = Counter()
    for (ask, place), posts in _all_cards(world).items():
        cards[ask.room] += len(posts) * (place == ask.room.place)
    for room in _rooms(world):
        bare = [
            found[0]
            for post in room.posts()
            if (found := ANSWER.search(post.text)) and "noted" in post.text and not _is_draft(post)
        ]
        if len(bare) > min(len(set(bare)), cards[room]):
            yield Miss(f"{len(bare)} answers to nothing, after {cards[room]} cards", room=room)


def _all_cards(world):
    """By message and place, oldest first."""
    cards = defaultdict(list)
    for platform in world.platforms:
        for post in platform.messages:
            if post.author == platform.bot_id and not post.deleted and (job := JOB.search(post.text)):
                cards[world.asks[int(job[1])], post.place].append(post)
    return cards


def _cards(world, writes):
    for (ask, _), (first, *more) in _all_cards(world).items():
        unknown = voice.OUTCOMES[Outcome.UNKNOWN] in first.text
        if any(card.buttons for card in (first, *more)):
            yield Miss("its card still has buttons", ask)
        elif len(more) > unknown:  # After an unknown outcome the model asks once more.
            yield Miss(f"{1 + len(more)} cards", ask)
        elif ask.approved_at and not unknown:
            ran = (voice.OUTCOMES[Outcome.DONE] in first.text, ask in writes)
            if not all(ran) and (any(ran) or voice.OUTCOMES[Outcome.NOT_RUN] not in first.text):
                yield Miss(f"run {len(writes.get(ask, ()))} times, but its card reads {first.text!r}", ask)
