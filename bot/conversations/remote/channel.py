"""The channel whose posts are rows. Each person has one place in it, which is as private as their DM."""

from collections.abc import AsyncIterator, Callable, Collection, Sequence

from sqlalchemy import Connection

from bot.domain.channel import Allowance, Call, Place, PlainDirectory, Refused, Sink
from bot.domain.chat import Attachment, Click, Incoming, MessageRef, Post, Sign
from bot.domain.people import Speaker, Thread, Tier
from bot.store import conversations, web
from bot.store.database import Database

_NO_DRAFTS = (Allowance(web.PLATFORM, 0, 0),)


class _Directory(PlainDirectory):
    """Its people are those of the chat platforms, and `People` asks there."""

    def __init__(self, db: Database) -> None:
        self._db = db

    async def place(self, place: str) -> Place:
        return Place(Tier.GUEST, direct_with=await self._db.run(web.person_at, place))

    async def readers(self, place: str, people: Collection[str], *, past: bool = False) -> set[str]:
        person = (await self.place(place)).direct_with
        return {reader for reader in people if reader == person}

    async def speaker(self, person: str, place: str) -> Speaker:
        raise Refused("no_people")

    async def direct(self, person: str) -> str:
        raise Refused("no_people")

    async def find(self, written: str) -> list[Thread]:
        return []

    async def may_post(self, person: str, thread: Thread) -> bool:
        return False


class _History:
    """Nothing is said while the bot is away."""

    async def places(self) -> list[Thread]:
        return []

    def since(self, thread: Thread, after: float) -> AsyncIterator[Incoming]:
        raise Refused("no_history")

    async def before(self, thread: Thread, ref: MessageRef, most: int) -> list[Incoming]:
        return []

    def download(self, ref: MessageRef, attachment: Attachment) -> AsyncIterator[bytes]:
        raise Refused("no_files")


class _Live:
    """Callers follow the log instead."""

    def allowances(self, call: Call, thread: Thread) -> Sequence[Allowance]:
        return _NO_DRAFTS if call is Call.DRAFT else ()

    async def seen(self, thread: Thread, ref: MessageRef) -> None:
        pass

    async def update(self, ref: MessageRef, post: Post) -> bool:
        return False


class RemoteChannel:
    platform = web.PLATFORM
    upload_limit = 100 << 20
    history = _History()
    live = _Live()

    def __init__(self, db: Database, now: Callable[[], float]) -> None:
        self._db = db
        self._now = now
        self.directory = _Directory(db)

    async def run(self, sink: Sink) -> None:
        """It has no connection."""

    def fits(self, text: str) -> bool:
        return True

    async def open(self, thread: Thread, title: str) -> None:
        pass

    async def post(self, thread: Thread, post: Post, key: str) -> MessageRef:
        return await self._db.run(_post, thread, post, key, self._now())

    async def find(self, thread: Thread, post: Post, key: str, since: float) -> MessageRef | None:
        """Posting a key again repeats nothing."""
        return None

    async def edit(self, ref: MessageRef, post: Post | None) -> bool:
        return await self._db.run(_edit, int(ref.channel), ref.id, post, self._now())

    async def mark(self, ref: MessageRef, sign: Sign) -> None:
        pass

    async def whisper(self, click: Click, text: str) -> None:
        """It was stored in the commit that handled the click."""


def _post(conn: Connection, thread: Thread, post: Post, key: str, now: float) -> MessageRef:
    if not (conversation := conversations.find(conn, thread)):
        raise Refused("no_conversation")
    if not web.first_version(conn, conversation.id, key):
        web.add_post(conn, conversation.id, key, post, now)
    return MessageRef(str(conversation.id), key)


def _edit(conn: Connection, conversation: int, key: str, post: Post | None, now: float) -> bool:
    if stands := web.first_version(conn, conversation, key):
        web.add_post(conn, conversation, key, post, now)
    return bool(stands)
