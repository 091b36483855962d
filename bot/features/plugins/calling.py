"""A plugin's function as a tool."""

import asyncio
import inspect
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from bot.conversations.feature import turn_of
from bot.domain.tools import Effect, Output, ToolCutOff, ToolFailed
from bot.features.plugins.signature import Signature
from bot.features.plugins.storing import Access, ScopedStore
from bot.features.plugins.threads import Threads
from bot.plugin import Context, ToolMark
from bot.store.plugin_values import Shelf
from bot.tools.desk import Desk
from bot.tools.tool import Listed, Screening, Use, digest

log = logging.getLogger(__name__)

_BROKE = "The tool broke. The operator's log has the cause."


class PluginTool:
    def __init__(
        self, plugin: str, name: str, function: Callable[..., Any], mark: ToolMark, threads: Threads
    ) -> None:
        self._plugin, self._function, self._threads, self._timeout = plugin, function, threads, mark.timeout
        signature = self._signature = Signature(function)
        self.listed = Listed(
            f"{plugin}.{name}",
            signature.description,
            signature.schema,
            None,
            self._run,
            mark.effect,
            self._screen,
        )

    @contextmanager
    def _contained(self, instead: type[Exception]) -> Iterator[None]:
        """An exception's text may hold anything, so only the log gets it."""
        try:
            yield
        except ToolFailed:
            raise
        except (Exception, SystemExit):
            log.exception("The tool %s raised", self.listed.name)
            raise instead(_BROKE) from None

    def _bind(self, use: Use) -> dict[str, Any]:
        with self._contained(ToolFailed):
            return self._signature.bind(use.arguments)

    async def _screen(self, use: Use) -> Screening:
        """So that nobody is asked to approve a date that is none."""
        self._bind(use)
        return Screening()

    async def _run(self, use: Use) -> Output:
        access, arguments = Access(turn_of(use)), self._bind(use)
        if not (names := self._signature.contexts):
            return await self._output(arguments, access)
        rule = self.listed.rule_in(use.scope.policy)
        writing = rule.effect is not Effect.READ
        desk = await Desk.of(use.scope, writing=writing, brings=rule.audience)
        arguments |= dict.fromkeys(names, self._context(use, access, desk.root))
        return await desk.lend(partial(self._output, arguments, access), writing=writing)

    async def _output(self, arguments: dict[str, Any], access: Access) -> Output:
        try:
            async with asyncio.timeout(self._timeout):
                text = await self._call(arguments)
        except TimeoutError:
            raise ToolCutOff(f"The tool did not finish within {self._timeout:g} s.") from None
        except ToolFailed as failure:
            return Output(str(failure), access.trust, access.audience, failed=True)
        finally:
            access.open = False
        return Output(text, access.trust, access.audience)

    def _context(self, use: Use, access: Access, folder: Path) -> Context:
        turn = turn_of(use)
        conversation = turn.conversation
        scopes = (f"conversation:{conversation.id}", f"place:{turn.place}", "global")
        stores = (ScopedStore(access, Shelf(self._plugin, scope)) for scope in scopes)
        # Some models number their calls, so an id alone may come again in a later context.
        key = digest(conversation.key, use.first_id, self.listed.name, use.arguments)
        return Context(turn.speaker, turn.place, conversation.id, folder, key, *stores)

    async def _call(self, arguments: dict[str, Any]) -> str:
        call = partial(self._function, **arguments)

        def plain() -> str:
            with self._contained(ToolCutOff):
                return _text(call())

        async def awaited() -> str:
            with self._contained(ToolCutOff):
                return _text(await call())

        if inspect.iscoroutinefunction(inspect.unwrap(self._function, stop=inspect.iscoroutinefunction)):
            try:
                return await self._threads.run(awaited())
            except asyncio.CancelledError:
                if (task := asyncio.current_task()) and task.cancelling():
                    raise
                raise ToolCutOff("The tool cancelled itself.") from None
        return await self._threads.call(plain)


def _text(result: object) -> str:
    if result is None:
        return "Done."
    return result if isinstance(result, str) else to_json(result, fallback=str).decode()
