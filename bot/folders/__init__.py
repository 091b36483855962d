"""The files of conversations, reached so that nothing a sandbox left among them leads anywhere else."""

from bot.folders.access import DEEPEST, Found, inside, open_file, unless_gone, walk
from bot.folders.erasure import erase, erase_turns, note_written, of_conversation, of_lasting, release, unlink

__all__ = [
    "DEEPEST",
    "Found",
    "erase",
    "erase_turns",
    "inside",
    "note_written",
    "of_conversation",
    "of_lasting",
    "open_file",
    "release",
    "unless_gone",
    "unlink",
    "walk",
]
