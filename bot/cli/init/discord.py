"""Making the Discord application. Its token reveals every id, so nobody needs developer mode."""

import os
from asyncio import run
from typing import TYPE_CHECKING

from bot.channels.discord.invite import invite_link
from bot.cli.init.plan import Plan
from bot.cli.init.questions import ask, ask_secret, choose, heading
from bot.config.env_file import EnvFile
from bot.domain.errors import SetupError

if TYPE_CHECKING:
    from bot.channels.discord.checkup import Application

_CREATE = """\
1. At https://discord.com/developers/applications, choose New Application.
2. Under Bot, turn on Message Content Intent and save. Then choose Reset Token, and copy the token."""
_INVITE = "3. Open this link, and add the bot to your server:"
_TIERS = {"member": "member", "guest": "guest", "ignore": None}


def explain(plan: Plan) -> None:
    heading("Discord")
    print(_CREATE)
    _show_invite(plan)


def guide(plan: Plan, file: EnvFile) -> None:
    from bot.channels.discord.checkup import look_up

    settings = plan.discord_settings()
    heading("Discord")
    print(_CREATE)
    app = ask_secret(file, "DISCORD_TOKEN", lambda env: run(look_up(settings, env)))
    if app is None:
        _show_invite(plan)
        return
    print(f"  It works, for the application {app.name}.")
    if not app.reads_messages:
        print("  Its Message Content Intent is still off. Turn it on before you run the bot.")
    print(f"\n{_INVITE}\n\n{invite_link(app.id)}\n")

    def joined(answer: str) -> dict[str, str]:
        servers = {} if answer else run(look_up(settings, os.environ)).servers
        if not (servers or answer):
            raise SetupError("The bot is in no server yet.")
        return servers

    if not plan.servers:
        _ask_tiers(plan, ask("Press Enter when it has joined (or type skip)", joined))
    if not plan.has_owner("discord"):
        _ask_owner(plan, app)


def _show_invite(plan: Plan) -> None:
    print(f"{_INVITE}\n\n{invite_link(str(plan.discord_app or 'APPLICATION_ID'))}\n")
    if not plan.discord_app:
        print("APPLICATION_ID is under General Information. Given the token, `doctor` prints the whole link.")


def _ask_tiers(plan: Plan, servers: dict[str, str]) -> None:
    if servers:
        print(
            "Members may use your tools, and guests may not. Choose guest for a server that anyone can join."
        )
    for id, name in servers.items():
        if tier := choose(f"Everyone in {name!r} is a", _TIERS):
            plan.servers[id] = tier


def _ask_owner(plan: Plan, app: "Application") -> None:
    def read(answer: str) -> None:
        id = answer.removeprefix("discord:")
        if not (id.isascii() and id.isdigit()):
            raise SetupError("A user ID is a number. Use Copy User ID in Discord's developer mode.")
        plan.owners.append(f"discord:{id}")

    print(
        f"\n4. An owner approves risky tool calls. Press Enter for {app.owner_name}, whose application it is."
    )
    ask("Owner's user ID", read, app.owner)
