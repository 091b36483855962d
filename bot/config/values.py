"""The kinds of value that settings hold. No message here repeats a value, since it could be a secret."""

import re
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field

from bot.domain.people import Tier, Trust
from bot.domain.tools import Approver

PERSON = re.compile(r"slack:[UW][A-Z0-9]+|discord:[0-9]+|terminal:[\w.-]+")
GROUP = re.compile(r"slack:group:S[A-Z0-9]+|discord:role:[0-9]+")
PLACE = re.compile(r"slack:[CGD][A-Z0-9]+|discord:[0-9]+|terminal:[\w.-]+")
REFERENCE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")

_TIERS = {str(tier): tier for tier in reversed(Tier)}
_SERVED = {word: tier for word, tier in _TIERS.items() if tier > Tier.BLOCKED}


def nearest(word: str, choices: Iterable[str]) -> str | None:
    by_lower = {choice.lower(): choice for choice in choices}
    return next((by_lower[match] for match in get_close_matches(word.lower(), by_lower, 1, 0.7)), None)


def suggest(word: str, choices: Iterable[str], otherwise: str) -> str:
    """The fix for a name that does not exist."""
    return f"The nearest is {match}" if (match := nearest(word, choices)) else otherwise


def _one_of(words: Mapping[str, object]) -> BeforeValidator:
    def check(value: object) -> object:
        word = str(value).lower() if isinstance(value, str | Tier) else ""
        if word not in words:
            raise ValueError("must be one of " + ", ".join(f'"{word}"' for word in words))
        return words[word]

    return BeforeValidator(check)


def _matching(pattern: str | re.Pattern[str], fix: str) -> BeforeValidator:
    def check(value: object) -> str:
        if not isinstance(value, str) or not re.fullmatch(pattern, value):
            raise ValueError(fix)
        return value

    return BeforeValidator(check)


def _url(*schemes: str) -> AfterValidator:
    def check(value: str) -> str:
        try:
            parts = urlsplit(value)
            valid = parts.scheme in schemes and parts.hostname and parts.port != 0
        except ValueError:
            valid = False
        if not valid or re.search(r"\s", value):
            raise ValueError(f"must be a URL that starts with {schemes[0]}:// or {schemes[1]}://")
        return value

    return AfterValidator(check)


def host_and_port(address: str) -> tuple[str, int]:
    host, _, port = address.rpartition(":")
    return host.strip("[]"), int(port)


def plugin_name(entry: str) -> str:
    """What the tools of an entry in `plugins` are named after."""
    return Path(entry).stem if entry.endswith(".py") else entry.rpartition(".")[2]


def _address(value: object) -> object:
    shaped = isinstance(value, str) and re.fullmatch(r"(?:[\w.-]+|\[[0-9a-fA-F:]+\]):([0-9]{1,5})", value)
    if not shaped or not 0 < int(shaped[1]) < 65_536:
        raise ValueError('must be a host and a port, such as "127.0.0.1:3000"')
    return value


def _approver(value: object) -> object:
    words: dict[str, object] = {**_SERVED, "requester": "requester"}
    if isinstance(value, str | Tier) and str(value).lower() in words:
        return words[str(value).lower()]
    if isinstance(value, list | tuple) and value and all(PERSON.fullmatch(str(item)) for item in value):
        return tuple(sorted(set(value)))  # So that equal terms compare equal.
    choices = ", ".join(f'"{word}"' for word in words)
    raise ValueError(f'must be one of {choices}, or a list of user ids such as ["slack:U012AB3CD"]')


def _sentence(value: str) -> str:
    line = " ".join(value.split())
    if len(line) > 300:
        raise ValueError("must have at most 300 characters, as it goes on a card")
    return f"{line}." if line[-1].isalnum() else line


def _command(value: object) -> object:
    if not isinstance(value, list | tuple) or not value or value[0] == "":
        raise ValueError('must list the program and each argument apart, such as ["python", "server.py"]')
    return value


def _template(value: str) -> str:
    if "${" in REFERENCE.sub("", value):
        raise ValueError("must write an environment variable as ${NAME}, with nothing else in the braces")
    return value


def _home(path: Path) -> Path:
    try:
        return path.expanduser()
    except RuntimeError:
        raise ValueError("starts with a home folder that does not exist. Write the whole path") from None


AnyTier = Annotated[Tier, _one_of(_TIERS)]
# As a threshold, "blocked" would read as "nobody" and mean "everybody".
ServedTier = Annotated[Tier, _one_of(_SERVED)]
AnyTrust = Annotated[Trust, _one_of({str(level): level for level in reversed(Trust)})]
Approvers = Annotated[Approver, BeforeValidator(_approver)]

PersonKey = Annotated[
    str,
    _matching(
        PERSON,
        'must be a platform and a user id, such as "slack:U012AB3CD" or "discord:80351110224678912", not '
        "a name. Use Copy member ID in a Slack profile, or Copy User ID in Discord's developer mode",
    ),
]
PersonOrGroupKey = Annotated[
    str,
    _matching(
        re.compile(f"{PERSON.pattern}|{GROUP.pattern}"),
        'must be a platform and a user id, such as "slack:U012AB3CD" or "discord:80351110224678912", or a '
        'group, such as "slack:group:S012AB3CD" or "discord:role:41771983423143937", not a name. '
        "Anyone can see their own id by sending the bot !whoami",
    ),
]
PlaceKey = Annotated[
    str,
    _matching(
        PLACE,
        'must be a platform and a channel id, such as "slack:C012AB3CD" or "discord:41771983423143937", '
        "not a name. The id is the last part of the channel's link",
    ),
]
DiscordServerId = Annotated[
    str, _matching("[0-9]+", "must be a server id, not a name. Use Copy Server ID in developer mode")
]
# A model sees `server__tool`, in at most 64 letters, digits, dashes and underscores.
ServerName = Annotated[
    str,
    _matching(
        r"(?=.{1,32}\Z)[A-Za-z][A-Za-z0-9]*(?:[_-][A-Za-z0-9]+)*",
        "needs a name that starts with a letter and has at most 32 letters, digits and single - or _",
    ),
]
Name = Annotated[
    str,
    _matching(
        r"(?!default\Z)[a-z][a-z0-9_-]{0,31}",
        'needs a name of at most 32 lower-case letters, digits, - and _, and not "default"',
    ),
]
KeyVariable = Annotated[
    str,
    _matching(
        "[A-Z_][A-Z0-9_]*",
        'must be the upper-case name of an environment variable, such as "OPENROUTER_API_KEY", not the key',
    ),
]

Text = Annotated[str, _matching(r"(?s)\s*\S.*", "must be text in quotes, and not empty")]
Sentence = Annotated[Text, AfterValidator(_sentence)]
Flag = Annotated[bool, Field(strict=True)]
Count = Annotated[int, Field(strict=True, gt=0)]
Amount = Annotated[float, Field(strict=True, gt=0, le=1_000_000)]
Rate = Annotated[float, Field(strict=True, ge=0, le=1_000_000)]
HttpUrl = Annotated[str, _url("https", "http")]
SocketUrl = Annotated[str, _url("wss", "ws")]
Address = Annotated[str, BeforeValidator(_address)]
Folder = Annotated[Path, AfterValidator(_home)]
Command = Annotated[tuple[str, ...], BeforeValidator(_command)]
Template = Annotated[str, AfterValidator(_template)]
