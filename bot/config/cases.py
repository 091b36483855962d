"""Imagined calls for `threadhand policy`: one from the command line, or a file of them with decisions."""

from pathlib import Path
from typing import Self

from pydantic import Field, model_validator

from bot.config.examples import Arguments, Decision
from bot.config.load import load_cases_file
from bot.config.rules import Terms
from bot.config.section import Section
from bot.config.values import AnyTier, AnyTrust, Flag, PersonKey, PlaceKey, ServedTier, Text
from bot.domain.errors import SetupError
from bot.domain.tools import Effect


class Call(Section):
    tool: Text
    args: Arguments = Field(default_factory=dict)
    speaker: PersonKey = "terminal:someone"
    tier: AnyTier | None = None
    place: PlaceKey = "terminal:somewhere"
    persona: Text | None = None
    clearance: ServedTier | None = None
    trust: AnyTrust | None = None
    claims: Effect | None = None
    repeat: Flag = False


class Case(Call):
    name: Text | None = None
    expect: Decision
    needs: tuple[Terms, ...] = ()
    reason: Text | None = None

    @model_validator(mode="after")
    def _only_holds_have_needs(self) -> Self:
        if self.needs and self.expect != "hold":
            raise ValueError('has needs, which is only for expect = "hold". Remove it')
        return self


class Cases(Section):
    case: tuple[Case, ...] = ()


def load_cases(path: Path) -> tuple[Case, ...]:
    cases = load_cases_file(path, Cases).case
    if not cases:
        raise SetupError(f"{path}: has no cases, so nothing was tested. Add a [[case]] with tool and expect.")
    return cases
