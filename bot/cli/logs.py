"""Where log records go. Every one is masked after formatting, so tracebacks are covered too."""

import logging
import os
import sys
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


def log_to_stderr(settings: Settings, level: int = logging.INFO) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Masked(Secrets(settings, os.environ)))
    _install(level, handler)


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
    logging.basicConfig(level=logging.WARNING, handlers=handlers, force=True)
    logging.getLogger("bot").setLevel(level)
    logging.captureWarnings(True)
