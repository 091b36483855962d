"""`[replicas]`."""

from typing import Annotated

from pydantic import Field

from bot.config.section import Section


class ReplicaSettings(Section):
    lease_seconds: Annotated[float, Field(strict=True, ge=1, le=300)] = 6
    """How long a replica may be silent before the others take over its work."""
