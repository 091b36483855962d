"""What a conversation has produced: artifacts, and the files of its posts."""

from sqlalchemy import Connection

from bot.conversations.remote import views
from bot.conversations.remote.desk import Desk
from bot.conversations.remote.refusal import Refusal, Why
from bot.domain.chat import File
from bot.domain.voice import remote as words
from bot.store import artifacts, web
from bot.store.conversations import Conversation


def listed(conn: Connection, conversation: Conversation) -> list[views.Artifact]:
    """For `Desk.read`."""
    return [
        views.Artifact(
            id=made.id,
            conversation=conversation.id,
            turn=made.turn,
            name=made.name,
            at=views.moment(made.at),
            url=made.url,
            downloadable=made.path is not None,
        )
        for made in artifacts.of(conn, conversation.id)
    ]


async def artifact(desk: Desk, conversation: int, id: int) -> File:
    made = await desk.read(conversation, lambda conn, _: artifacts.get(conn, id))
    if not (made and made.conversation == conversation and made.path):
        raise Refusal(Why.MISSING, words.missing("file"))
    return _if_kept(File(made.name, path=desk.services.settings.data_dir / made.path))


async def of_post(desk: Desk, conversation: int, post: str) -> File:
    posted = await desk.read(conversation, lambda conn, _: web.first_version(conn, conversation, post))
    return _if_kept(posted.post.file if posted and posted.post else None)


def _if_kept(file: File | None) -> File:
    if not file or (file.path and not file.path.is_file()):
        raise Refusal(Why.MISSING, words.missing("file"))
    return file
