"""Where log records go. Every one is masked, with its traceback."""

import json
import logging
import os
import sys
from datetime import UTC, datetime
from logging.handlers import RotatingFileHandler
from pathlib import Path

from bot.config.secrets import Secrets
from bot.config.settings import Settings
from bot.domain.errors import SetupError

_BRIEF_LENGTH = 300


class _Masked(logging.Formatter):
    def __init__(self, secrets: Secrets) -> None:
        super().__init__("%(asctime)s %(levelname)s %(name)s: %(message)s")
        self._secrets = secrets

    def format(self, record: logging.LogRecord) -> str:
        return self._secrets.mask(super().format(record))

    def formatMessage(self, record: logging.LogRecord) -> str:
        fields = (f"{name}={json.dumps(value)}" for name, value in _fields(record).items())
        return " ".join((super().formatMessage(record), *fields))


class _Json(logging.Formatter):
    """One line of ASCII for each record. Values are masked first, since escaping could disguise a secret."""

    def __init__(self, secrets: Secrets) -> None:
        super().__init__()
        self._mask = secrets.mask

    def format(self, record: logging.LogRecord) -> str:
        said = {"message": record.getMessage(), **_fields(record)}
        if record.exc_info:
            said["exception"] = self.formatException(record.exc_info)
        return json.dumps(
            {
                "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
                "level": record.levelname.lower(),
                "logger": record.name,
                **{name: self._mask(v) if isinstance(v, str) else v for name, v in said.items()},
            }
        )


def _fields(record: logging.LogRecord) -> dict[str, object]:
    """Text and numbers, given as `extra={"fields": ...}`."""
    return getattr(record, "fields", {})


class _Brief(logging.Handler):
    """One line for each warning, for a person who is in the middle of a conversation."""

    def __init__(self, secrets: Secrets, details: Path) -> None:
        super().__init__(logging.WARNING)
        self._secrets = secrets
        self._details = details

    def emit(self, record: logging.LogRecord) -> None:
        text = self._secrets.mask(record.getMessage())
        line = "".join(filter(str.isprintable, text.partition("\n")[0][:_BRIEF_LENGTH]))
        more = f" (details in {self._details})" if record.exc_info or line != text else ""
        # Looked up each time, because a prompt replaces it while it is showing.
        print(f"{record.levelname.lower()}: {line}{more}", file=sys.stderr)


def log_to_stderr(settings: Settings, level: int | None = None) -> None:
    """As `[telemetry]` says. A command that gives its own `level` is read by a person, and gets text."""
    wanted, handler = settings.telemetry, logging.StreamHandler()
    as_json = wanted.log_format == "json" or (wanted.log_format == "auto" and not sys.stderr.isatty())
    handler.setFormatter((_Json if as_json and not level else _Masked)(Secrets(settings, os.environ)))
    _install(level or logging.getLevelNamesMapping()[wanted.log_level.upper()], handler)


def log_beside_screen(settings: Settings) -> Path:
    """Log to a file in the data folder, and return its path. Only warnings reach the screen."""
    secrets, file = Secrets(settings, os.environ), settings.data_dir / "threadhand.log"
    try:
        settings.data_dir.mkdir(parents=True, exist_ok=True)
        handler = RotatingFileHandler(
            file, maxBytes=5_000_000, backupCount=1, encoding="utf-8", errors="backslashreplace"
        )
    except OSError as error:
        raise SetupError(
            f"{file} cannot be written ({error.strerror}). Set data_dir to a folder that this user can write."
        ) from None
    handler.setFormatter(_Masked(secrets))
    _install(logging.INFO, handler, _Brief(secrets, file))
    return file


def _install(level: int, *handlers: logging.Handler) -> None:
    # Libraries stay at WARNING, so that they do not even build their record for each request.
    logging.basicConfig(level=max(level, logging.WARNING), handlers=handlers, force=True)
    logging.getLogger("bot").setLevel(level)
    logging.captureWarnings(True)
