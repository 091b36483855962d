"""What every kind of sandbox is asked, and what it gives."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

NOBODY = 65534
"""Commands run as this user when the bot is root, because the limit on processes does not apply to root."""
TMP_BYTES = 256 << 20
ENVIRONMENT = {"HOME": "/tmp", "LANG": "C.UTF-8", "USER": "sandbox"}


def as_root() -> bool:
    return os.geteuid() == 0


@dataclass(frozen=True, slots=True)
class Bind:
    source: Path
    target: str
    writable: bool = False


@dataclass(frozen=True, slots=True)
class Job:
    name: str
    """Unique."""
    command: str
    binds: Sequence[Bind]
    seconds: float
    largest_file: int


class Runner(Protocol):
    @property
    def env(self) -> Mapping[str, str]:
        """For its own program, not for the command."""

    @property
    def advice(self) -> str:
        """What to do if it cannot start."""

    def argv(self, job: Job) -> list[str]: ...

    def probe(self, trial: Job) -> list[str]:
        """A quick command that fails if no sandbox can start."""

    def memory(self, pid: int) -> int:
        """Bytes in use by the job, or 0 if the engine limits that. It blocks, as `kill` does."""

    def kill(self, job: Job, pid: int) -> None:
        """End all that the program with that id started."""
