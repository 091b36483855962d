"""The shape of `threadhand.toml`."""

from datetime import datetime, timedelta
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from bot.domain.people import Tier
from bot.domain.tools import Approver, Effect


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Endpoint(Section):
    api: Literal["openai-chat", "openai-responses", "anthropic"]
    name: str
    base_url: str | None = None
    api_key_env: str | None = None
    max_output_tokens: int | None = None
    stall_seconds: float = 120


class ModelSettings(Endpoint):
    context_window: int = 128_000
    fallbacks: tuple[Endpoint, ...] = ()


class SlackSettings(Section):
    api_url: str = "https://slack.com/api/"
    ping_seconds: float = 10


class DiscordSettings(Section):
    servers: dict[str, Tier]
    api_url: str = "https://discord.com/api/v10"
    gateway_url: str = "wss://gateway.discord.gg/"


class People(Section):
    owner: tuple[str, ...] = ()
    admin: tuple[str, ...] = ()
    member: tuple[str, ...] = ()
    guest: tuple[str, ...] = ()
    blocked: tuple[str, ...] = ()

    def tiers(self) -> dict[str, Tier]:
        return {person: tier for tier in Tier for person in getattr(self, str(tier))}


class PlaceSettings(Section):
    clearance: Tier


class McpServerSettings(Section):
    command: tuple[str, ...]
    env: dict[str, str] = Field(default_factory=dict)
    required: bool = False
    trust_annotations: bool = False
    timeout_seconds: float = 120


class ToolSettings(Section):
    effect: Effect | None = None
    tier: Tier | None = None
    audience: Tier | None = None
    hold: Literal["always", "never"] | None = None
    approver: Approver | None = None


class Limits(Section):
    steps_per_turn: int = 40
    work_minutes: float = 10
    card_hours: float = 24
    running_turns: int = 100
    queued_per_person: int = 100
    queued_per_conversation: int = 50
    drain_seconds: float = 20


class ScheduleSettings(Section):
    cron: str | None = None
    every: timedelta | None = None
    at: datetime | None = None
    timezone: str = "UTC"
    prompt: str
    post_to: str
    run_as: str


class Settings(Section):
    data_dir: Path = Path("data")
    instructions: str = ""
    catch_up: bool = True
    model: ModelSettings
    slack: SlackSettings | None = None
    discord: DiscordSettings | None = None
    people: People = People()
    places: dict[str, PlaceSettings] = Field(default_factory=dict)
    mcp: dict[str, McpServerSettings] = Field(default_factory=dict)
    tools: dict[str, ToolSettings] = Field(default_factory=dict)
    limits: Limits = Limits()
    schedules: dict[str, ScheduleSettings] = Field(default_factory=dict)
