"""What the rivals share: an environment each, a launcher, and no network but loopback."""

import os
import socket
import subprocess
import sys
from pathlib import Path

from benchmarks.process import Process


def pip(home, *arguments):
    options = ["--quiet", "--no-config", "--compile-bytecode", "--python", home / "bin" / "python"]
    subprocess.run(["uv", "pip", "install", *options, *arguments], check=True)


def install(home, *packages):
    subprocess.run(["uv", "venv", "--quiet", "--clear", "--python", sys.executable, home], check=True)
    pip(home, *packages)


def launch(home, stage, env, *arguments):
    platform = stage.platform
    env = env | {f"{platform.name.upper()}_API": platform.api_url}
    if platform.name == "discord":
        env["DISCORD_GATEWAY"] = platform.gateway_url
    launcher = Path(__file__).with_name("rival_launcher.py")
    return Process([home / "bin" / "python", "-P", launcher, *arguments], stage.folder, env)


def isolate():
    """Run again in a network namespace that has only loopback."""
    if [name for _, name in socket.if_nameindex()] == ["lo"] and "BENCHMARK_ISOLATED" in os.environ:
        return
    inside = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    env = {**os.environ, "BENCHMARK_ISOLATED": "1", "PATH": f"{os.environ['PATH']}:/usr/sbin:/sbin"}
    if "BENCHMARK_ISOLATED" in os.environ or subprocess.run([*inside, "true"], env=env).returncode:
        sys.exit(
            "A rival runs only in a loopback-only network namespace, which takes `unshare -rn` and `ip`."
        )
    os.execvpe(inside[0], [*inside, *sys.orig_argv], env)
