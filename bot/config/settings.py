"""The shape of `threadhand.toml`."""

from datetime import datetime
from pathlib import Path
from typing import Literal, Self
from zoneinfo import ZoneInfo

from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, field_validator, model_validator

from bot.config.values import (
    Address,
    Amount,
    AnyTier,
    ApproverWord,
    Command,
    Count,
    Cron,
    DiscordServerId,
    Duration,
    Flag,
    Folder,
    HttpUrl,
    KeyVariable,
    Moment,
    PersonKey,
    PersonOrGroupKey,
    PlaceKey,
    ServedTier,
    ServerName,
    SocketUrl,
    Template,
    Text,
    Zone,
)
from bot.domain.people import Tier
from bot.domain.tools import Effect


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)


class Endpoint(Section):
    api: Literal["openai-chat", "openai-responses", "anthropic"]
    name: Text
    base_url: HttpUrl | None = None
    api_key_env: KeyVariable | None = None
    max_output_tokens: Count | None = None
    stall_seconds: Amount = 120


class ModelSettings(Endpoint):
    context_window: Count = 128_000
    fallbacks: tuple[Endpoint, ...] = ()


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

    def tiers(self) -> dict[str, Tier]:
        return {person: tier for tier in Tier for person in getattr(self, str(tier))}


class PlaceSettings(Section):
    clearance: ServedTier


class McpServerSettings(Section):
    command: Command
    env: dict[str, Template] = Field(default_factory=dict)
    required: Flag = False
    trust_annotations: Flag = False
    start_seconds: Amount = 30
    timeout_seconds: Amount = 120


class ToolSettings(Section):
    effect: Effect | None = None
    tier: ServedTier | None = None
    audience: ServedTier | None = None
    hold: Literal["always", "never"] | None = None
    approver: ApproverWord | None = None

    @model_validator(mode="after")
    def _destructive_is_held(self) -> Self:
        if self.effect is Effect.DESTRUCTIVE and self.hold == "never":
            raise ValueError('is destructive, so it is always held. Remove hold = "never"')
        return self


class Limits(Section):
    steps_per_turn: Count = 40
    work_minutes: Amount = 10
    card_hours: Amount = 24
    running_turns: Count = 100
    queued_per_person: Count = 100
    queued_per_conversation: Count = 50
    drain_seconds: Amount = 20


class ScheduleSettings(Section):
    timezone: Zone = "UTC"
    cron: Cron | None = None
    """Five fields: names such as `@daily` are expanded."""
    every: Duration | None = None
    at: Moment | None = None
    """Always has a zone."""
    prompt: Text
    post_to: PlaceKey
    run_as: PersonKey

    @field_validator("at")
    @classmethod
    def _in_timezone(cls, at: datetime | None, info: ValidationInfo) -> datetime | None:
        if at is None or at.tzinfo or "timezone" not in info.data:
            return at
        return at.replace(tzinfo=ZoneInfo(info.data["timezone"]))

    @model_validator(mode="after")
    def _has_one_timing(self) -> Self:
        if [self.cron, self.every, self.at].count(None) != 2:
            raise ValueError('needs exactly one of cron, every and at, such as cron = "0 9 * * 1-5"')
        return self


class Settings(Section):
    folder: Path = Field(default_factory=Path.cwd, exclude=True)
    """Where the file is, and so where MCP servers run. Not a key of the file."""
    data_dir: Folder = Path("data")
    instructions: str = ""
    catch_up: Flag = True
    model: ModelSettings
    slack: SlackSettings | None = None
    discord: DiscordSettings | None = None
    people: People = People()
    places: dict[PlaceKey, PlaceSettings] = Field(default_factory=dict)
    mcp: dict[ServerName, McpServerSettings] = Field(default_factory=dict)
    tools: dict[str, ToolSettings] = Field(default_factory=dict)
    limits: Limits = Limits()
    schedules: dict[str, ScheduleSettings] = Field(default_factory=dict)
