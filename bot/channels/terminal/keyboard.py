"""Feeds a `TerminalChannel`: from a prompt on a terminal, or else line by line from standard input."""

import asyncio
import sys
import threading
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import CancelledError
from contextlib import suppress

from prompt_toolkit import PromptSession
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.key_binding import KeyBindings
from prompt_toolkit.patch_stdout import patch_stdout

from bot.channels.terminal import render
from bot.channels.terminal.channel import TerminalChannel

Idle = Callable[[], Awaitable[None]]
"""Returns once the engine has nothing left to do."""

_FAINT = "fg:ansibrightblack"


def interactive() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


async def send(channel: TerminalChannel, line: str) -> None:
    if line.strip():
        await channel.screen.print(render.said(channel.speaker, line.strip()))
        await channel.enter(line)


async def converse(channel: TerminalChannel, idle: Idle) -> None:
    """Pass lines on until the input ends."""
    if interactive():
        keyboard = Keyboard(channel, idle)
        with suppress(EOFError):
            while True:
                await keyboard.take_line()
    else:
        await idle()
        async for line in _standard_input():
            await send(channel, line)
            await idle()


class Keyboard:
    """A prompt that stays below the output. Both methods raise `EOFError` when the person leaves."""

    def __init__(self, channel: TerminalChannel, idle: Idle) -> None:
        self._channel = channel
        self._idle = idle
        self._session = _session()

    async def take_line(self, hint: str = "") -> None:
        try:
            line = await _ask(self._session, self._prompt, hint)
        except _Interrupted:
            if not await self._busy():
                raise EOFError from None
            line = "!stop"  # Unlike the button, this also works in a turn's first second.
        await send(self._channel, line)

    async def offer(self, line: str) -> None:
        """Show a line as if it had been typed, and send it on Enter."""
        session, keys = _session(), KeyBindings()
        keys.add("<any>")(lambda _: None)
        session.key_bindings = keys
        try:
            await _ask(session, lambda: [*self._prompt(), ("", f"{line} ")], "(press Enter)")
        except _Interrupted:
            raise EOFError from None
        await send(self._channel, line)

    def _prompt(self) -> StyleAndTextTuples:
        prompt: StyleAndTextTuples = [("bold fg:ansiblue", f"{render.label(self._channel.speaker)} > ")]
        if progress := self._channel.progress:
            prompt.insert(0, (_FAINT, f"{render.inert(progress)} (Ctrl-C stops)\n"))
        return prompt

    async def _busy(self) -> bool:
        try:
            await asyncio.wait_for(self._idle(), 0.1)
        except TimeoutError:
            return True
        return False


class _Interrupted(Exception):
    """Ctrl-C at the prompt. A `KeyboardInterrupt` would tear through the event loop."""


def _session() -> PromptSession[str]:
    return PromptSession(erase_when_done=True, interrupt_exception=_Interrupted)


async def _ask(session: PromptSession[str], prompt: Callable[[], StyleAndTextTuples], hint: str) -> str:
    with patch_stdout():  # Keeps log lines above the prompt.
        return await session.prompt_async(
            prompt, placeholder=[(_FAINT, hint)], handle_sigint=False, set_exception_handler=False
        )


async def _standard_input() -> AsyncIterator[str]:
    # An event loop cannot watch a regular file, and an executor's blocked thread would hold up the exit.
    loop = asyncio.get_running_loop()
    lines: asyncio.Queue[str | None] = asyncio.Queue(1)

    def hand_over(line: str | None) -> None:
        asyncio.run_coroutine_threadsafe(lines.put(line), loop).result()

    def read() -> None:
        with suppress(CancelledError, RuntimeError):  # The loop ended first.
            try:
                with open(0, encoding="utf-8-sig", errors="replace", closefd=False) as source:
                    for line in source:
                        hand_over(line)
            finally:
                hand_over(None)

    threading.Thread(target=read, name="standard-input", daemon=True).start()
    while (line := await lines.get()) is not None:
        yield line
