"""The bot's HTTP server, in a story."""

import socket


def listen(world, **settings):
    """Turn on `[http]` at a free loopback port, from the next start. Returns the server's URL."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    world.configure(http={"listen": address, **settings})
    return f"http://{address}"
