"""`!console`."""

from sqlalchemy import Connection

from bot.conversations.feature import Act, Asker, Command, Feature
from bot.conversations.services import Services
from bot.domain.chat import Post
from bot.domain.people import Tier
from bot.domain.voice import console as words
from bot.store import console, outbox, web


async def _console(services: Services, asker: Asker) -> Act:
    http, person, conversation = services.settings.http, asker.speaker.person, asker.conversation
    # The API's posts are kept, and whoever holds a token can read them.
    alone = asker.private or (conversation and conversation.direct and asker.thread.platform != web.PLATFORM)

    def act(conn: Connection) -> str:
        if not http:
            return words.OFF
        if not alone and asker.speaker.tier is Tier.GUEST:
            return words.BY_SLASH_COMMAND
        now = services.now()
        link = words.link(http.url + console.new_link(conn, person, now), console.LINK_SECONDS // 60)
        if alone:
            return link
        assert conversation, "only a slash command has none"
        outbox.add(conn, conversation.id, Post(link), now, recipient=person)
        return words.SENT

    return act


FEATURE = Feature(commands={"console": Command("a link to the web console", looks_up=_console, urgent=True)})
