"""Runs the cases, and reports on each as it ends."""

import asyncio
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from bot.channels.terminal.people import PLATFORM
from bot.cli import printing
from bot.cli.evaluation import judging, saving
from bot.cli.logs import log_to_stderr
from bot.config.examples import Example, load_examples, unknown_tools
from bot.config.load import load, refusal
from bot.config.settings import PlaceSettings, Settings
from bot.domain import voice
from bot.domain.bounds import Bounds
from bot.domain.errors import SetupError
from bot.domain.events import Ending, TurnEnded
from bot.domain.text import clip
from bot.testing import Chat, conversation

SHOWN_TEXT = 300
_SOUND = (Ending.ANSWERED, Ending.QUIET, Ending.HELD)


@dataclass(slots=True)
class _Result:
    turns: list[TurnEnded] = field(default_factory=list)
    failure: list[str] = field(default_factory=list)


def evaluate(config: Path, file: str, id: int | None, names: list[str]) -> None:
    if (file == "save") != (id is not None):
        raise SetupError(
            "Give one file of cases, or `save` and an id that `threadhand conversations list` shows."
        )
    settings = load(config)
    if id is not None:
        printing.emit([saving.as_case(settings, id)])
        return
    cases = load_examples(Path(file), settings.personas)
    if unknown := set(names) - {case.name for case in cases}:
        raise SetupError(f'{file}: has no case named "{min(unknown)}". Check --case.')
    log_to_stderr(settings, logging.WARNING)
    results = asyncio.run(_run(settings, Path(file), cases, names))
    cost = _cost([turn for result in results for turn in result.turns])
    if failed := sum(bool(result.failure) for result in results):
        raise SetupError(f"{file}: {failed} of {voice.count(len(results), 'case')} failed ({cost}).")
    print(f"{voice.count(len(results), 'case')} passed ({cost}).")


async def _run(
    settings: Settings, file: Path, cases: Sequence[Example], names: Sequence[str]
) -> list[_Result]:
    results = []
    async with conversation(_staged(settings, cases)) as chat:
        if mistakes := list(unknown_tools(cases, chat.tools)):
            raise refusal(file, mistakes)
        for number, case in enumerate(cases):
            if not names or case.name in names:
                results.append(result := await _play(case, chat.thread(str(number))))
                verdict = "FAIL" if result.failure else "ok  "
                printing.emit([f"{verdict}  {_line(case.name)} ({_cost(result.turns)})", *result.failure])
    return results


def _staged(settings: Settings, cases: Sequence[Example]) -> Settings:
    """A place for each case. One person stands for a whole tier, so only the cap on everything is kept."""
    places = {
        f"{PLATFORM}:{number}": PlaceSettings(clearance=case.clearance, persona=case.persona)
        for number, case in enumerate(cases)
    }
    caps = ("dollars_per_person_per_day", "dollars_per_guest_per_day")
    limits = settings.limits.model_copy(update=dict.fromkeys(caps, settings.limits.dollars_per_day))
    return settings.model_copy(update={"places": places, "limits": limits})


async def _play(case: Example, chat: Chat) -> _Result:
    """Up to the first message with a miss, since the later ones build on it."""
    result, seen = _Result(), set[str]()
    for number, message in enumerate(case.message, 1):
        done = await chat.say(message.text, by=str(message.tier or case.tier), bounds=Bounds(dry_run=True))
        turns = [event for event in done.events if isinstance(event, TurnEnded)]
        calls = [call for call in (*done.calls, *done.held) if call.id not in seen]
        result.turns += turns
        seen.update(call.id for call in calls)
        if misses := [*_mishaps(turns), *judging.misses(message, calls, done.answer)]:
            happened = [f"called   {judging.shown(call)}" for call in calls] or ["called   nothing"]
            answer = [f"answered {_line(done.answer)}"] if done.answer else []
            lines = (f"        {' '.join(line.splitlines())}" for line in (*misses, *happened, *answer))
            result.failure = [f"      message {number}: {_line(message.text)}", *lines]
            break
    return result


def _mishaps(turns: Sequence[TurnEnded]) -> Iterator[str]:
    """A model that never answered has called no forbidden tool, and proves nothing."""
    if not turns:
        yield "expected a turn, and the message started none"
    yield from (
        f"expected an answer, and the turn's ending was {t.ending}" for t in turns if t.ending not in _SOUND
    )


def _cost(turns: Sequence[TurnEnded]) -> str:
    return f"{sum(t.usage.total for t in turns):,} tokens, ${sum(t.dollars for t in turns):.4f}"


def _line(text: str) -> str:
    return " ".join(clip(text, SHOWN_TEXT).split())
