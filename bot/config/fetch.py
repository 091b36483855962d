"""`[fetch]`."""

from bot.config.section import Section


class FetchSettings(Section):
    pass
