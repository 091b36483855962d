"""The rival: its environment and its config."""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.process import CACHE, Process
from benchmarks.threadhand import TRACKER

VERSION = "0.5.0"
HOME = CACHE / f"nanobot-{VERSION}"
PYTHON = HOME / "bin" / "python"
VOCABULARY = HOME / "tiktoken" / "9b5ad71b2ce5302211f9c61530b329a4922fc6a4"
"""tiktoken's name for cl100k_base, which it would download. It checks the file's hash."""


def install():
    if VOCABULARY.exists():
        return
    pip = ["uv", "pip", "install", "--quiet", "--no-config", "--compile-bytecode", "--python", PYTHON]
    subprocess.run(["uv", "venv", "--quiet", "--clear", "--python", sys.executable, HOME], check=True)
    packages = [f"nanobot-ai=={VERSION}", "aiohttp", "slack-sdk", "slackify-markdown", "discord.py"]
    subprocess.run([*pip, *packages], check=True)
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([*pip, "--no-deps", "--target", folder, "litellm==1.115.1"], check=True)
        VOCABULARY.parent.mkdir()
        shutil.copy(next(Path(folder).rglob(VOCABULARY.name)), VOCABULARY)


class Nanobot:
    name = "nanobot"
    search = "mcp_tracker_search"
    opens_threads = False
    """On Discord, that is."""

    def launch(self, stage):
        platform, file = stage.platform, stage.folder / "config.json"
        file.write_text(json.dumps(_config(stage.folder, platform, stage.model), indent=2))
        env = {"TIKTOKEN_CACHE_DIR": str(VOCABULARY.parent), f"{platform.name.upper()}_API": platform.api_url}
        if platform.name == "discord":
            env["DISCORD_GATEWAY"] = platform.gateway_url
        launcher = Path(__file__).with_name("nanobot_launcher.py")
        command = [PYTHON, "-P", launcher, "gateway", "--foreground", "--config", file]
        return Process(command, stage.folder, env)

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
