"""For a test that lets a command set up logging in this process."""

import logging

import pytest


@pytest.fixture
def own_logging():
    root, bot = logging.getLogger(), logging.getLogger("bot")
    handlers, levels = root.handlers[:], (root.level, bot.level)
    yield
    root.handlers = handlers
    root.setLevel(levels[0])
    bot.setLevel(levels[1])
    logging.captureWarnings(False)
