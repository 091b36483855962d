from pathlib import Path

from bot.domain.errors import SetupError


def read_text(
    path: Path, if_missing: str = "Run `threadhand init` to write one, or pass --config FILE"
) -> str:
    """A file that the operator wrote. Raises `SetupError`."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        fix = f"there is no such file. {if_missing}"
    except OSError as error:
        fix = f"cannot be read ({error.strerror}). It must be a file that this user can read"
    except UnicodeDecodeError:
        fix = "is not UTF-8 text. Save it as UTF-8"
    raise SetupError(f"{path}: {fix}.")
