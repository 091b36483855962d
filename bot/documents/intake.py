"""Has each file parsed where it can hold up nothing else."""

import asyncio
import json
import logging
import sys
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from subprocess import DEVNULL, PIPE

from bot.documents import limits, refusals, text
from bot.documents.kinds import Kind, kind_of, suffix_of
from bot.documents.outcomes import Digested, Document, Picture, Unreadable
from bot.documents.refusals import Refused

log = logging.getLogger(__name__)

_INLINE_BYTES = 64 * 1024
"""Text up to this size takes a few milliseconds at worst."""
_OUTCOMES: dict[str, type[Digested]] = {kind.__name__: kind for kind in (Document, Picture, Unreadable)}


async def digest(original: Path, name: str, out: Path, *, seconds: float = limits.SECONDS) -> Digested:
    """Write the file's text or picture to `out`. After `Unreadable` or a cancel, there is no `out`."""
    outcome: Digested | None = None
    try:
        outcome = await _read(original, suffix_of(name), out, seconds)
    except Refused as refusal:
        outcome = Unreadable(str(refusal))
    except OSError as error:
        log.warning("Cannot digest an attachment: %s", error)
        outcome = Unreadable(refusals.NO_DISK)
    finally:
        if not isinstance(outcome, Document | Picture):
            out.unlink(missing_ok=True)
    return outcome


async def _read(original: Path, suffix: str, out: Path, seconds: float) -> Digested:
    size = original.stat().st_size
    if size > limits.MAX_BYTES:
        raise Refused(refusals.TOO_BIG)
    kind = kind_of(original, suffix)
    if kind is Kind.TEXT and size <= _INLINE_BYTES:
        return text.read(original, suffix, out)
    return await parse(kind, original, suffix, out, seconds)


async def parse(parser: str, original: Path, suffix: str, out: Path, seconds: float) -> Digested:
    async with _slots(asyncio.get_running_loop()):
        return await _in_child([parser, str(original), suffix, str(out)], seconds)


@lru_cache(maxsize=1)
def _slots(loop: asyncio.AbstractEventLoop) -> asyncio.Semaphore:
    return asyncio.Semaphore(limits.PROCESSES)


async def _in_child(arguments: list[str], seconds: float) -> Digested:
    command = [sys.executable, "-I", "-m", "bot.documents.child", *arguments]
    child = await asyncio.create_subprocess_exec(*command, env={}, stdin=DEVNULL, stdout=PIPE, stderr=DEVNULL)
    try:
        async with asyncio.timeout(seconds):
            output, _ = await child.communicate()
    except TimeoutError:
        raise Refused(refusals.too_slow(seconds)) from None
    finally:
        with suppress(ProcessLookupError):
            child.kill()
        await child.wait()
    if child.returncode:
        log.warning("The %s parser ended with status %s.", arguments[0], child.returncode)
        raise Refused(refusals.DAMAGED)
    kind, fields, fault = json.loads(output)
    if fault:
        log.info("The %s parser failed with %s.", arguments[0], fault)
    return _OUTCOMES[kind](**fields)
