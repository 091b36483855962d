"""The image's health check: `python -m bot.cli.probe [CONFIG]` fails unless the running bot is ready."""

import sys
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from pathlib import Path

from bot.config.load import load
from bot.domain.errors import SetupError


def probe(config: Path) -> tuple[bool, str]:
    try:
        if not (http := load(config).http):
            return True, "Not checked, as the config has no [http]."
        with closing(HTTPConnection(http.local_address, timeout=5)) as connection:
            connection.request("GET", "/readyz")
            response = connection.getresponse()
            return response.status == 200, response.read().decode()
    except (SetupError, OSError, HTTPException) as error:
        return False, str(error)


if __name__ == "__main__":
    ready, report = probe(Path(sys.argv[1] if sys.argv[1:] else "threadhand.toml"))
    print(report)
    sys.exit(not ready)
