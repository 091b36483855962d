"""Takes up a changed config file without a restart. A bad one changes nothing, and the owners are told."""

import asyncio
import logging
from pathlib import Path

from bot.config.load import load
from bot.config.settings import Settings
from bot.conversations.services import Services
from bot.domain import voice
from bot.domain.errors import SetupError
from bot.store import audit, notices

log = logging.getLogger(__name__)

_POLICY = ("people", "places", "tools", "rules", "retention_days", "choosing_tier")
_AGENT = ("instructions", "persona", "personas", "models", "thinking", "skills")
LIVE = (*_POLICY, *_AGENT, "memory", "scheduling", "schedules", "fetch")
_FIXED_LIMITS = ("steps_per_turn", "running_turns", "drain_seconds")


class Reloader:
    def __init__(self, services: Services, file: Path) -> None:
        self._services = services
        self._file = file
        self._seen = self._read()
        self._taken: bytes | None = None
        """None at first, since the file may have changed while the servers started."""

    def _read(self) -> bytes | None:
        settings = self._services.settings
        named = (
            settings.folder / p.instructions_file for p in settings.personas.values() if p.instructions_file
        )
        try:
            return b"\0".join(file.read_bytes() for file in (self._file, *filter(Path.exists, named)))
        except OSError:
            return None

    async def look(self) -> None:
        """A change counts once two looks agree, since half a file can be valid, and looser."""
        before, self._seen = self._seen, self._read()
        if self._seen == before != self._taken:
            self._taken = before
            await self._reload()

    async def _reload(self) -> None:
        services = self._services
        try:
            fresh = await asyncio.to_thread(load, self._file)
            services.connections.require_owner(fresh.people.owner)
            _check_needs_no_restart(services.settings, fresh)
            await services.models.adopt(settings := _live_part(services.settings, fresh), services.env)
        except SetupError as error:
            log.error("The changed config is not used:\n%s", error)
            notice = voice.bad_config(services.clean(str(error).replace(f"{self._file}: ", "")))
            await services.db.run(notices.to_people, await services.people.owners(), notice, services.now())
            return
        if fresh == services.settings:
            return
        services.adopt(settings)
        services.toolbox.catalog().report(settings, services.policy)
        rest = "" if settings == fresh else " Some of its changes need a restart."
        log.info("The config was reloaded.%s", rest)
        await services.db.run(audit.record, audit.Entry(services.now(), audit.Kind.RELOADED, ""))


def _check_needs_no_restart(old: Settings, new: Settings) -> None:
    if gone := old.mcp.keys() - new.mcp.keys():
        raise SetupError(f"Removing mcp.{min(gone)} takes a restart, as its tools would outlive their rules.")
    if keys := _key_names(new) - _key_names(old):
        raise SetupError(f"Using {min(keys)} takes a restart, so that it is kept out of logs and chat.")


def _key_names(settings: Settings) -> set[str]:
    return {endpoint.api_key_env for endpoint in settings.endpoints if endpoint.api_key_env}


def _live_part(old: Settings, new: Settings) -> Settings:
    limits = new.limits.model_copy(update={key: getattr(old.limits, key) for key in _FIXED_LIMITS})
    # Vouching for a server is policy, but how it runs is not.
    mcp = {
        name: server.model_copy(
            update={key: getattr(new.mcp[name], key) for key in ("trusted", "trust_annotations")}
        )
        for name, server in old.mcp.items()
    }
    return old.model_copy(update={**{key: getattr(new, key) for key in LIVE}, "limits": limits, "mcp": mcp})
