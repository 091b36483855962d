"""A pipe's descriptor is closed exactly once, on either event loop."""

import asyncio
import os
from pathlib import Path

import pytest
import uvloop

from bot.tools.pipes import Pipe


@pytest.mark.parametrize("new_loop", [asyncio.SelectorEventLoop, uvloop.new_event_loop])
def test_closing_frees_the_number_and_spares_the_next_file_that_gets_it(new_loop):
    async def main():
        ours, theirs = os.pipe()
        with os.fdopen(theirs, "wb", 0) as writer, Path(os.devnull).open() as other:
            pipe = Pipe(os.fdopen(ours, "rb", 0))
            transport, _ = await asyncio.get_running_loop().connect_read_pipe(asyncio.Protocol, pipe)
            transport.close()
            await asyncio.sleep(0)
            with pytest.raises(BrokenPipeError):
                writer.write(b"x")

            with os.fdopen(os.dup2(other.fileno(), pipe.fileno())) as successor:
                pipe.close()
                assert successor.read() == ""

    loop = new_loop()
    try:
        loop.run_until_complete(main())
    finally:
        loop.close()
