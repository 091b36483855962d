"""The shape of `threadhand.toml`."""

from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal

from pydantic import Field, ValidationInfo, field_validator

from bot.config.fetch import FetchSettings
from bot.config.http import HttpSettings
from bot.config.mcp import McpServerSettings
from bot.config.memory import MemorySettings
from bot.config.personas import PLAIN, PersonaSettings, with_files
from bot.config.replicas import ReplicaSettings
from bot.config.rules import RuleSettings, ToolSettings
from bot.config.schedules import ScheduleSettings, SchedulingSettings
from bot.config.section import Section
from bot.config.telemetry import TelemetrySettings
from bot.config.values import (
    Address,
    Amount,
    AnyTier,
    Count,
    DiscordServerId,
    Flag,
    Folder,
    HttpUrl,
    KeyVariable,
    Name,
    PersonKey,
    PersonOrGroupKey,
    PlaceKey,
    Rate,
    ServedTier,
    ServerName,
    SocketUrl,
    Template,
    Text,
)
from bot.config.workspace import ShellSettings, WorkspaceSettings
from bot.domain.model import ThinkingChoice
from bot.domain.people import Tier

PLATFORMS = ("slack", "discord")
"""The chat platforms, each by the name of its table."""
USUAL_MODELS = {"anthropic": "claude-sonnet-5-6", "openai-responses": "gpt-6.2-sol"}
"""What the demo uses and `init` offers."""


class Price(Section):
    """Dollars per million tokens."""

    input: Rate
    output: Rate
    cache_read: Rate | None = None
    cache_write: Rate | None = None


class Endpoint(Section):
    api: Literal["openai-chat", "openai-responses", "anthropic"]
    name: Text
    base_url: HttpUrl | None = None
    api_key_env: KeyVariable | None = None
    max_output_tokens: Count | None = None
    stall_seconds: Amount = 120
    price: Price | None = None


class ModelSettings(Endpoint):
    context_window: Count = 128_000
    fallbacks: tuple[Endpoint, ...] = ()


class ThinkingSettings(Section):
    level: ThinkingChoice | None = None
    judge: Text | None = None
    """One of `[models]`. By default, the turn's own."""


class SlackSettings(Section):
    api_url: HttpUrl = "https://slack.com/api/"
    ping_seconds: Amount = 10
    history_calls_per_minute: Count = 40
    agent_pane: Flag = False
    listen: Address | None = None


class DiscordSettings(Section):
    servers: dict[DiscordServerId, AnyTier]
    api_url: HttpUrl = "https://discord.com/api/v10"
    gateway_url: SocketUrl = "wss://gateway.discord.gg/"


class People(Section):
    owner: tuple[PersonOrGroupKey, ...] = ()
    admin: tuple[PersonOrGroupKey, ...] = ()
    member: tuple[PersonOrGroupKey, ...] = ()
    guest: tuple[PersonOrGroupKey, ...] = ()
    blocked: tuple[PersonOrGroupKey, ...] = ()
    same: tuple[tuple[PersonKey, ...], ...] = ()

    def tiers(self) -> dict[str, Tier]:
        return {person: tier for tier in Tier for person in getattr(self, str(tier))}

    def identities(self) -> dict[str, str]:
        """For each linked account, the first of that person's accounts."""
        return {account: accounts[0] for accounts in self.same for account in accounts}


class PlaceSettings(Section):
    clearance: ServedTier | None = None
    persona: Text | None = None
    personas: tuple[Text, ...] | None = None
    """The others that may be used there."""

    def admits(self, persona: str) -> bool:
        """A place that names its persona has no other, unless it lists them."""
        return not self.persona if self.personas is None else persona in self.personas


class Limits(Section):
    steps_per_turn: Count = 40
    work_minutes: Amount = 10
    card_hours: Amount = 24
    running_turns: Count = 100
    queued_per_person: Count = 100
    queued_per_conversation: Count = 50
    drain_seconds: Amount = 20
    remind_minutes: Amount = 60
    worker_minutes: Amount = 5
    listed_tools: Count = 50
    dollars_per_person_per_day: Amount = 10
    dollars_per_guest_per_day: Amount = 0.5
    dollars_per_schedule_per_day: Amount = 5
    dollars_per_day: Amount = 100
    unpriced_tokens_per_dollar: Count = 200_000


