from enum import IntEnum


class Why(IntEnum):
    """Numbered as in HTTP."""

    FORBIDDEN = 403
    MISSING = 404
    CONFLICT = 409
    INVALID = 422
    FULL = 429
    UNAVAILABLE = 503


class Refusal(Exception):
    """Nothing was changed. The message is plain text for the caller."""

    def __init__(self, why: Why, text: str) -> None:
        super().__init__(text)
        self.why = why
