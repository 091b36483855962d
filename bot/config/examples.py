"""Example conversations for `threadhand eval`."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, JsonValue, ValidationError, ValidatorFunctionWrapHandler, WrapValidator

from bot.config.load import load_cases_file, refusal
from bot.config.mistakes import Mistake
from bot.config.section import Section
from bot.config.settings import covers
from bot.config.values import Flag, ServedTier, Text, suggest
from bot.domain.errors import SetupError
from bot.domain.people import Tier

Decision = Literal["allow", "hold", "refuse"]


def _as_a_model_sends_them(args: object, validate: ValidatorFunctionWrapHandler) -> object:
    try:
        return validate(args)
    except ValidationError:
        raise ValueError("must be a table of names and values, with dates and times in quotes") from None


Arguments = Annotated[dict[str, JsonValue], WrapValidator(_as_a_model_sends_them)]


class Expected(Section):
    tool: Text
    args: Arguments = Field(default_factory=dict)
    contains: dict[str, Text] = Field(default_factory=dict)
    """By argument, for those that the model words itself."""
    decision: Decision | None = None


class Message(Section):
    text: Text
    tier: ServedTier | None = None
    call: tuple[Expected, ...] = ()
    ordered: Flag = True
    only: Flag = False
    never: tuple[Text, ...] = ()
    answer_contains: tuple[Text, ...] = ()


class Example(Section):
    name: Text
    tier: ServedTier = Tier.MEMBER
    clearance: ServedTier = Tier.MEMBER
    persona: Text | None = None
    message: tuple[Message, ...] = ()


class Examples(Section):
    case: tuple[Example, ...] = ()


def load_examples(path: Path, personas: Collection[str]) -> tuple[Example, ...]:
    cases = load_cases_file(path, Examples).case
    if not cases:
        raise SetupError(f"{path}: has no cases, so nothing was tested. Add a [[case]] with a name.")
    if mistakes := list(_mistakes(cases, personas)):
        raise refusal(path, mistakes)
    return cases


def _mistakes(cases: Sequence[Example], personas: Collection[str]) -> Iterator[Mistake]:
    for number, case in enumerate(cases):
        if not case.message:
            yield Mistake(["case", number], "has no messages. Add a [[case.message]] with text")
        if case.persona and case.persona not in personas:
            fix = suggest(case.persona, personas, "Use one of the config's [personas], or remove it")
            yield Mistake(["case", number, "persona"], f"is not a persona. {fix}")


def unknown_tools(cases: Sequence[Example], tools: Collection[str]) -> Iterator[Mistake]:
    """A misspelt name under `never` would pass for ever."""
    for number, case in enumerate(cases):
        for place, message in enumerate(case.message):
            named = [("call", call.tool) for call in message.call] + [("never", n) for n in message.never]
            for key, name in named:
                if not any(covers(name, tool) for tool in tools):
                    fix = suggest(name, tools, "`threadhand tools list --as PERSON` shows them")
                    yield Mistake(
                        ["case", number, "message", place, key], f"names {name}, which is no tool. {fix}"
                    )
