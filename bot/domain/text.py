import re


def storable(text: str) -> str:
    """Without NULs and lone surrogates, which databases and model APIs reject."""
    return text.encode(errors="replace").decode().replace("\0", "\ufffd")


def utf16_units(text: str) -> int:
    """The length as Slack and Discord count it."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def clip(text: str, length: int) -> str:
    """Shortened in the middle, visibly."""
    if len(text) <= length:
        return text
    half = length // 2
    return f"{text[:half]}\n[{len(text) - 2 * half:,} characters left out]\n{text[len(text) - half :]}"


_URL = re.compile(r"""https?://[^\s<>"`|]+""", re.IGNORECASE)


def urls_in(text: str) -> tuple[str, ...]:
    """Each as it stands, and without each of the marks that may only end the sentence round it."""
    found = _URL.findall(text.replace("](", " "))
    forms = (form for url in found for form in (url, url.rstrip(".,;:!?*_'"), url.rstrip(".,;:!?*_')]")))
    return tuple(dict.fromkeys(forms))
