"""What the operator has asked for, by flag or by answer."""

import re
import shlex
from dataclasses import dataclass, field
from typing import Any

from bot.config.env_file import VARIABLE
from bot.config.settings import DiscordSettings, SlackSettings
from bot.domain.errors import SetupError

Table = dict[str, Any]
KEY_VARIABLES = {
    "anthropic": "ANTHROPIC_API_KEY",
    "openai-responses": "OPENAI_API_KEY",
    "openai-chat": "OPENAI_API_KEY",
}


@dataclass(slots=True)
class Plan:
    name: str
    api: str | None
    model: str | None
    base_url: str | None
    slack: bool
    slack_url: str | None
    slack_listen: str | None
    slack_agent_pane: bool
    slack_api_url: str | None
    discord: bool
    discord_api_url: str | None
    discord_app: int | None
    owners: list[str]
    servers: dict[str, str] = field(default_factory=dict)
    mcp: dict[str, Table] = field(default_factory=dict)

    def tables(self) -> dict[str, Table]:
        """The config, by table header."""
        tables: dict[str, Table] = {
            "model": {"api": self.api, "name": self.model, "base_url": self.base_url},
            "people": {"owner": self.owners},
        }
        if self.slack:
            tables["slack"] = {
                "listen": self.slack_listen,
                "agent_pane": self.slack_agent_pane or None,
                "api_url": self.slack_api_url,
            }
        if self.discord:
            tables["discord"] = {"servers": self.servers, "api_url": self.discord_api_url}
        tables |= {f"mcp.{name}": server for name, server in self.mcp.items()}
        return {header: _given(table) for header, table in tables.items()}

    def slack_settings(self) -> SlackSettings:
        return SlackSettings.model_validate(self.tables()["slack"])

    def discord_settings(self) -> DiscordSettings:
        return DiscordSettings.model_validate(self.tables()["discord"])

    def has_owner(self, platform: str) -> bool:
        return any(owner.startswith(f"{platform}:") for owner in self.owners)

    def add_server(self, name: str, command: str) -> None:
        """Raises `SetupError`."""
        try:
            words = shlex.split(command)
        except ValueError:
            raise SetupError("The command has a quote that is not closed.") from None
        if words and re.match(r"\w+=", words[0]):
            raise SetupError("Start the command with its program. Variables are named apart from it.")
        self.mcp[name] = {"command": words}

    def add_variable(self, server: str, variable: str) -> None:
        """Raises `SetupError`."""
        if not (VARIABLE.fullmatch(variable) and variable.isupper()):
            raise SetupError("Give the variable's upper-case name, such as TRACKER_TOKEN, not its value.")
        self.mcp[server].setdefault("env", {})[variable] = f"${{{variable}}}"

    def variables(self) -> dict[str, bool]:
        """Those that the config will read, and whether it must have each."""
        way_in = "SLACK_SIGNING_SECRET" if self.slack_url else "SLACK_APP_TOKEN"
        needed = ["SLACK_BOT_TOKEN", way_in] if self.slack else []
        needed += ["DISCORD_TOKEN"] if self.discord else []
        needed += [variable for server in self.mcp.values() for variable in server.get("env", ())]
        return {KEY_VARIABLES[str(self.api)]: not self.base_url} | dict.fromkeys(needed, True)


def _given(table: Table) -> Table:
    return {key: value for key, value in table.items() if value is not None}


def from_flags(servers: list[str], mcp: list[str], mcp_env: list[str], **flags: Any) -> Plan:
    plan = Plan(**flags)
    if bool(plan.slack_url) != bool(plan.slack_listen):
        raise SetupError("Slack's HTTP mode needs both --slack-url and --slack-listen.")
    if plan.slack_url and not plan.slack_url.startswith("https://"):
        raise SetupError("--slack-url must start with https://, since Slack sends events to nothing else.")
    plan.slack |= bool(plan.slack_url or plan.slack_agent_pane or plan.slack_api_url)
    plan.discord |= bool(plan.discord_api_url or plan.discord_app or servers)
    plan.servers = dict(_pair(text, "--discord-server", "ID=TIER, such as 1234=member") for text in servers)
    for text in mcp:
        name, command = _pair(text, "--mcp", "NAME=COMMAND, such as 'tracker=python tracker.py'")
        if name in plan.mcp:
            raise SetupError(f"--mcp names {name} twice. Give each server its own name.")
        plan.add_server(name, command)
    for text in mcp_env:
        name, variable = _pair(text, "--mcp-env", "NAME=VARIABLE, such as tracker=TRACKER_TOKEN")
        if name not in plan.mcp:
            raise SetupError("--mcp-env must start with the name of a server given by --mcp.")
        plan.add_variable(name, variable)
    return plan


def _pair(text: str, flag: str, form: str) -> tuple[str, str]:
    name, _, value = text.partition("=")
    if not (name and value):
        raise SetupError(f"{flag} takes {form}.")
    return name, value
