"""Pipes to child processes, safe to hand to any event loop."""

import os
from contextlib import suppress
from typing import IO


class Pipe:
    """Takes over one end of a pipe, for `connect_read_pipe` or `connect_write_pipe`.

    uvloop closes the descriptor and then calls `close`, by when another thread may have opened a file under
    that number. The pipes that `create_subprocess_exec` makes itself are closed only once.
    """

    def __init__(self, file: IO[bytes] | None) -> None:
        assert file
        with file:
            self._number = os.dup(file.fileno())
        self._identity = os.fstat(self._number)

    def fileno(self) -> int:
        return self._number

    def close(self) -> None:
        with suppress(OSError):
            if os.path.samestat(os.fstat(self._number), self._identity):
                os.close(self._number)
