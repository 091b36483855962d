"""Sets the demo up in a temporary folder, and chooses its model."""

import os
import signal
import sys
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import ValidationError
from rich.console import Console

from bot.app import App
from bot.channels.terminal.people import THREAD, local_people
from bot.cli.chat import for_terminal, open_terminal
from bot.cli.demo.scripted import ScriptedModel
from bot.cli.demo.tour import Stage, StepMissed, Tour
from bot.cli.demo.web import show
from bot.cli.logs import log_beside_screen
from bot.cli.process import serve
from bot.config.load import load
from bot.config.mcp import McpServerSettings
from bot.config.rules import ToolSettings
from bot.config.schedules import ScheduleSettings
from bot.config.settings import USUAL_MODELS, ModelSettings, Settings
from bot.domain.errors import SetupError
from bot.domain.tools import Effect

_APIS = {"ANTHROPIC": "anthropic", "OPENAI": "openai-responses"}
_SCRIPT = ModelSettings(api="openai-chat", name="scripted")
_INSTRUCTIONS = (
    "This is a product demo. Use the tracker at once, without asking for details or confirmation. "
    "Answer in a few lines."
)


def demo(config: Path | None, web: bool) -> None:
    model = load(config).model if config else _model_from_environment()
    _clean_up_on_signals()
    with TemporaryDirectory(prefix="threadhand-demo-") as folder:
        journal = Path(folder, "tracker.jsonl")
        journal.touch()
        settings = _settings(model, journal)
        log = log_beside_screen(settings)
        try:
            if web:
                show(settings, _SCRIPT, scripted=model is None)
            else:
                _play(settings, journal, scripted=model is None)
        except (SetupError, StepMissed) as error:
            way_out = "For a scripted model, run the demo with no API key and no --config." if model else ""
            details = log.read_text(encoding="utf-8") if isinstance(error, StepMissed) else ""
            raise SetupError(f"{details}{error}\n{way_out}".strip()) from None


def _play(settings: Settings, journal: Path, scripted: bool) -> None:
    stage = Stage(Console(file=sys.stdout))
    channel = open_terminal(settings, stage)
    tour = Tour(channel, stage, journal)

    def engine(settings: Settings) -> App:
        return App(settings, [channel], os.environ, model=ScriptedModel() if scripted else None)

    tour.introduce(None if scripted else settings.model.name)
    first = engine(settings)
    if serve(first, lambda: tour.approval(first), prompts=True) and not tour.left:
        # Schedules come from the config, and only now is it known when the person is ready for one.
        tour.introduce_schedule()
        second = engine(settings.model_copy(update={"schedules": {"standup": _standup()}}))
        serve(second, lambda: tour.report(second), prompts=True)


def _model_from_environment() -> ModelSettings | None:
    for vendor, api in _APIS.items():
        if os.environ.get(f"{vendor}_API_KEY"):
            base_url = os.environ.get(f"{vendor}_BASE_URL") or None
            try:
                return ModelSettings.model_validate(
                    {"api": api, "name": USUAL_MODELS[api], "base_url": base_url}
                )
            except ValidationError:
                raise SetupError(f"{vendor}_BASE_URL must be an http:// or https:// URL, or unset.") from None
    return None


def _settings(model: ModelSettings | None, journal: Path) -> Settings:
    command = (sys.executable, "-P", str(Path(__file__).with_name("tracker.py")), str(journal))
    settings = Settings(
        folder=journal.parent,
        data_dir=journal.parent,
        instructions=_INSTRUCTIONS,
        model=model or _SCRIPT,
        mcp={"tracker": McpServerSettings(command=command, required=True)},
        tools={
            "tracker.search": ToolSettings(effect=Effect.READ),
            "tracker.create": ToolSettings(effect=Effect.WRITE),
        },
    )
    return for_terminal(settings)


def _standup() -> ScheduleSettings:
    return ScheduleSettings(
        at=datetime.now(UTC),
        prompt="Search the tracker and list all open tickets.",
        post_to=THREAD.place,
        run_as=local_people()["owner"].person,
    )


def _clean_up_on_signals() -> None:
    """Treat a kill or a closed window like Ctrl-C, so that the temporary folder is removed."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if sys.platform != "win32":
        signal.signal(signal.SIGHUP, lambda *_: signal.raise_signal(signal.SIGTERM))
