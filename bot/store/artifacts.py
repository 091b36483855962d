"""Files and links that turns produced."""

from collections.abc import Sequence

from sqlalchemy import Connection

from bot.domain.tools import Artifact


def record(conn: Connection, conversation: int, turn: int, artifacts: Sequence[Artifact], now: float) -> None:
    raise NotImplementedError
