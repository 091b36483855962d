"""Hermes Agent: its environment and its config."""

import json

from benchmarks import rivals
from benchmarks.process import CACHE
from benchmarks.threadhand import TRACKER

VERSION = "0.19.0"
HOME = CACHE / f"hermes-{VERSION}"


class Hermes:
    name = "Hermes Agent"
    search = "mcp__tracker__search"
    opens_threads = True
    slow = True

    def install(self):
        if not (HOME / "bin" / "hermes").exists():
            rivals.install(HOME, f"hermes-agent[slack,mcp]=={VERSION}", "discord.py==2.7.1")

    def launch(self, stage):
        platform, home = stage.platform, stage.folder / ".hermes"
        home.mkdir()
        (home / "config.yaml").write_text(json.dumps(_config(stage.model), indent=2))
        env = {
            "GATEWAY_ALLOW_ALL_USERS": "true",
            f"{platform.name.upper()}_HOME_CHANNEL": platform.add_channel(),
        }
        if platform.name == "slack":
            env |= platform.env
        else:
            env |= {"DISCORD_BOT_TOKEN": platform.token, "DISCORD_ALLOW_ALL_USERS": "true"}
        # It would wait for more of a message before it starts.
        env |= {"HERMES_DISCORD_TEXT_BATCH_DELAY_SECONDS": "0", "DISCORD_COMMAND_SYNC_POLICY": "off"}
        return rivals.launch(HOME, stage, env, "hermes", "gateway", "run")

    def ready(self, platform):
        return platform.online


def _config(model):
    endpoint = {"provider": "custom", "base_url": f"{model.url}/v1", "api_key": model.key}
    return {
        "model": {"default": model.name, "context_length": 128_000, **endpoint},
        "mcp_servers": {"tracker": {"command": TRACKER[0], "args": TRACKER[1:]}},
        "agent": {"environment_probe": False},
        "model_catalog": {"enabled": False},
        "security": {"tirith_enabled": False, "allow_lazy_installs": False},
        "curator": {"enabled": False},
        "auxiliary": {"title_generation": {"enabled": False}},
        "tools": {"tool_search": {"enabled": "off"}},
        # On loopback a heartbeat's answer can beat discord.py's note of its sending, and seem 41 s late.
        "discord": {"websocket_liveness_interval_seconds": 3600},
        "display": {"tool_progress": "off"},
    }
