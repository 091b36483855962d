"""nanobot: its environment and its config."""

import json
import shutil
import tempfile
from pathlib import Path

from benchmarks import rivals
from benchmarks.process import CACHE
from benchmarks.threadhand import TRACKER

VERSION = "0.5.0"
HOME = CACHE / f"nanobot-{VERSION}"
VOCABULARY = HOME / "tiktoken" / "9b5ad71b2ce5302211f9c61530b329a4922fc6a4"
"""tiktoken's name for cl100k_base, which it would download. It checks the file's hash."""


class Nanobot:
    name = "nanobot"
    search = "mcp_tracker_search"
    slow = False
    opens_threads = False
    """On Discord, that is."""

    def install(self):
        if VOCABULARY.exists():
            return
        rivals.install(
            HOME, f"nanobot-ai=={VERSION}", "aiohttp", "slack-sdk", "slackify-markdown", "discord.py"
        )
        with tempfile.TemporaryDirectory() as folder:
            rivals.pip(HOME, "--no-deps", "--target", folder, "litellm==1.115.1")
            VOCABULARY.parent.mkdir()
            shutil.copy(next(Path(folder).rglob(VOCABULARY.name)), VOCABULARY)

    def launch(self, stage):
        platform, file = stage.platform, stage.folder / "config.json"
        file.write_text(json.dumps(_config(stage.folder, platform, stage.model), indent=2))
        env = {"TIKTOKEN_CACHE_DIR": str(VOCABULARY.parent)}
        return rivals.launch(HOME, stage, env, "nanobot", "gateway", "--foreground", "--config", file)

    def ready(self, platform):
        """On Discord it drops its answers until it has registered its slash commands."""
        return platform.online and (platform.name == "slack" or platform.commands)


def _config(folder, platform, model):
    if platform.name == "slack":
        channel = {"botToken": platform.bot_token, "appToken": platform.app_token}
    else:
        channel = {"token": platform.token, "streaming": False}
    agent = {
        "workspace": str(folder / "workspace"),
        "provider": "custom",
        "model": model.name,
        "langfuseEnabled": False,
        "idleCompactAfterMinutes": 0,
        "dream": {"enabled": False},
    }
    return {
        "agents": {"defaults": agent},
        "providers": {"custom": {"apiKey": model.key, "apiBase": f"{model.url}/v1"}},
        "channels": {
            "sendProgress": False,
            "sendToolHints": False,
            "websocket": {"enabled": False},
            platform.name: {"enabled": True, "allowFrom": ["*"], **channel},
        },
        "gateway": {"port": 0, "heartbeat": {"enabled": False}},
        "tools": {
            "web": {"enable": False},
            "cliApps": {"enable": False},
            "mcpServers": {"tracker": {"command": TRACKER[0], "args": TRACKER[1:]}},
        },
    }
