"""From the names in `plugins` to tools and hooks."""

import re
import sys
import traceback
from dataclasses import dataclass
from importlib import import_module
from importlib.metadata import entry_points
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType

from bot.config.settings import Settings
from bot.config.values import plugin_name
from bot.domain.errors import SetupError
from bot.features.plugins.calling import PluginTool
from bot.features.plugins.hooks import Hook
from bot.features.plugins.threads import Threads
from bot.plugin import MARK, HookMark, ToolMark
from bot.tools.tool import Listed, digest

GROUP = "threadhand.plugins"


@dataclass(frozen=True, slots=True)
class Plugin:
    tools: list[Listed]
    hooks: list[Hook]
    threads: Threads


def load(settings: Settings) -> list[Plugin]:
    """Raises `SetupError`."""
    plugins: dict[str, Plugin] = {}
    for entry in settings.plugins:
        name = plugin_name(entry)
        try:
            if not re.fullmatch(r"[\w-]+", name):
                raise SetupError("Write a module, an entry point, or a file with a plain name and .py")
            if name in plugins or name in settings.mcp:
                raise SetupError(f"Another plugin or an MCP server is named {name} too. Rename one")
            plugins[name] = _plugin(name, _module(entry, settings.folder))
        except (Exception, SystemExit) as error:
            raise SetupError(f'The plugin "{entry}" did not load. {_cause(error)}.') from error
    return list(plugins.values())


def _cause(error: BaseException) -> str:
    if isinstance(error, SetupError):
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)
    lines = [f", at {frame.filename}:{frame.lineno}" for frame in frames if frame.name == "<module>"]
    return f"{type(error).__name__}: {error}{lines[-1] if lines else ''}"


def _module(entry: str, folder: Path) -> object:
    if entry.endswith(".py"):
        return _file((folder / Path(entry).expanduser()).resolve())
    for point in entry_points(group=GROUP, name=entry):
        return point.load()
    _search_last(folder)
    try:
        return import_module(entry)
    except ModuleNotFoundError as error:
        if not f"{entry}.".startswith(f"{error.name}."):
            raise
    raise SetupError(
        f"No module or entry point has that name. Install it for {sys.executable}, or name a file"
    )


def _file(path: Path) -> ModuleType:
    name = f"threadhand_plugin_{digest(str(path))[:8]}"  # So that `calendar.py` displaces no other module.
    if name in sys.modules:
        return sys.modules[name]
    if not (path.is_file() and (spec := spec_from_file_location(name, path)) and spec.loader):
        raise SetupError(f"There is no file {path}. Paths start from the config's folder")
    _search_last(path.parent)
    module = sys.modules[name] = module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise
    return module


def _search_last(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.append(str(folder))


def _plugin(name: str, module: object) -> Plugin:
    if not isinstance(module, ModuleType):
        raise SetupError("Its entry point must name a module, with no colon")
    plugin = Plugin([], [], Threads(name))
    for attribute, function in vars(module).items():
        # Not `getattr`, to which lazy proxies and mocks answer.
        mark = getattr(function, "__dict__", {}).get(MARK) if callable(function) else None
        if isinstance(mark, ToolMark):
            plugin.tools.append(PluginTool(name, attribute, function, mark, plugin.threads).listed)
        elif isinstance(mark, HookMark):
            plugin.hooks.append(Hook.of(f"{name}.{attribute}", function))
    if not (plugin.tools or plugin.hooks):
        raise SetupError(f"{module.__file__} has no function with @tool or @hook from bot.plugin")
    return plugin
