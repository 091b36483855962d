"""How a card that waits for a sign-in looks. Others may see it, so it holds no link and no arguments."""

from bot.domain import voice
from bot.domain.chat import FORM, Button, Post
from bot.domain.voice import sign_in as words
from bot.store.actions import Action, State

LINK = "signin"
CODE = "signincode"
_ENDS = {State.APPROVED: words.SIGNED_IN, State.DENIED: words.CANCELLED, State.EXPIRED: voice.EXPIRED}


def card(action: Action) -> Post:
    name, server, id = action.requester.name, action.call.sign_in, action.id
    if action.state is not State.PENDING:
        return Post(words.card(name, server, _ENDS.get(action.state, voice.WITHDRAWN)))
    buttons = (
        Button(words.SIGN_IN, f"{LINK}:{id}", "primary"),
        Button(words.ENTER_CODE, f"{FORM}{CODE}:{id}"),
        Button(words.CANCEL, f"deny:{id}"),
    )
    return Post(words.card(name, server, words.HOW), buttons=buttons)
