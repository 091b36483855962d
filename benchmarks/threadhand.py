"""Threadhand as the benchmarks run it: default settings, but for the addresses of the fakes."""

import json
import sys

from benchmarks.process import Process
from tests.fakes import tracker

TRACKER = [sys.executable, tracker.__file__]


def config(model, owners, tracker_log=None, tracker_command=TRACKER):
    """`owners` maps each platform to its owner's id."""
    return (
        "\n".join(fake.config for fake in (model, *owners))
        + f"\n[people]\nowner = {json.dumps([platform.key(id) for platform, id in owners.items()])}\n"
        + f"\n[mcp.tracker]\ncommand = {json.dumps(tracker_command)}\nrequired = true\n"
        + (f"env = {{ TRACKER_LOG = {json.dumps(str(tracker_log.path))} }}\n" if tracker_log else "")
        + '\n[tools."tracker.search"]\neffect = "read"\n'
    )


def tokens(*fakes):
    return {name: value for fake in fakes for name, value in fake.env.items()}


class Threadhand:
    name = "Threadhand"
    search = "tracker__search"
    slow = False
    opens_threads = True

    def __init__(self, tracker_log=None):
        self._tracker_log = tracker_log

    def launch(self, stage):
        file = stage.folder / "threadhand.toml"
        file.write_text(config(stage.model, {stage.platform: stage.owner}, self._tracker_log))
        command = [sys.executable, "-m", "bot", "run", "--config", file]
        return Process(command, stage.folder, tokens(stage.model, stage.platform))

    def ready(self, platform):
        return platform.online
