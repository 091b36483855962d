"""`[replicas]`."""

from bot.config.section import Section


class ReplicaSettings(Section):
    pass
