"""The questions of an MCP server's form. All are plain text, which the card makes inert."""

from collections.abc import Mapping, Sequence

YES, NO, LEAVE_OUT, PASS = "Yes", "No", "Leave it out", "-"

_KINDS = {"integer": "a whole number", "number": "a number", "array": "any of these, with commas between"}
_FORMATS = {
    "email": "an email address",
    "uri": "a URL",
    "date": "a date such as 2030-01-31",
    "date-time": "a time such as 2030-01-31T09:00:00Z",
}
_LIMITS = {
    "minimum": "at least {}",
    "maximum": "at most {}",
    "minLength": "at least {} characters",
    "maxLength": "at most {} characters",
    "minItems": "at least {}",
    "maxItems": "at most {}",
}


def field(message: str, title: str, description: str) -> str:
    return f"{message[:250]}\n{title[:60]}" + (f": {description[:120]}" if description else "")


def use_default(value: object) -> str:
    shown = (YES if value else NO) if isinstance(value, bool) else value
    return f"Use the default ({shown})"


def how_to_type(options: Sequence[str], limits: Mapping[str, object], passing: str | None) -> str:
    kind = _KINDS.get(str(limits.get("type"))) or _FORMATS.get(str(limits.get("format")))
    bounds = ", ".join(text.format(limits[key]) for key, text in _LIMITS.items() if key in limits)
    wanted = (kind or ("one of these" if options else "your answer")) + (f" ({bounds})" if bounds else "")
    listed = f": {', '.join(options)}" if options else ""
    otherwise = f" Or type {PASS} to {passing[0].lower()}{passing[1:]}." if passing else ""
    return f"\nType {wanted}{listed}.{otherwise}"


def again(question: str) -> str:
    return f"That answer does not fit. {question}"
