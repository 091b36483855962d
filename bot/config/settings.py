"""The shape of `threadhand.toml`."""

from datetime import datetime
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal, Self
from zoneinfo import ZoneInfo

from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, field_validator, model_validator

from bot.config.conditions import Condition
from bot.config.values import (
    Address,
    Amount,
    AnyTier,
    Approvers,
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
    Rate,
    Sentence,
    ServedTier,
    ServerName,
    SocketUrl,
    Template,
    Text,
    Zone,
)
from bot.domain.people import Tier
from bot.domain.tools import Effect, Holding

USUAL_MODELS = {"anthropic": "claude-sonnet-5-6", "openai-responses": "gpt-6.2-sol"}
"""What the demo uses and `init` offers."""


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)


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
    clearance: ServedTier


class McpServerSettings(Section):
    command: Command
    env: dict[str, Template] = Field(default_factory=dict)
    required: Flag = False
    trust_annotations: Flag = False
    trusted: Flag = False
    start_seconds: Amount = 30
    timeout_seconds: Amount = 120


class Terms(Section):
    """Whose approval a hold takes."""

    approver: Approvers | None = None
    quorum: Count | None = None
    self_approval: Flag | None = None


class ToolSettings(Terms):
    effect: Effect | None = None
    tier: ServedTier | None = None
    audience: ServedTier | None = None
    hold: Holding | None = None
    trusted: Flag | None = None
    targets: tuple[Text, ...] | None = None

    @model_validator(mode="after")
    def _destructive_is_held(self) -> Self:
        if self.effect is Effect.DESTRUCTIVE and self.hold not in (None, "always"):
            raise ValueError(f'is destructive, so it is always held. Remove hold = "{self.hold}"')
        return self


class RuleSettings(Terms):
    tool: Text
    when: Condition | None = None
    then: Literal["allow", "hold", "refuse"]
    reason: Sentence
    even_if_untrusted: Flag = False

    @model_validator(mode="after")
    def _keys_fit_the_outcome(self) -> Self:
        for then, keys in (("hold", set(Terms.model_fields)), ("allow", {"even_if_untrusted"})):
            if self.then != then and (stray := sorted(keys & self.model_fields_set)):
                raise ValueError(f'has {stray[0]}, which is only for then = "{then}". Remove it')
        return self


class Limits(Section):
    steps_per_turn: Count = 40
    work_minutes: Amount = 10
    card_hours: Amount = 24
    running_turns: Count = 100
    queued_per_person: Count = 100
    queued_per_conversation: Count = 50
    drain_seconds: Amount = 20
    remind_minutes: Amount = 60
    dollars_per_person_per_day: Amount = 10
    dollars_per_guest_per_day: Amount = 0.5
    dollars_per_schedule_per_day: Amount = 5
    dollars_per_day: Amount = 100
    unpriced_tokens_per_dollar: Count = 200_000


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
    retention_days: Amount | None = None
    model: ModelSettings
    slack: SlackSettings | None = None
    discord: DiscordSettings | None = None
    people: People = People()
    places: dict[PlaceKey, PlaceSettings] = Field(default_factory=dict)
    mcp: dict[ServerName, McpServerSettings] = Field(default_factory=dict)
    tools: dict[str, ToolSettings] = Field(default_factory=dict)
    rules: tuple[RuleSettings, ...] = ()
    limits: Limits = Limits()
    schedules: dict[str, ScheduleSettings] = Field(default_factory=dict)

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
