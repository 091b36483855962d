"""What the bot says to people: short, plain, and with the way forward. All of it is Markdown."""

from bot.domain.voice.cards import *  # noqa: F403
from bot.domain.voice.commands import *  # noqa: F403
from bot.domain.voice.files import *  # noqa: F403
from bot.domain.voice.limits import *  # noqa: F403
from bot.domain.voice.policy import *  # noqa: F403
from bot.domain.voice.turns import *  # noqa: F403
from bot.domain.voice.words import *  # noqa: F403
