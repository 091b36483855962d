"""`[telemetry]`."""

from bot.config.section import Section


class TelemetrySettings(Section):
    pass
