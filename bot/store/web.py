"""What a platform would keep, for the HTTP channel: places, posts, and what was answered."""

import json
from dataclasses import dataclass
from secrets import token_hex

from sqlalchemy import Connection, bindparam, exists, literal, or_, select

from bot.domain.chat import Post
from bot.domain.events import TurnEnded
from bot.domain.people import platform_of
from bot.store import log, turns
from bot.store.codec import Json
from bot.store.inbox import Item, Kind
from bot.store.prepared import Prepared
from bot.store.signals import Notice, emit
from bot.store.tables import api_answers as answers
from bot.store.tables import api_places as places
from bot.store.tables import api_posts as posts
from bot.store.tables import api_receipts as receipts
from bot.store.tables import api_tokens as tokens
from bot.store.tables.base import Id

PLATFORM = "api"
NO_PLACE = f"{PLATFORM}:"
"""Where only the platform matters, as when a tier is looked up."""
RECEIPT_SECONDS = 24 * 3600
_POST = Json[Post](Post)

a, p, r, t = answers.c, posts.c, receipts.c, turns.c
_ID = bindparam("id", type_=Id)
_PLACE_OF = Prepared(select(places.c.place).where(places.c.person == bindparam("person")))
_PERSON_AT = Prepared(select(places.c.person).where(places.c.place == bindparam("place")))
_BEGUN = t.state.in_([literal(state.value) for state in turns.State if state is not turns.State.READY])
# The addition keeps SQLite on the conversation's own index.
_LAST_TURN = Prepared(
    select(t.id, t.state).where(_BEGUN, t.conversation == _ID).order_by((t.id + 0).desc()).limit(1)
)
_POSTS = select(p.id, p.key, p.at, p.turn, p.seq, p.post).where(p.conversation == _ID).order_by(p.id)
_POSTS_AFTER = Prepared(_POSTS.where(p.id > bindparam("after")).limit(bindparam("most")))
_POSTS_SINCE = Prepared(_POSTS.where(p.at >= bindparam("at")).limit(bindparam("most")))
_FIRST_VERSION = Prepared(_POSTS.where(p.key == bindparam("key")).limit(1))
_ANSWER = Prepared(select(a.text, a.call).where(a.conversation == _ID, a.turn == bindparam("turn")))
_ADD_POST, _ADD_ANSWER = Prepared(posts.insert()), Prepared(answers.insert())


def topic(conversation: int) -> str:
    """Of the notices that there is more to read."""
    return f"conversation:{conversation}"


def place_of(conn: Connection, person: str) -> str:
    """Random, since the audit trail keeps a place for good and must be able to forget a person."""
    if rows := _PLACE_OF.rows(conn, {"person": person}):
        return str(rows[0][0])
    place = f"{PLATFORM}:{token_hex(8)}"
    conn.execute(places.insert(), {"person": person, "place": place})
    return place


def person_at(conn: Connection, place: str) -> str | None:
    return next((person for (person,) in _PERSON_AT.rows(conn, {"place": place})), None)


@dataclass(frozen=True, slots=True)
class Posted:
    """A post, or a new version of the one with the same key."""

    id: int
    key: str
    at: float
    turn: int
    """The latest to have begun by then, or 0."""
    seq: int | None
    """Where the log ended, if that turn was still running."""
    post: Post | None
    """None for a deletion."""


def add_post(conn: Connection, conversation: int, key: str, post: Post | None, now: float) -> None:
    [(turn, state)] = _LAST_TURN.rows(conn, {"id": conversation}) or [(0, None)]
    seq = log.end(conn, conversation) if state == turns.State.RUNNING else None
    values = {"key": key, "at": now, "turn": turn, "seq": seq, "post": post and _POST.dump(post)}
    _ADD_POST.run(conn, {"conversation": conversation, **values})
    emit(conn, Notice(topic(conversation)))


def _posted(conn: Connection, query: Prepared, **values: object) -> list[Posted]:
    rows = query.rows(conn, values)
    return [
        Posted(id, key, at, turn, seq, post and _POST.load(post)) for id, key, at, turn, seq, post in rows
    ]


