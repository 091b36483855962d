"""From a URL to the tool's output."""

from pathlib import Path
from tempfile import TemporaryDirectory

from yarl import URL

from bot.config.fetch import FetchSettings
from bot.domain.people import Tier
from bot.domain.tools import Output
from bot.tools.fetch.addresses import Guard
from bot.tools.fetch.download import NotFollowed, download
from bot.tools.fetch.links import links_in
from bot.tools.fetch.reading import text_of

_ERROR_CHARACTERS = 2000


async def read(url: URL, settings: FetchSettings, guard: Guard, *, composed: bool) -> Output:
    """`composed` says that the model wrote the URL, which may therefore carry anything that it knows."""
    # A listed host needs no card, so an open redirect there must not carry the URL to any other.
    confined = composed and settings.allows(url.host or "")
    with TemporaryDirectory(prefix="threadhand-") as folder:
        file = Path(folder, "body")
        page = await download(
            url, file, settings, guard, lambda target: not confined or settings.allows(target.host or "")
        )
        audience = Tier.MEMBER if guard.went_private else Tier.GUEST
        if isinstance(page, NotFollowed):
            return Output(
                f"It redirects to another site. Fetch that to go on: {page.target}", audience=audience
            )
        text = await text_of(page, file)
    if page.status >= 400:
        return Output(f"HTTP {page.status}.\n\n{text[:_ERROR_CHARACTERS]}", audience=audience, failed=True)
    moved = f"Redirected to {page.url}\n\n" if page.url != url else ""
    return Output(moved + text, audience=audience, links=links_in(text, url if composed else None))
