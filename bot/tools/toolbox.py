"""Every tool of the process, and the part of them that one turn gets."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

from bot.config.settings import covers
from bot.tools.catalog import Catalog
from bot.tools.tool import Listed, Offer, Source

MOST_CATALOGS = 256


@dataclass(frozen=True, slots=True)
class Selection:
    offers: frozenset[Offer]
    patterns: tuple[tuple[str, ...], ...] = ()
    """Lists of permitted tools. A tool must be on each."""
    servers: tuple[str, ...] | None = None
    most_listed: int | None = None

    def has(self, tool: Listed) -> bool:
        return tool.offer in self.offers and (tool.basic or self.permits(tool.name))

    def permits(self, name: str) -> bool:
        server, dot, _ = name.partition(".")
        on_lists = all(any(covers(pattern, name) for pattern in listed) for listed in self.patterns)
        return on_lists and (not dot or self.servers is None or server in self.servers)


EVERYTHING = Selection(frozenset(Offer))


@dataclass(frozen=True, slots=True)
class Viewer:
    person: str
    place: str
    direct: bool
    """Whether the place is their own DM."""


class Toolbox:
    def __init__(self, sources: Sequence[Source] = ()) -> None:
        self.sources = list(sources)
        self._lists: list[Sequence[Listed]] = []
        self._by_owner: dict[str, list[Listed]] = {}
        self._catalogs: dict[tuple[Selection, tuple[Listed, ...]], Catalog] = {}

    def catalog(self, selection: Selection = EVERYTHING, viewer: Viewer | None = None) -> Catalog:
        """The same object until a source changes. A turn keeps the one that it began with.

        A viewer's own tools take the place of their namesakes.
        """
        self._refresh()
        own = self._own(viewer) if viewer else ()
        if (selection, own) not in self._catalogs:
            tools = filter(selection.has, (*self._by_owner.get("", ()), *own))
            self._catalogs[selection, own] = Catalog(tools, selection.most_listed)
        return self._catalogs[selection, own]

    def _own(self, viewer: Viewer) -> tuple[Listed, ...]:
        theirs = self._by_owner.get(viewer.person, ())
        return tuple(tool for tool in theirs if viewer.direct or viewer.place in tool.places)

    def _refresh(self) -> None:
        lists = [source() for source in self.sources]
        if list(map(id, lists)) != list(map(id, self._lists)) or len(self._catalogs) > MOST_CATALOGS:
            self._lists, self._by_owner, self._catalogs = lists, defaultdict(list), {}
            for tool in chain(*lists):
                self._by_owner[tool.owner].append(tool)
