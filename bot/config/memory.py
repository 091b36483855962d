"""`[memory]`."""

from bot.config.section import Section
from bot.config.values import Count, Flag


class MemorySettings(Section):
    enabled: Flag = True
    entries_per_scope: Count = 1000
