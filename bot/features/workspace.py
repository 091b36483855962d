"""A conversation's files, and `!files`."""

from bot.conversations.feature import Feature
from bot.tools.files import file_tools

FEATURE = Feature(tools=lambda settings: file_tools(outside=settings.shell.reaches_outside))
