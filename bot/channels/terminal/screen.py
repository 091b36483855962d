"""The terminal's output. What is printed cannot be changed, so an edit is printed anew."""

from prompt_toolkit.application import get_app_or_none, in_terminal
from rich.console import Console, RenderableType

from bot.channels.terminal import render
from bot.domain.chat import Post


class Screen:
    def __init__(self, console: Console) -> None:
        self.console = console

    def write(self, content: RenderableType) -> None:
        """Print at once. Only for when no prompt is showing."""
        with self.console:  # One write.
            self.console.print(content)
            self.console.line()

    async def print(self, content: RenderableType) -> None:
        """Print above the prompt, if one is showing."""
        async with in_terminal():
            self.write(content)

    async def note(self, text: str) -> None:
        await self.print(render.plain(text, "dim"))

    async def whisper(self, to: str, text: str) -> None:
        await self.print(render.plain(f"Only {to} sees this: {text}", "yellow"))

    async def show(self, id: str, post: Post, card: int) -> None:
        """Show a new or edited post. `card` is its number if it has or had buttons, or else 0."""
        if not post.draft:  # The prompt shows progress, for as long as it lasts.
            await self.print(render.card(card, post) if card else render.message(post))

    async def remove(self, id: str, card: int) -> None:
        if card:
            await self.note(f"Card {card} was withdrawn.")


def redraw_prompt() -> None:
    if prompt := get_app_or_none():
        prompt.invalidate()
