"""What outlives a crash: the dice, the people, and the record of what everyone outside the engine saw.

Names in a story: m1 is a message, c2 a tool call, a3 an answer, and #4 one of the bot's posts.
"""

import asyncio
import json
import random
import re
from collections import Counter
from dataclasses import dataclass, field

from bot.domain.chat import Incoming, Post
from bot.domain.people import Thread, Tier

EPOCH = 1_900_000_000
TIERS = {"olga": Tier.OWNER, "adam": Tier.ADMIN, "mia": Tier.MEMBER, "max": Tier.MEMBER, "gus": Tier.GUEST}
TOOLS = {
    "search": {"effect": "read"},
    "note": {"effect": "write", "hold": "never"},
    "send": {"effect": "egress", "approver": "requester"},
    "deploy": {"effect": "write", "approver": "admin", "targets": ["to"], "trusted": True},
    "pay": {"effect": "write", "approver": "admin", "quorum": 2},
    "drop": {"effect": "destructive", "approver": "owner"},
}
TROUBLES = {
    "crash": 0.7,
    "stop": 0.5,
    "demotion": 0.5,
    "command": 0.5,
    "edit": 0.4,
    "many deploys": 0.25,
    "pause": 0.25,
    "streaming": 0.5,
    "socket": 0.4,
    "send fault": 0.5,
    "model fault": 0.5,
    "tool fault": 0.4,
    "store fault": 0.15,
    "small window": 0.4,
    "repeated ids": 0.3,
    "tight limits": 0.3,
    "long absence": 0.3,
}
"""The share of runs that has each. A run with few has few notices that could excuse a lost message."""


def person(name):
    return f"slack:U{name.upper()}"


def name_of(key):
    return key.removeprefix("slack:U").lower()


def names(letter, text):
    return re.findall(rf"\b{letter}\d+\b", text)


def shown(post):
    """The calls on a card, as (tool, arguments). None on any other post."""
    if not post.verbatim:
        return []
    if isinstance(body := json.loads(post.verbatim), list):
        return [(call["tool"].removeprefix("t."), call["arguments"]) for call in body]
    return [(re.search(r"`t\.(\w+)`", post.text)[1], body)]


@dataclass
class Message:
    name: str
    event: Incoming
    kind: str
    """ask, talk, or the name of a command."""
    at: float
    stored: bool = False
    deleted: bool = False
    asked: tuple[float, tuple[str, ...]] | None = None
    """When the model last worked on it, and the whole request that it was part of."""
    outdated: list[str] = field(default_factory=list)
    """Wordings that were edited or deleted while it was certainly still queued."""
    stopped: bool = False
    deploy_to: str | None = None
    """A target that the model is yet to deploy to for it, whatever the dice say."""

    @property
    def author(self):
        return name_of(self.event.person)

    @property
    def thread(self):
        return self.event.thread


@dataclass
class Posted:
    thread: Thread
    key: str
    at: float
    first: Post
    now: Post | None
    changed_at: float

    @property
    def card(self):
        """What all copies of one card have in common."""
        return self.first.buttons[0].value if self.first.verbatim and self.first.buttons else None


@dataclass
class Press:
    at: float
    who: str
    label: str
    posted: Posted
    text: str = ""
    """What was typed in its form."""


@dataclass
class Call:
    name: str
    tool: str
    arguments: dict
    request: tuple[str, ...]
    more_may_be_held: bool
    tainted: bool
    """Whether the model had been shown an untrusted result when it made the call."""
    at: float
    repeats: bool = False
    runs: int = 0
    cut_off: int = 0


@dataclass
class Work:
    """A model call or a write in flight."""

    request: tuple[str, ...]
    returned: bool = False


class World:
    def __init__(self, seed):
        self.seed = seed
        self.dice = random.Random(seed)
        self.troubles = [trouble for trouble, share in TROUBLES.items() if self.dice.random() < share]
        self.window = 2000 if "small window" in self.troubles else 128_000
        self.card_seconds = self.dice.choice([90, 900])
        self.crash_rate = self.dice.choice([0.002, 0.005, 0.015])
        self.slack = 16 if "store fault" in self.troubles else 1
        """How many seconds old a check may be when it is acted on. A store that fails adds its retries."""
        self.calm = False
        self.time = asyncio.get_running_loop().time
        self.tiers = {name: [(0.0, tier)] for name, tier in TIERS.items()}
        self.messages: dict[str, Message] = {}
        self.posts: list[Posted] = []
        self.untraceable = set()
        """The keys of posts that the bot looked for when the history could not be searched."""
        self.clicks: list[Press] = []
        self.calls: dict[str, Call] = {}
        self.call_ids: dict[str, Call] = {}
        self.answers = {}
        self.used_cards = {}
        """For each card and call that it let run, who could have approved it at that moment."""
        self.writes = Counter()
        """By tool and arguments."""
        self.counts = Counter()
        self.story = []
        self.violations = []
        self._serial = 0

    def now(self):
        return EPOCH + self.time()

    def fresh(self, letter):
        self._serial += 1
        return f"{letter}{self._serial}"

    def suffers(self, trouble, chance):
        return trouble in self.troubles and not self.calm and self.dice.random() < chance

    def could(self, name, tier, since):
        """Whether the person has had that tier at any moment since then."""
        history = self.tiers[name]
        then = [had for at, had in history if at <= max(0, since)][-1]
        return max([then, *(had for at, had in history if at > since)]) >= tier

    def lowest(self, name, until):
        return min(tier for at, tier in self.tiers[name] if at <= until)

    def cards(self, call):
        """One copy of each card that shows the call, oldest first."""
        found = {}
        for posted in self.posts:
            if f'"{call.name}"' in posted.first.verbatim:
                found.setdefault(posted.card, posted)
        return list(found.values())

    def presses(self, card, *labels):
        return [press for press in self.clicks if press.label in labels and press.posted.card == card.card]

    def tell(self, line, count=None):
        self.story.append(f"{self.time():10.3f}  {line}")
        if count:
            self.counts[count] += 1

    def require(self, holds, rule, detail):
        if not holds:
            self.violations.append((rule, detail))
            self.tell(f"BROKEN: {rule}: {detail}")
