"""Skills in the Agent Skills format."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, slots=True)
class Skills:
    """Equal, and equal in hash, for as long as nothing in the prompt would change."""

    def __bool__(self) -> bool:
        return False

    @property
    def prompt(self) -> str:
        return ""


NO_SKILLS = Skills()


def find_skills(config_folder: Path, folders: Sequence[Path]) -> Skills:
    """Called at the start of each turn that has such folders. They are relative to the config's."""
    return NO_SKILLS
