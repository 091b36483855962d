"""Has each file parsed where it can hold up nothing else: light text on a thread, the rest in a process."""

import asyncio
import json
import logging
import sys
from collections.abc import Awaitable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import lru_cache
from pathlib import Path, PurePath
from subprocess import DEVNULL, PIPE

from bot.documents import limits, refusals, text
from bot.documents.kinds import Kind, kind_of
from bot.documents.outcomes import Digested, Document, Picture, Unreadable
from bot.documents.refusals import Refused

log = logging.getLogger(__name__)

_OUTCOMES: dict[str, type[Digested]] = {kind.__name__: kind for kind in (Document, Picture, Unreadable)}
_TEXT_THREAD = ThreadPoolExecutor(1, "text")
"""It starts with the first file. More would add to the memory in use, and under the GIL not to the speed."""


async def digest(content: bytes, name: str, out: Path, *, seconds: float = limits.SECONDS) -> Digested:
    """Write the file's text or picture to `out`. After `Unreadable` or a cancel, there is no `out`."""
    return await _outcome(_read(content, PurePath(name).suffix.lower(), out, seconds), out)


async def digest_webpage(content: bytes, url: str, charset: str | None, out: Path) -> Digested:
    """Likewise, for HTML that is to become Markdown."""
    return await _outcome(_in_child(Kind.WEBPAGE, content, out, limits.SECONDS, url, charset), out)


async def _outcome(reading: Awaitable[Digested], out: Path) -> Digested:
    outcome: Digested | None = None
    try:
        outcome = await reading
    except Refused as refusal:
        outcome = Unreadable(str(refusal))
    except OSError as error:
        log.warning("Cannot digest a file: %s", error)
        outcome = Unreadable(refusals.NO_DISK)
    finally:
        if not isinstance(outcome, Document | Picture):
            out.unlink(missing_ok=True)
    return outcome


async def _read(content: bytes, suffix: str, out: Path, seconds: float) -> Digested:
    if len(content) > limits.MAX_BYTES:
        raise Refused(refusals.TOO_BIG)
    if (kind := kind_of(content, suffix)) is not Kind.TEXT:
        return await _in_child(kind, content, out, seconds)
    if not text.is_light(content, suffix):
        return await _in_child(kind, content, out, seconds, suffix)
    document = await asyncio.wrap_future(_TEXT_THREAD.submit(text.describe, content, suffix))
    text.save(content, out)  # Not on the thread, which would still write after a cancel.
    return document


@lru_cache(maxsize=1)
def _slots(loop: asyncio.AbstractEventLoop) -> asyncio.Semaphore:
    return asyncio.Semaphore(limits.PROCESSES)


async def _in_child(kind: Kind, content: bytes, out: Path, seconds: float, *details: str | None) -> Digested:
    """`details` are further arguments of the parser's `read`."""
    async with _slots(asyncio.get_running_loop()):
        output = await _run(kind, out, b"%b\n%b" % (json.dumps(details).encode(), content), seconds)
    outcome, fields, fault = json.loads(output)
    if fault:
        log.info("The %s parser failed with %s.", kind, fault)
    return _OUTCOMES[outcome](**fields)


async def _run(kind: Kind, out: Path, request: bytes, seconds: float) -> bytes:
    command = [sys.executable, "-I", "-m", "bot.documents.child", kind.value, str(out)]
    child = await asyncio.create_subprocess_exec(*command, env={}, stdin=PIPE, stdout=PIPE, stderr=DEVNULL)
    try:
        async with asyncio.timeout(seconds):
            output, _ = await child.communicate(request)
    except TimeoutError:
        raise Refused(refusals.too_slow(seconds)) from None
    finally:
        with suppress(ProcessLookupError):
            child.kill()
        await child.wait()
    if child.returncode:
        log.warning("The %s parser ended with status %s.", kind, child.returncode)
        raise Refused(refusals.DAMAGED)
    return output
