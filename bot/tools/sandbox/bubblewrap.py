"""Linux namespaces, by bubblewrap. It sets no limits itself, so bash does, and the rest is measured."""

import os
import re
import signal
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from io import FileIO
from pathlib import Path

from bot.config.workspace import ShellSettings
from bot.tools.desk import ROOT
from bot.tools.sandbox.runner import ENVIRONMENT, NOBODY, TMP_BYTES, Bind, Job, as_root

# Never all of `/`: a Unix socket in a read-only bind still connects.
_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc/alternatives", "/etc/ld.so.cache", "/etc/fonts")
_NETWORK = (
    *("/etc/resolv.conf", "/etc/hosts", "/etc/nsswitch.conf"),
    *("/etc/ssl/certs", "/etc/pki/tls/certs", "/etc/pki/ca-trust"),
)
_ISOLATED = (
    "--unshare-all --unshare-user --disable-userns --cap-drop ALL --clearenv --die-with-parent --new-session"
)
_PATH = "/usr/local/bin:/usr/bin:/bin"
_RESIDENT = re.compile(rb"^(?:RssAnon|RssShmem|VmSwap):\s*(\d+)", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Bubblewrap:
    program: str
    settings: ShellSettings
    private: Sequence[Path]
    """Folders that stay hidden even if they lie among the system's."""
    env: Mapping[str, str] = field(default_factory=dict)
    advice: str = (
        "It takes version 0.8 or newer, bash, and a system that allows unprivileged user namespaces. As root "
        'it also takes setpriv and CAP_SYS_ADMIN, so run as another user. Or set [shell] runner = "docker".'
    )

    def argv(self, job: Job) -> list[str]:
        if not as_root():
            return self._sandbox(self.program, job, job.binds)
        # The user `nobody` may not enter the data folder, so an outer layer mounts each folder where it may.
        outer = [replace(bind, target=f"/staged/{n}") for n, bind in enumerate(job.binds)]
        inner = [replace(bind, source=Path(f"/staged/{n}")) for n, bind in enumerate(job.binds)]
        return [
            *(self.program, "--unshare-pid", "--die-with-parent"),
            *_system(network=self.settings.network),
            *("--bind", "/proc", "/proc", "--dev", "/dev", "--dir", "/tmp", "--dir", "/staged"),
            *("--ro-bind", self.program, "/bwrap", *_binds(outer)),
            *("--cap-drop", "ALL", "--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID"),
            *("setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups", "--inh-caps=-all"),
            *self._sandbox("/bwrap", job, inner),
        ]

    def _sandbox(self, program: str, job: Job, binds: Sequence[Bind]) -> list[str]:
        size = ("--size", str(TMP_BYTES))
        return [
            *(program, *_ISOLATED.split(), "--hostname", "sandbox"),
            *(["--share-net"] if self.settings.network else []),
            *(word for pair in {**ENVIRONMENT, "PATH": _PATH}.items() for word in ("--setenv", *pair)),
            *_system(network=self.settings.network),
            *(word for folder in self._exposed() for word in ("--tmpfs", folder, "--remount-ro", folder)),
            *("--proc", "/proc", "--dev", "/dev", *size, "--tmpfs", "/dev/shm", *size, "--tmpfs", "/tmp"),
            *("--dir", ROOT, *_binds(binds), "--remount-ro", "/dev", "--remount-ro", "/", "--chdir", ROOT),
            *("nice", "bash", "-c", self._script(job), "bash", job.command),
        ]

    def _script(self, job: Job) -> str:
        """Sets hard limits, which no command can raise, and runs its argument without a second bash."""
        processes, kilobytes = self.settings.processes, self.settings.memory_megabytes << 10
        return (
            # If the machine runs out of memory, the kernel picks the command rather than the bot.
            "echo 1000 >/proc/self/oom_score_adj; "
            f"ulimit -u {processes} -d {kilobytes} -f {job.largest_file >> 10} -c 0 || exit; "
            '_command=$1; shift; eval -- "$_command"'
        )

    def _exposed(self) -> list[str]:
        """The private folders that the system's would show, less those that lie inside another."""
        found = {folder for folder in self.private if any(map(folder.is_relative_to, _SYSTEM))}
        return [str(folder) for folder in found if found.isdisjoint(folder.parents) and folder.exists()]

    def probe(self, trial: Job) -> list[str]:
        return self.argv(trial)

    def memory(self, pid: int) -> int:
        children, total = _children(), 0
        waiting = [pid]
        while waiting:
            process = waiting.pop()
            waiting += children.pop(process, ())
            total += sum(map(int, _RESIDENT.findall(_about(process, "status"))))
        return total << 10

    def kill(self, job: Job, pid: int) -> None:
        """Its child is the first process of a namespace, and the kernel ends all the others with that."""
        for child in _children()[pid]:
            with suppress(ProcessLookupError):
                os.kill(child, signal.SIGKILL)


@cache
def _system(*, network: bool) -> list[str]:
    words: list[str] = []
    for path in map(Path, (*_SYSTEM, *(_NETWORK if network else ()))):
        if path.parent == Path("/") and path.is_symlink():
            words += ("--symlink", str(path.readlink()), str(path))
        else:
            words += ("--perms", "0755", "--dir", str(path.parent), "--ro-bind-try", str(path), str(path))
    return words


def _binds(binds: Sequence[Bind]) -> Iterator[str]:
    for bind in binds:
        yield from ("--bind" if bind.writable else "--ro-bind", str(bind.source), bind.target)


def _children() -> defaultdict[int, list[int]]:
    """Of every process on the machine, by the parent's id."""
    children = defaultdict[int, list[int]](list)
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):  # noqa: PTH208
        if after_name := _about(pid, "stat").rpartition(b")")[2]:
            children[int(after_name.split(maxsplit=2)[1])].append(pid)
    return children


def _about(pid: int, name: str) -> bytes:
    """Empty once the process has ended. A `Path` would cost more than the read, many times a second."""
    with suppress(OSError), FileIO(f"/proc/{pid}/{name}") as file:
        return file.readall()
    return b""
