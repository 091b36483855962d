"""The image's health check: `python -m bot.cli.probe [CONFIG]` fails unless the running bot is ready."""

import sys
from http.client import HTTPConnection, HTTPException
from pathlib import Path

from bot.config.load import load
from bot.config.values import host_and_port
from bot.domain.errors import SetupError

_EVERYWHERE = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def probe(config: Path) -> tuple[bool, str]:
    try:
        if not (http := load(config).http):
            return True, "Not checked, as the config has no [http]."
        host, port = host_and_port(http.listen)
        connection = HTTPConnection(_EVERYWHERE.get(host, host), port, timeout=5)
        try:
            connection.request("GET", "/readyz")
            response = connection.getresponse()
            return response.status == 200, response.read().decode()
        finally:
            connection.close()
    except (SetupError, OSError, HTTPException) as error:
        return False, str(error)


if __name__ == "__main__":
    ready, report = probe(Path(sys.argv[1] if sys.argv[1:] else "threadhand.toml"))
    print(report)
    sys.exit(not ready)
