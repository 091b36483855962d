"""Other places than the one in which a request is made."""

from bot.domain.channel import Place
from bot.domain.people import Thread
from bot.domain.voice.words import code, plain

NOT_LOOKED_UP = "That place could not be looked up just now. Try again in a moment."


def no_such_place(written: str) -> str:
    """The same whether or not it exists, so that nobody learns the name of a private channel."""
    return (
        f"I know no place “{plain(written)}” where both you and I can post. Give a channel that we are "
        "both in, such as #general, or a link to it or to a thread."
    )


def several_places(written: str) -> str:
    return f"Several places are called “{plain(written)}”. Give a link to the one that you mean."


def label(thread: Thread, place: Place) -> str:
    name = "a DM" if place.direct_with else f"#{plain(place.name, 100)}" if place.name else code(thread.place)
    return f"a thread in {name}" if thread.id else name
