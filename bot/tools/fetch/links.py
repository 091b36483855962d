"""The URLs that a page vouches for, which can then be fetched with no card."""

import re
from itertools import islice
from urllib.parse import unquote_plus

from yarl import URL

from bot.domain.text import urls_in

MOST_LINKS, LONGEST_LINK = 500, 500
_SEARCHED = 200_000
_TELLING = 5
"""A shorter part of a request turns up in links by chance."""
_MARKDOWN_TARGET = re.compile(r"\]\((https?://[^\s()]+)\)")
_PARTS = re.compile(r"https?://([^/?#]*)(.*)", re.DOTALL)


def links_in(text: str, composed: URL | None) -> tuple[str, ...]:
    """`composed` is the request, if the model wrote it: a site may hand any part of that back as a link."""
    found = urls_in(_MARKDOWN_TARGET.sub(r" \1 ", text[:_SEARCHED]))
    links = islice((link for link in found if len(link) <= LONGEST_LINK), MOST_LINKS)
    return tuple(filter(_Request(composed).leaves_no_trace_in, links) if composed else links)


def _decoded(text: str) -> str:
    return unquote_plus(unquote_plus(text)).lower()


def _telling(text: str) -> set[str]:
    return {part for part in re.split(r"[\s/?&=;:,]+", _decoded(text)) if len(part) >= _TELLING} - {"https"}


class _Request:
    def __init__(self, url: URL) -> None:
        self._site = url.raw_authority
        self._written = _decoded(url.raw_path_qs)
        self._path = _telling(url.raw_path)
        self._query = _telling(" ".join(value or key for key, value in url.query.items()))

    def leaves_no_trace_in(self, link: str) -> bool:
        """A site's links to its own pages share the request's path, which tells that site nothing new."""
        link = _decoded(link)
        parts = _PARTS.fullmatch(link)
        if not parts or parts[1] in self._written:
            return False
        stays = parts[1] == self._site and "//" not in parts[2]
        return not any(part in link for part in (self._query if stays else self._query | self._path))
