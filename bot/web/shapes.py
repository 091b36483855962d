"""The parameters that the API and the console both take."""

from typing import Annotated

from fastapi import Header, Path, Query

from bot.conversations.remote import timeline
from bot.conversations.remote.desk import BEFORE, KEY

LARGEST_ID = 2**53
LONGEST_TEXT = 100_000


def shaped(pattern: str) -> str:
    return f"^{pattern}$"


Id = Annotated[int, Path(ge=1, le=LARGEST_ID)]
Hex = Annotated[str, Path(pattern=shaped("[0-9a-f]{1,64}"))]
Before = Annotated[str | None, Query(pattern=shaped(BEFORE))]
Place = Annotated[str | None, Query(pattern=shaped(KEY), description="Such as `slack:C01`.")]
Index = Annotated[
    str, Query(pattern=shaped(timeline.INDEX), description="The `index` of the last event read.")
]
LastEventId = Annotated[str | None, Header(pattern=shaped(timeline.INDEX))]
