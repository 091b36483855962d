"""Asking a person at a terminal. Ctrl-C and Ctrl-D pass through."""

import os
from collections.abc import Callable, Mapping
from getpass import getpass
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from bot.config.env_file import EnvFile
from bot.config.mistakes import explain
from bot.domain.errors import SetupError

T = TypeVar("T")


def heading(title: str) -> None:
    print(f"\n{title}\n{'-' * len(title)}")


def ask(question: str, read: Callable[[str], T], default: str = "") -> T:
    """Until `read` takes the answer without raising `SetupError`."""
    while True:
        answer = input(f"{question} [{default}]: " if default else f"{question}: ").strip()
        try:
            return read(_typed(answer) or default)
        except SetupError as error:
            print(f"  {error}")


def _typed(answer: str) -> str:
    if not answer.isprintable():
        raise SetupError("That holds a hidden character, such as an arrow key leaves. Enter it again.")
    return answer


def choose(question: str, choices: Mapping[str, T]) -> T:
    """The first is the default."""

    def read(answer: str) -> T:
        if answer.lower() not in choices:
            raise SetupError(f"Type one of: {', '.join(choices)}.")
        return choices[answer.lower()]

    return ask(f"{question} ({', '.join(choices)})", read, next(iter(choices)))


def valid(kind: Any) -> Callable[[str], str]:
    """A reader for one of the config's kinds of value."""

    def read(answer: str) -> str:
        try:
            TypeAdapter(kind).validate_python(answer)
        except ValidationError as error:
            raise SetupError(f"That {explain(error.errors()[0]).fix}.") from None
        return answer

    return read


def ask_secret(file: EnvFile, variable: str, prove: Callable[[Mapping[str, str]], T]) -> T | None:
    """What `prove` makes of the secret, or None if it is left for later.

    It is saved at once, since Discord shows a token only one time.
    """
    if secret := os.environ.get(variable, ""):
        print(f"{variable} is set already.")
    while secret := secret or getpass(f"{variable} (hidden; Enter to skip): ").strip():
        try:
            proof = prove({**os.environ, variable: _typed(secret)})
        except SetupError as error:
            print(f"  {error}")
            secret = ""
            continue
        if secret != os.environ.get(variable):
            file.save(variable, secret)
            os.environ[variable] = secret
        return proof
    return None
