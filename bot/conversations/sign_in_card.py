"""How a card that waits for a sign-in looks."""

from bot.domain.chat import Post
from bot.store.actions import Action


def card(action: Action) -> Post:
    raise NotImplementedError
