"""Files in and out."""

from collections.abc import Sequence

from bot.domain.channel import Unavailable
from bot.domain.voice.words import code, count, plain

WORKSPACE_FULL = "This conversation holds too many files. Start a new thread."
DOWNLOAD_FAILED = "The download failed. Please attach it again."
NOT_DOWNLOADED = {
    Unavailable.GONE: "It has been deleted. Please attach it again.",
    Unavailable.SIGN_IN: "I got a sign-in page instead of the file. An owner can run `threadhand doctor`.",
    Unavailable.ELSEWHERE: "It is a link to another service. Please attach the file itself.",
}


def file_too_large(most: int) -> str:
    return f"It is over the limit of {most >> 20} MB. Please send a part of it."


def too_many_files(most: int) -> str:
    return f"I take {most} files at a time. Please send it again."


def file_failed(name: str, reason: str) -> str:
    return f"I couldn't read “{plain(name)}”. {reason}"


def files_failed(problems: Sequence[str]) -> str:
    rest = [f"And {count(len(problems) - 5, 'more file')}."] if len(problems) > 5 else []
    return "\n\n".join([*problems[:5], *rest])


def answer_attached(file: str) -> str:
    return f"That was only the start. The whole answer is in the attached {code(file)}."
