"""`[telemetry]`."""

from typing import Literal

from pydantic import field_validator

from bot.config.section import Section
from bot.config.values import Flag, HttpUrl


class TelemetrySettings(Section):
    log_format: Literal["auto", "json", "text"] = "auto"
    """`auto` is text on a terminal, and JSON anywhere else."""
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    log_messages: Flag = False
    """Whether a turn's line holds what was asked and answered."""
    traces_url: HttpUrl | None = None

    @field_validator("traces_url")
    @classmethod
    def _no_password(cls, url: str) -> str:
        if "@" in url:
            raise ValueError("must hold no password. Put that in OTEL_EXPORTER_OTLP_HEADERS, in .env")
        return url
