"""Starts the tracker in milliseconds, where importing the MCP SDK takes seconds.

One process imports the SDK and forks a fresh tracker for each launch. The command that the bot runs hands
its pipes and environment to that fork, and the two live and die together.
"""

import json
import os
import socket
import sys


def launch(address):
    with socket.socket(socket.AF_UNIX) as link:
        link.connect(address)
        socket.send_fds(link, [json.dumps(dict(os.environ)).encode()], [0, 1, 2])
        link.recv(1)


def fork_on_demand(listener):
    import gc
    import signal

    import mcp.server.mcpserver  # noqa: F401

    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    gc.freeze()
    while True:
        link, _ = listener.accept()
        with link:
            if os.fork() == 0:
                try:
                    _become_tracker(link)
                finally:
                    os._exit(0)


def _become_tracker(link):
    import threading

    from tests.fakes import tracker

    def follow():
        link.recv(1)
        os._exit(0)

    env, pipes, _, _ = socket.recv_fds(link, 1 << 16, 3)
    for number, pipe in enumerate(pipes):
        os.dup2(pipe, number)
    os.environ.update(json.loads(env))
    threading.Thread(target=follow, daemon=True).start()
    tracker.serve()


if __name__ == "__main__":
    if sys.argv[1] == "launch":
        launch(sys.argv[2])
    else:
        fork_on_demand(socket.socket(fileno=int(sys.argv[2])))