class Settings(Section):
    folder: Path = Field(default_factory=Path.cwd, exclude=True)
    """Where the file is, and so where MCP servers run. Not a key of the file."""
    data_dir: Folder = Path("data")
    database_url: Template | None = None
    instructions: str = ""
    persona: Text | None = None
    choosing_tier: ServedTier = Tier.ADMIN
    """Who may use `!model` and `!think`."""
    skills: tuple[Path, ...] = ()
    plugins: tuple[Text, ...] = ()
    mcp_file: Folder | None = None
    catch_up: Flag = True
    retention_days: Amount | None = None
    model: ModelSettings
    models: dict[Name, ModelSettings] = Field(default_factory=dict)
    thinking: ThinkingSettings = ThinkingSettings()
    personas: dict[Name, PersonaSettings] = Field(default_factory=dict)
    slack: SlackSettings | None = None
    discord: DiscordSettings | None = None
    people: People = People()
    places: dict[PlaceKey, PlaceSettings] = Field(default_factory=dict)
    mcp: dict[ServerName, McpServerSettings] = Field(default_factory=dict)
    tools: dict[str, ToolSettings] = Field(default_factory=dict)
    rules: tuple[RuleSettings, ...] = ()
    limits: Limits = Limits()
    schedules: dict[str, ScheduleSettings] = Field(default_factory=dict)
    scheduling: SchedulingSettings = SchedulingSettings()
    workspace: WorkspaceSettings = WorkspaceSettings()
    shell: ShellSettings = ShellSettings()
    fetch: FetchSettings = FetchSettings()
    memory: MemorySettings = MemorySettings()
    http: HttpSettings | None = None
    telemetry: TelemetrySettings = TelemetrySettings()
    replicas: ReplicaSettings = ReplicaSettings()

    @field_validator("personas")
    @classmethod
    def _with_files(
        cls, personas: dict[str, PersonaSettings], info: ValidationInfo
    ) -> dict[str, PersonaSettings]:
        return {name: with_files(name, persona, info.data["folder"]) for name, persona in personas.items()}

    @property
    def platforms(self) -> list[str]:
        """The chat platforms that it names."""
        return [name for name in PLATFORMS if getattr(self, name)]

    @property
    def endpoints(self) -> list[Endpoint]:
        return [e for model in (self.model, *self.models.values()) for e in (model, *model.fallbacks)]

    @property
    def used_servers(self) -> dict[str, McpServerSettings]:
        """Those that some persona can use."""
        personas = [*self.personas.values(), *(() if self.persona else (PLAIN,))]
        return {name: server for name, server in self.mcp.items() if any(_uses(p, name) for p in personas)}

    def remembers(self, persona: PersonaSettings) -> bool:
        return self.memory.enabled and persona.memory

    def entries_for(self, tool: str) -> list[str]:
        """The `[tools]` entries that match, weakest first: the exact name wins, then the longer pattern."""
        patterns = [pattern for pattern in self.tools if covers(pattern, tool)]
        return sorted(patterns, key=lambda pattern: (pattern == tool, len(pattern)))

    def said_of(self, tool: str) -> ToolSettings:
        """Each key from the strongest entry that has it."""
        entries = (self.tools[pattern] for pattern in self.entries_for(tool))
        return ToolSettings.model_construct(**{k: v for entry in entries for k, v in entry if v is not None})


def covers(pattern: str, tool: str) -> bool:
    return pattern == tool or fnmatchcase(tool, pattern)


def _uses(persona: PersonaSettings, server: str) -> bool:
    named = persona.tools is None or any(covers(tool.partition(".")[0], server) for tool in persona.tools)
    return named and (persona.servers is None or server in persona.servers)
