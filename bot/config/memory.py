"""`[memory]`."""

from bot.config.section import Section
from bot.config.values import Flag


class MemorySettings(Section):
    enabled: Flag = True
