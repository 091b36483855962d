"""`!connections`."""

from sqlalchemy import Connection

from bot.conversations.feature import Act, Asker
from bot.conversations.services import Services
from bot.domain.chat import Post
from bot.domain.voice import sign_in as words
from bot.features.sign_in.servers import personal
from bot.store import accounts, outbox


async def connections(services: Services, asker: Asker) -> Act:
    if not (names := {name.lower(): name for name in personal(services.settings)}):
        return lambda _: words.NO_SERVERS
    match asker.text.lower().replace("`", "").split():
        case []:
            return _privately(services, asker, lambda conn: _listing(conn, services, asker.speaker.person))
        case ["disconnect", name] if name in names:
            answer = await _disconnect(services, asker.speaker.person, names[name])
            return _privately(services, asker, lambda _: answer)
        case ["allow" | "disallow" as verb, name] if name in names:
            return lambda conn: _allow(conn, services, asker, names[name], allowed=verb == "allow")
    return lambda _: words.usage(names.values())


def _privately(services: Services, asker: Asker, answer: Act) -> Act:
    if asker.private or not (conversation := asker.conversation) or conversation.direct:
        return answer

    def send(conn: Connection) -> str:
        post = Post(answer(conn) or "")
        outbox.add(conn, conversation.id, post, services.now(), recipient=asker.speaker.person)
        return words.SENT_TO_DM

    return send


def _listing(conn: Connection, services: Services, person: str) -> str:
    return words.connections(
        words.connection(
            name,
            [*accounts.places(conn, person, name), *server.share_in],
            signed_in=bool(accounts.bound(conn, person, name)),
        )
        for name, server in personal(services.settings).items()
    )


def _allow(conn: Connection, services: Services, asker: Asker, server: str, *, allowed: bool) -> str:
    who, place = asker.speaker, asker.thread.place
    if asker.conversation and asker.conversation.direct:
        return words.OWN_DM
    accounts.allow(conn, who.person, server, place, allowed=allowed)
    if place in services.settings.mcp[server].share_in:
        return words.shared_by_operator(server)
    return (words.allowed if allowed else words.disallowed)(who.name, server)


async def _disconnect(services: Services, person: str, server: str) -> str:
    from bot.features.sign_in.flow import login

    account = await services.db.run(accounts.bound, person, server)
    revoked = bool(account and await login(services, account).auth.delete_tokens())
    await services.db.run(accounts.disconnect, person, server)
    return words.disconnected(server, revoked=revoked) if account else words.not_signed_in(server)
