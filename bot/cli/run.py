"""`threadhand run`."""

import asyncio
import os
from pathlib import Path

from bot.app import App, platform_channels
from bot.cli.logs import log_to_stderr
from bot.cli.process import serve
from bot.config.load import load


def run(config: Path) -> None:
    settings = load(config)
    log_to_stderr(settings)
    app = App(settings, platform_channels(settings, os.environ), os.environ, config=config)
    serve(app, asyncio.Event().wait)
