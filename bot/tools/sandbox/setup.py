"""From `[shell]` to a runner that works, or the reason why there is none."""

import shutil
import subprocess
from collections.abc import Mapping
from functools import cache
from secrets import token_hex

from bot.config.settings import Settings
from bot.domain.errors import SetupError
from bot.tools.sandbox.bubblewrap import Bubblewrap
from bot.tools.sandbox.container import CLIENT_VARIABLES, Container
from bot.tools.sandbox.runner import Bind, Job, Runner
from bot.tools.workspace import shared_folder


class NoSandbox(Exception):
    """The message names the cause and the fix."""


def job_name() -> str:
    return f"threadhand-{token_hex(8)}"


def mounts(settings: Settings) -> list[Bind]:
    """Raises `SetupError`."""
    binds = []
    for name, mount in settings.shell.mounts.items():
        source = shared_folder(settings, mount.path, f"shell.mounts.{name}")
        if mount.writable and source.is_relative_to(settings.folder.resolve()):
            raise SetupError(
                f"shell.mounts.{name} is writable and inside the config's folder, where a command could "
                "change skills or plugins. Move it elsewhere."
            )
        binds.append(Bind(source, f"/mnt/{name}", mount.writable))
    return binds


def working_runner(settings: Settings, env: Mapping[str, str], *, thorough: bool = False) -> Runner:
    """It blocks, and raises `NoSandbox`. Only a `thorough` check starts a container."""
    shell = settings.shell
    name = "bwrap" if shell.runner == "bubblewrap" else shell.runner
    if not (program := shutil.which(name, path=env.get("PATH"))):
        raise NoSandbox(f"{shell.runner} is not installed. Install it, or choose another [shell] runner.")
    runner: Runner
    if shell.runner == "bubblewrap":
        runner = Bubblewrap(program, shell, (settings.folder.resolve(), settings.data_dir.resolve()))
    else:
        runner = Container(program, shell, {key: env[key] for key in CLIENT_VARIABLES if key in env})
    trial = Job(job_name(), "true", mounts(settings), seconds=30, largest_file=0)
    argv = runner.argv(trial) if thorough else runner.probe(trial)
    if fault := _fault(tuple(argv), tuple(runner.env.items()), 60 if thorough else 5):
        raise NoSandbox(f"{shell.runner} cannot start a sandbox ({fault}). {runner.advice}")
    return runner


@cache
def _fault(argv: tuple[str, ...], env: tuple[tuple[str, str], ...], seconds: int) -> str | None:
    try:
        trial = subprocess.run(argv, env=dict(env), input=b"", capture_output=True, timeout=seconds)
    except subprocess.TimeoutExpired:
        return f"no answer in {seconds} seconds"
    except OSError as error:
        return error.strerror
    said = " ".join(trial.stderr.decode(errors="replace").split())[:300]
    return (said or f"status {trial.returncode}") if trial.returncode else None
