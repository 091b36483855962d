"""`[workspace]` and `[shell]`."""

from bot.config.section import Section


class WorkspaceSettings(Section):
    pass


class ShellSettings(Section):
    pass
