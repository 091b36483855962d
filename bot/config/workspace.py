"""`[workspace]` and `[shell]`."""

from datetime import timedelta
from typing import Literal

from pydantic import Field

from bot.config.section import Section
from bot.config.times import Duration
from bot.config.values import Count, Flag, Folder, Name, Text


class WorkspaceSettings(Section):
    megabytes: Count = 500
    files: Count = 20_000
    seed: Folder | None = None
    """Its files are copied into each new workspace."""


class Mount(Section):
    path: Folder
    writable: Flag = False


class ShellSettings(Section):
    runner: Literal["bubblewrap", "docker", "podman", "none"] = "bubblewrap"
    image: Text = "docker.io/library/python:3.13-slim"
    timeout: Duration = timedelta(minutes=2)
    memory_megabytes: Count = 1024
    processes: Count = 128
    network: Flag = False
    mounts: dict[Name, Mount] = Field(default_factory=dict)
    """Each appears as `/mnt/NAME`."""

    @property
    def reaches_outside(self) -> bool:
        return self.runner != "none" and (self.network or bool(self.mounts))
