"""Every tool of the process, and the part of them that one turn gets."""

from collections.abc import Sequence
from dataclasses import dataclass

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


class Toolbox:
    def __init__(self, sources: Sequence[Source] = ()) -> None:
        self.sources = list(sources)
        self._lists: list[Sequence[Listed]] = []
        self._catalogs: dict[Selection, Catalog] = {}

    def catalog(self, selection: Selection = EVERYTHING) -> Catalog:
        """The same object until a source changes. A turn keeps the one that it began with."""
        lists = [source() for source in self.sources]
        if list(map(id, lists)) != list(map(id, self._lists)) or len(self._catalogs) > MOST_CATALOGS:
            self._lists, self._catalogs = lists, {}
        if selection not in self._catalogs:
            tools = (tool for tools in lists for tool in tools if selection.has(tool))
            self._catalogs[selection] = Catalog(tools, selection.most_listed)
        return self._catalogs[selection]
