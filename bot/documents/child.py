"""The process that parses one file.

Its input is a line of JSON with the parser's further arguments, and then the file. It prints the outcome's
type, its fields, and the type of any exception.
"""

import errno
import gc
import json
import os
import sys
from dataclasses import asdict
from importlib import import_module
from pathlib import Path

from bot.documents import limits, refusals
from bot.documents.outcomes import Unreadable

_LXML_NO_MEMORY = 2


def main(kind: str, out: str) -> None:
    _confine()
    gc.set_threshold(100_000)  # Imports are most of the work, and leave little garbage.
    details, content = json.loads(sys.stdin.buffer.readline()), sys.stdin.buffer.read()
    parser, fault = import_module(f"bot.documents.{kind}"), None
    try:
        outcome = parser.read(content, Path(out), *details)
    except refusals.Refused as refusal:
        outcome = Unreadable(str(refusal))
    except Exception as error:  # noqa: BLE001  A parser may raise anything on a broken file.
        outcome, fault = Unreadable(_reason(error)), type(error).__name__
    print(json.dumps([type(outcome).__name__, asdict(outcome), fault]), flush=True)


def _confine() -> None:
    if sys.platform == "linux":
        import resource

        os.nice(5)
        resource.setrlimit(resource.RLIMIT_AS, (limits.MEMORY_BYTES,) * 2)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        # The parent keeps the time. This ends a child whose parent was killed.
        resource.setrlimit(resource.RLIMIT_CPU, (2 * limits.SECONDS,) * 2)


def _reason(error: Exception) -> str:
    if isinstance(error, MemoryError) or getattr(error, "code", None) == _LXML_NO_MEMORY:
        return refusals.OUT_OF_MEMORY
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EACCES, errno.ENOENT):
        return refusals.NO_DISK
    return refusals.DAMAGED


if __name__ == "__main__":
    main(*sys.argv[1:])
    os._exit(0)  # An orderly exit takes longer than parsing most files.
