"""The sandboxed shell. With no sandbox there is no such tool."""

import asyncio
import logging
import os
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from bot import folders
from bot.config.settings import Settings
from bot.config.workspace import ShellSettings
from bot.conversations.feature import Feature, turn_of
from bot.conversations.services import Services
from bot.domain.checkup import Check, ok, warning
from bot.domain.people import Tier
from bot.domain.tools import Effect, Need, Output, ToolFailed, ToolRule
from bot.tools.desk import ROOT, THREAD, Desk, Versions, explained
from bot.tools.sandbox import running
from bot.tools.sandbox.runner import NOBODY, Bind, Job, Runner, as_root
from bot.tools.sandbox.running import Cut, Ran, Watch
from bot.tools.sandbox.setup import NoSandbox, job_name, mounts, working_runner
from bot.tools.skills import MOUNTED
from bot.tools.tool import Listed, Source, Use, rule, takes

log = logging.getLogger(__name__)

NAME = "shell"
_ROOM_FOR_NOTES = 500
_KILLED = {
    Cut.STOP: "Stopped by a person",
    Cut.TIME: "Killed at the time limit",
    Cut.MEMORY: "Killed for using too much memory",
    Cut.DISK: "Killed for filling the workspace",
    Cut.OUTPUT: f"Killed after {running.MOST_OUTPUT >> 20} MB of output",
}
_OVERFULL = "[The workspace is over its quota. No file can grow until some are deleted.]"


def _rule(shell: ShellSettings) -> ToolRule:
    if shell.network or any(mount.writable for mount in shell.mounts.values()):
        return ToolRule(Effect.WRITE, Tier.MEMBER, Tier.MEMBER, "always", Need(Tier.OWNER))
    if shell.mounts:
        return ToolRule(Effect.EGRESS, Tier.MEMBER, Tier.MEMBER, "if_untrusted", Need("requester"))
    return rule(Tier.MEMBER, Effect.LOCAL)


def _hand_over(folder: Path) -> None:
    """Let the user that commands run as into the folder, whatever the last command did to its mode."""
    with folders.inside(folder, ()) as fd:  # Opening it mends its mode.
        if not as_root():
            return
        os.fchown(fd, NOBODY, NOBODY)
    for found in folders.walk(folder):
        if found.stat.st_uid != NOBODY:
            with suppress(FileNotFoundError):
                os.chown(found.parts[-1], NOBODY, NOBODY, dir_fd=found.parent, follow_symlinks=False)


def _prepare(desk: Desk) -> tuple[list[Bind], Versions, int]:
    """The folders to mount, the files as they are before the command, and the room left."""
    binds = [Bind(desk.root.absolute(), ROOT, writable=True)]
    if desk.workspace.lasting:
        binds.append(Bind(desk.workspace.own.absolute(), THREAD))
    for bind in binds:
        _hand_over(bind.source)
    return binds, desk.versions(), desk.workspace.room()


def _result(ran: Ran, desk: Desk, before: Versions) -> Output:
    lines = [ran.output.removesuffix("\n")]
    if isinstance(ran.ending, Cut):
        lines.append(f"[{_KILLED[ran.ending]}, with all its processes. What it had written stays.]")
    elif ran.ending:
        lines.append(f"[Exit status {ran.ending}]")
    if desk.workspace.room() <= 0:
        lines.append(_OVERFULL)
    text = "\n".join(filter(None, lines)) or "[No output]"
    failed = isinstance(ran.ending, Cut) and ran.ending is not Cut.STOP
    return desk.output(Output(text, artifacts=desk.made_since(before), failed=failed))


@dataclass(frozen=True, slots=True)
class Shell:
    settings: ShellSettings
    runner: Runner | None = None
    """None where the tool is only described."""
    mounts: Sequence[Bind] = ()

    async def run(self, use: Use) -> Output:
        assert self.runner
        turn, command = turn_of(use), use.arguments["command"]
        if "\0" in command:
            raise ToolFailed("A command cannot hold a NUL character.")
        sees = turn.policy.own_rule(NAME, _rule(self.settings)).audience
        desk = await Desk.of(turn, writing=True, brings=sees)
        workspace, interruption = desk.workspace, turn.interruption
        with explained():
            binds, before, room = await asyncio.to_thread(_prepare, desk)
        skills = [Bind(s.folder, f"{MOUNTED}/{s.name}") for s in turn.skills.found if s.folder.is_dir()]
        job = Job(
            job_name(),
            command,
            [*binds, *skills, *self.mounts],
            seconds=min(self.settings.timeout.total_seconds(), interruption.seconds_left),
            largest_file=workspace.settings.megabytes << 20 if room > 0 else 0,
        )
        watch = Watch(
            self.settings.memory_megabytes << 20,
            stopped=lambda: interruption.stopped_by is not None,
            overfull=lambda: workspace.room() < min(0, room),
        )
        ran = await running.run(self.runner, job, watch, use.page - _ROOM_FOR_NOTES)
        return await asyncio.to_thread(_result, ran, desk, before)

    def listed(self, settings: Settings) -> Listed:
        shell = self.settings
        about = [
            f"Run a bash command in the workspace. {'Has' if shell.network else 'No'} network.",
            f"Ends after {shell.timeout.total_seconds():g} s. Only files there last.",
            *(f"Also mounted: /mnt/{name}." for name in shell.mounts),
        ]
        if any(persona.lasting_workspace for persona in settings.personas.values()):
            about.append(f"Attachments may be in {THREAD}.")
        schema = takes({"command": {"type": "string", "maxLength": 30_000}})
        return Listed(NAME, " ".join(about), schema, _rule(shell), self.run)


def _described(settings: Settings) -> list[Listed]:
    return [] if settings.shell.runner == "none" else [Shell(settings.shell).listed(settings)]


@asynccontextmanager
async def _open(services: Services) -> AsyncIterator[Source]:
    settings, tools = services.settings, []
    if settings.shell.runner != "none":
        try:
            runner = await asyncio.to_thread(working_runner, settings, services.env)
        except NoSandbox as reason:
            log.warning("There is no shell tool: %s", reason)
        else:
            tools.append(Shell(settings.shell, runner, mounts(settings)).listed(settings))
    yield lambda: tools


async def _checkup(settings: Settings, env: Mapping[str, str]) -> Check:
    if (runner := settings.shell.runner) == "none":
        yield ok("The shell is switched off.")
        return
    try:
        await asyncio.to_thread(working_runner, settings, env, thorough=True)
    except NoSandbox as reason:
        yield warning(f"There is no shell tool: {reason}")
    else:
        yield ok(f"{runner} can start a sandbox for the shell.")


FEATURE = Feature(tools=_described, open=_open, checkup=_checkup)
