import os
from pathlib import Path

import pytest

SPECS = Path(__file__).parents[2] / "shared" / "specs"


def need(present, what):
    """Skip a test that lacks something from outside the project. In CI, fail it."""
    if not present:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"needs {what}")
