"""Writes a first config and its `.env`, and says what is left to do."""

import os
import shlex
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from bot.cli.init import discord, interview, slack
from bot.cli.init.plan import Plan, from_flags
from bot.cli.init.questions import heading
from bot.cli.init.template import render
from bot.config.env_file import EnvFile
from bot.config.load import from_text
from bot.domain.errors import SetupError


def init(config: Path, **flags: Any) -> None:
    plan, file, asking = from_flags(**flags), EnvFile(config), sys.stdin.isatty()
    if not (asking or (plan.api and plan.model)):
        raise SetupError("There is no terminal to ask on, so pass --api and --model. See init --help.")
    # A bad flag is refused now, and not after five minutes of questions.
    _text(replace(plan, api=plan.api or "anthropic", model=plan.model or "any"), config)
    _make_room(config)
    if asking:
        _interview(plan, file)
    text, unset = _text(plan, config), _keep_secrets(plan, file)
    _create(config, text)
    if not asking:
        _explain(plan)
    print(f"\nWrote {config}.")
    if file.path.is_file():
        print(f"Tokens and keys are in {file.path}, which only you can read. Keep it out of version control.")
    reviewed = not plan.mcp or _review(config)
    heading("Next")
    for number, step in enumerate(_next_steps(plan, config, unset, reviewed), 1):
        print(f"{number}. {step}")


def _text(plan: Plan, config: Path) -> str:
    text = render(plan.tables())
    try:
        from_text(text.encode().decode(), config)
    except UnicodeEncodeError:
        raise SetupError("A flag is not UTF-8 text. Type it again.") from None
    except SetupError as error:
        raise SetupError(f"Nothing was written, since the config would not load:\n{error}") from None
    return text


def _make_room(config: Path) -> None:
    if os.path.lexists(config):
        raise SetupError(
            f"{config} exists already, and is left as it is. Edit it and run `threadhand doctor`, "
            "or pass --config another name."
        )
    try:
        config.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise _unwritable(config, error) from None


def _create(config: Path, text: str) -> None:
    try:
        with config.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise _unwritable(config, error) from None


def _unwritable(config: Path, error: OSError) -> SetupError:
    return SetupError(f"{config} cannot be written ({error.strerror}). Pass --config another place.")


def _interview(plan: Plan, file: EnvFile) -> None:
    print(f"Enter takes the answer in [brackets]. Secrets go to {file.path}, and are kept if you stop early.")
    try:
        interview.ask_model(plan, file)
        interview.ask_platforms(plan)
        if plan.slack:
            slack.guide(plan, file)
        if plan.discord:
            discord.guide(plan, file)
        interview.ask_tools(plan, file)
    except EOFError:
        raise SetupError("\nStopped. No config was written.") from None


def _explain(plan: Plan) -> None:
    if plan.slack:
        slack.explain(plan)
    if plan.discord:
        discord.explain(plan)


def _keep_secrets(plan: Plan, file: EnvFile) -> list[str]:
    """Copies them from the environment. Returns those that are missing, each of which gets a blank line."""
    saved, unset = file.read(), []
    for variable, needed in plan.variables().items():
        value = os.environ.get(variable, "").strip()
        if needed and not value:
            unset.append(variable)
        if (value and not saved.get(variable)) or (needed and variable not in saved):
            file.save(variable, value)
    return unset


def _review(config: Path) -> bool:
    """Whether every tool now has an effect."""
    from bot.cli.review import review

    heading("What each tool does")
    try:
        return review(config)
    except SetupError as error:
        print(error)
        return False


def _next_steps(plan: Plan, config: Path, unset: list[str], reviewed: bool) -> Iterator[str]:
    flag = "" if config == Path("threadhand.toml") else f" --config {shlex.quote(str(config))}"
    if unset:
        yield f"Fill in {', '.join(unset)} in {EnvFile(config).path}."
    if not reviewed:
        yield f"Say what the remaining tools do: threadhand tools review{flag}"
    if not (plan.slack or plan.discord):
        yield f"Talk to your agent: threadhand chat{flag}"
        yield f"To share it, name an owner in {config}, and add [slack], [discord] or [http]."
        return
    if not plan.owners:
        platform = "slack" if plan.slack else "discord"
        yield f'Under [people] in {config}, set owner = ["{platform}:YOUR_USER_ID"].'
    if plan.discord and not plan.servers:
        yield f"Under [discord] in {config}, list your server. `doctor` shows the ids of those the bot is in."
    if plan.slack:
        yield "In a Slack channel, type /invite and pick the bot."
    yield f"Check everything: threadhand doctor{flag}"
    yield f"Start the bot, then mention it or send it a DM: threadhand run{flag}"
    if plan.slack_url:
        yield "While it runs, have Slack verify the Request URL under the app's Event Subscriptions."
