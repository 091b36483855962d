"""Docker or Podman, for where bubblewrap cannot run."""

import math
import os
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from bot.config.workspace import ShellSettings
from bot.tools.desk import ROOT
from bot.tools.sandbox.runner import ENVIRONMENT, NOBODY, TMP_BYTES, Bind, Job, as_root

CLIENT_VARIABLES = (
    *("PATH", "HOME", "XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS", "CONTAINER_HOST"),
    *("DOCKER_HOST", "DOCKER_CONTEXT", "DOCKER_CONFIG", "DOCKER_CERT_PATH", "DOCKER_TLS_VERIFY"),
)
_ISOLATED = (
    "--rm --init --pull=never --log-driver=none --read-only --cap-drop=ALL --security-opt=no-new-privileges"
)


@dataclass(frozen=True, slots=True)
class Container:
    program: str
    settings: ShellSettings
    env: Mapping[str, str]

    @property
    def advice(self) -> str:
        runner, image = self.settings.runner, self.settings.image
        return f"Check that this user can reach the engine, and run: {runner} pull {image}"

    def argv(self, job: Job) -> list[str]:
        settings, memory = self.settings, f"{self.settings.memory_megabytes}m"
        user = f"{NOBODY}:{NOBODY}" if as_root() else f"{os.getuid()}:{os.getgid()}"
        return [
            *(self.program, "run", f"--name={job.name}", *_ISOLATED.split(), f"--user={user}"),
            *(["--userns=keep-id"] if settings.runner == "podman" and not as_root() else []),
            *([] if settings.network else ["--network=none"]),
            *(f"--memory={memory}", f"--memory-swap={memory}", f"--pids-limit={settings.processes}"),
            *(f"--ulimit=fsize={job.largest_file}:{job.largest_file}", "--ulimit=core=0:0"),
            f"--tmpfs=/tmp:exec,mode=1777,size={TMP_BYTES}",
            *(f"--env={name}={value}" for name, value in ENVIRONMENT.items()),
            *map(_mount, job.binds),
            *([f"--workdir={ROOT}"] if any(bind.target == ROOT for bind in job.binds) else []),
            # The engine outlives the bot, so the container also keeps the time itself.
            *("--entrypoint=timeout", settings.image, "-s", "KILL", str(math.ceil(job.seconds) + 5)),
            *("bash", "-c", "--", job.command),
        ]

    def probe(self, trial: Job) -> list[str]:
        return [self.program, "image", "inspect", self.settings.image]

    def memory(self, pid: int) -> int:
        return 0

    def kill(self, job: Job, pid: int) -> None:
        at_once = ["--time=0"] if self.settings.runner == "podman" else []
        with suppress(subprocess.TimeoutExpired):
            command = [self.program, "rm", "--force", *at_once, job.name]
            subprocess.run(command, env=self.env, capture_output=True, timeout=10)


def _mount(bind: Bind) -> str:
    """The option is a line of CSV."""
    source = f"source={bind.source}".replace('"', '""')
    return f'--mount=type=bind,"{source}",target={bind.target}{"" if bind.writable else ",readonly"}'
