"""Skills in the Agent Skills format (https://agentskills.io/specification)."""

import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from bot.domain.text import storable

log = logging.getLogger(__name__)

MOUNTED = "/skills"
"""Where a command finds each skill's folder."""
MOST_BYTES = 1 << 20
_FILE_NAMES = ("SKILL.md", "skill.md", "Skill.md", "SKILL.MD")
_PARTS = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$(.*)", re.DOTALL | re.MULTILINE)
_NAME = re.compile(r"(?=.{1,64}\Z)[^\W_]+(?:-[^\W_]+)*")
_LEAD = "When a task fits one of these skills, call use_skill first."
_OUTSIDE = "leads outside the config's folder. Move it inside"


@dataclass(frozen=True, slots=True)
class Skill:
    name: str
    description: str
    folder: Path = field(compare=False)
    body: str = field(compare=False)


@dataclass(frozen=True, slots=True)
class Broken:
    path: Path
    fault: str
    """The cause and the fix."""

    def __str__(self) -> str:
        return f"{self.path} is skipped: it {self.fault}."


@dataclass(frozen=True, slots=True)
class Skills:
    """Equal, and equal in hash, for as long as nothing in the prompt would change."""

    found: tuple[Skill, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.found)

    @property
    def prompt(self) -> str:
        lines = (f"- {skill.name}: {skill.description}" for skill in self.found)
        return "\n".join([_LEAD, *lines]) if self else ""


NO_SKILLS = Skills()


def find_skills(config_folder: Path, folders: Sequence[Path]) -> Skills:
    """Called at the start of each turn that has such folders. Of two namesakes, the later counts."""
    named: dict[str, Skill] = {}
    for skill in survey(config_folder, folders):
        if isinstance(skill, Broken):
            _log_once(skill)
        else:
            named[skill.name] = skill
    return Skills(tuple(named[name] for name in sorted(named)))


@lru_cache(maxsize=1024)
def _log_once(broken: Broken) -> None:
    log.warning("%s", broken)


def survey(config_folder: Path, folders: Sequence[Path]) -> Iterator[Skill | Broken]:
    """Each folder is a skill, or holds skills. Only a file that has changed is read."""
    home = config_folder.resolve()
    for folder in (home / folder for folder in folders):
        try:
            if not (real := folder.resolve()).is_relative_to(home):
                yield Broken(folder, _OUTSIDE)
                continue
            inner = [real] if real != home and _file_in(real) else sorted(real.iterdir())
        except (OSError, RuntimeError):
            yield Broken(folder, "is not a folder that can be read. Create it, or take it out of `skills`")
        else:
            yield from filter(None, (_skill(home, path) for path in inner if not path.name.startswith(".")))


def _file_in(folder: Path) -> Path | None:
    return next((file for name in _FILE_NAMES if (file := folder / name).is_file()), None)


def _skill(home: Path, path: Path) -> Skill | Broken | None:
    try:
        if not path.is_dir():
            return None
        folder = path.resolve() if path.is_symlink() else path
        if home not in folder.parents:
            return Broken(path, _OUTSIDE)
        if not (file := _file_in(folder)):
            return Broken(path, "has no SKILL.md. Add one")
        if file.is_symlink() and not file.resolve().is_relative_to(home):
            return Broken(file, _OUTSIDE)
        if (status := file.stat()).st_size > MOST_BYTES:
            return Broken(file, "is over 1 MB. Move some of it to other files")
        return _read(file, path.name, (status.st_ino, status.st_size, status.st_ctime_ns))
    except OSError as error:
        return Broken(path, f"cannot be read ({error.strerror}). Let this user read it")


@lru_cache(maxsize=1024)
def _read(file: Path, folder_name: str, version: tuple[int, ...]) -> Skill | Broken:
    """`version` is only for the cache, which thus forgets a file that has changed."""
    import yaml

    try:
        parts = _PARTS.match(file.read_text(encoding="utf-8-sig"))
        # This loader leaves every value as text, so a skill can be named 2024 or no.
        fields = yaml.load(parts[1], yaml.BaseLoader) if parts else None
    except UnicodeDecodeError:
        return Broken(file, "is not UTF-8 text. Save it as UTF-8")
    except (yaml.YAMLError, RecursionError):
        fix = 'Put a value that holds ": " in quotes, and retype any special spaces or invisible characters'
        return Broken(file, f"starts with YAML that is not valid. {fix}")
    if not parts or not isinstance(fields, dict):
        return Broken(
            file, "has no front matter. Start it with name and description between two lines of ---"
        )
    name, description = fields.get("name"), fields.get("description")
    if not (isinstance(name, str) and _NAME.fullmatch(name) and name == name.lower()):
        return Broken(file, "needs a name of 1 to 64 lower-case letters, digits and single hyphens")
    if name != folder_name:
        return Broken(file, f"has the name {name}, and its folder has another. Make them the same")
    if not (isinstance(description, str) and 0 < len(description.strip()) <= 1024):
        return Broken(file, "needs a description of 1 to 1,024 characters")
    return Skill(name, storable(" ".join(description.split())), file.parent, parts[2].strip())