def posts_after(conn: Connection, conversation: int, id: int, most: int) -> list[Posted]:
    return _posted(conn, _POSTS_AFTER, id=conversation, after=id, most=most)


def posts_since(conn: Connection, conversation: int, at: float, most: int) -> list[Posted]:
    return _posted(conn, _POSTS_SINCE, id=conversation, at=at, most=most)


def first_version(conn: Connection, conversation: int, key: str) -> Posted | None:
    return next(iter(_posted(conn, _FIRST_VERSION, id=conversation, key=key)), None)


def has_shown(conn: Connection, conversation: int, button: str) -> bool:
    shown = p.post.contains(f'"value":"{button}"', autoescape=True)
    return bool(conn.scalar(select(exists().where(p.conversation == conversation, shown))))


def keep_answer(conn: Connection, ended: TurnEnded, now: float) -> None:
    """For the caller who waits. The log lacks the notices that end a turn, and a post names no request."""
    turn, call = ended.turn, ended.turn.bounds.call
    values = {"at": now, "text": ended.text, "call": call and call.id}
    _ADD_ANSWER.run(conn, {"conversation": turn.conversation, "turn": turn.id, **values})


def answer_of(conn: Connection, conversation: int, turn: int) -> tuple[str, str | None]:
    """How the turn ended, in words, and the call's id if its request was a tool call."""
    [(text, call)] = _ANSWER.rows(conn, {"id": conversation, "turn": turn}) or [("", None)]
    return text, call


@dataclass(frozen=True, slots=True)
class Receipt:
    digest: str
    """Of the request."""
    result: str


def receipt(conn: Connection, caller: str, key: str, now: float) -> Receipt | None:
    which = (r.caller == caller, r.key == key, r.at > now - RECEIPT_SECONDS)
    row = conn.execute(select(r.digest, r.result).where(*which)).first()
    return Receipt(*row) if row else None


def keep_receipt(conn: Connection, caller: str, key: str, kept: Receipt, now: float) -> None:
    conn.execute(receipts.delete().where(r.at <= now - RECEIPT_SECONDS))
    values = {"caller": caller, "key": key, "at": now, "digest": kept.digest, "result": kept.result}
    conn.execute(receipts.insert(), values)


def click_key(item: int) -> str:
    """Of its receipt, and the topic of the notice that it has one."""
    return f"click:{item}"


def answer_click(conn: Connection, item: Item, answer: str | None) -> None:
    """Whoever sent it over HTTP is waiting, also for the news that there is nothing to say."""
    if item.kind is Kind.CLICK and platform_of(json.loads(item.text)[1]) == PLATFORM:
        keep_receipt(conn, item.person, click_key(item.id), Receipt("", answer or ""), item.sent_at)
        emit(conn, Notice(click_key(item.id)))


def take_answer(conn: Connection, person: str, item: int) -> str | None:
    """None until the click has been handled."""
    taken = receipts.delete().where(r.caller == person, r.key == click_key(item)).returning(r.result)
    answer: str | None = conn.scalar(taken)
    return answer


def erase(conn: Connection, conversation: int) -> None:
    for table in (posts, answers):
        conn.execute(table.delete().where(table.c.conversation == conversation))


def expire(conn: Connection, before: float, most: int) -> int:
    """Drop about `most` old rows, and return how many at least. More may be left if that is `most`."""
    dropped = []
    for table in (posts, answers, receipts):
        oldest = (
            select(table.c.at).where(table.c.at < before).order_by(table.c.at).limit(most).correlate(None)
        )
        dropped.append(conn.execute(table.delete().where(table.c.at.in_(oldest))).rowcount)
    return min(most, max(dropped))


_PEOPLE = (tokens.c.person, places.c.person, r.caller)


def knows(conn: Connection, person: str) -> bool:
    return bool(conn.scalar(select(or_(*(exists().where(column == person) for column in _PEOPLE)))))


def erase_person(conn: Connection, person: str) -> None:
    for column in _PEOPLE:
        conn.execute(column.table.delete().where(column == person))
