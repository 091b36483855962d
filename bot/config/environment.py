"""Fills in `${NAME}` references, and so works out how each MCP server is reached."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from bot.config.mcp import WORKSPACE, McpServerSettings
from bot.config.mistakes import Mistake
from bot.config.settings import Settings
from bot.config.values import REFERENCE
from bot.domain.errors import SetupError


def expand(template: str, env: Mapping[str, str]) -> str:
    return REFERENCE.sub(lambda reference: env.get(reference[1], ""), template)


@dataclass(frozen=True, slots=True)
class Target:
    """One MCP server, with its references filled in."""

    name: str
    settings: McpServerSettings
    folder: Path
    env: Mapping[str, str] = field(repr=False)

    def rooted_in(self, workspace: Path) -> "Target":
        return replace(self, env={**self.env, WORKSPACE: str(workspace)})

    @property
    def command(self) -> list[str]:
        # A reference that only the server's own `env` defines is left for it, as `mcp-remote` expects.
        env = {**{name: f"${{{name}}}" for name in self.settings.env}, **self.env}
        return [expand(word, env) for word in self.settings.command]

    @property
    def variables(self) -> dict[str, str]:
        return {name: expand(template, self.env) for name, template in self.settings.env.items()}

    @property
    def url(self) -> str:
        return expand(self.settings.url or "", self.env)

    @property
    def headers(self) -> dict[str, str]:
        return {name: expand(template, self.env).strip() for name, template in self.settings.headers.items()}

    @property
    def client_secret(self) -> str | None:
        return expand(self.settings.client_secret or "", self.env) or None

    def mistakes(self) -> Iterator[Mistake]:
        server = self.settings
        for key, template in templates(server):
            given = {*(server.env if key == ("command",) else ()), *([WORKSPACE] if server.workspace else ())}
            for variable in REFERENCE.findall(template):
                if variable not in self.env and variable not in given:
                    fix = f"needs the environment variable {variable}. Set it in .env"
                    yield Mistake(("mcp", self.name, *key), fix)
        for name, value in self.headers.items():
            if not (value.isascii() and value.isprintable()):
                yield Mistake(("mcp", self.name, "headers", name), "must be one line of ASCII. Retype it")


def templates(server: McpServerSettings) -> Iterator[tuple[tuple[str, ...], str]]:
    """Every value that may hold references, with its key."""
    yield from ((("command",), word) for word in server.command)
    yield from ((("env", name), template) for name, template in server.env.items())
    yield from ((("headers", name), template) for name, template in server.headers.items())
    yield ("url",), server.url or ""
    yield ("client_secret",), server.client_secret or ""


def targets(settings: Settings, env: Mapping[str, str], names: Iterable[str]) -> list[Target]:
    """Raises `SetupError` naming every reference that is not set."""
    found = [Target(n, settings.mcp[n], settings.folder / (settings.mcp[n].cwd or ""), env) for n in names]
    if mistakes := [mistake for target in found for mistake in target.mistakes()]:
        raise SetupError("\n".join(map(str, mistakes)))
    return found
