"""The people, conversations and messages of one workspace."""

import bisect
import itertools
import time
from collections import defaultdict
from dataclasses import dataclass, field

from tests.fakes.platform import Message

TEAM, APP, BOT_USER, BOT = "T0FAKE00001", "A0FAKE00001", "U0THREADHND", "B0THREADHND"
OURS = {"bot_id": BOT, "app_id": APP}


@dataclass(eq=False)
class SlackMessage(Message):
    wire: dict = field(default_factory=dict, repr=False)
    """As the API returns it."""
    unfurls: bool = False
    """Whether Slack was left free to fetch a link in it."""
    stream: object = field(default=None, repr=False)
    """Set if it began as one."""

    @property
    def streaming(self):
        return self.stream is not None and self.stream.open


@dataclass
class Conversation:
    id: str
    kind: str
    """As scopes name it: channels, groups, im or mpim."""
    members: list
    open_to: tuple = ()
    """Values of `is_restricted` whose people are all members too, whenever they were added."""
    shared: bool = False
    archived: bool = False
    joined: bool = True
    """Whether the bot is in it."""
    name: str = ""


class Workspace:
    def __init__(self):
        self.users = {BOT_USER: {"id": BOT_USER, "team_id": TEAM, "name": "threadhand", "is_bot": True}}
        self.conversations = {}
        self.dms = {}
        self.groups = {}
        self.by_ts = {}
        self.threads = defaultdict(list)
        """(place, thread) to its messages, oldest first, deleted ones included."""
        self._serial = itertools.count(1)
        self._last = 0

    def new_id(self, prefix):
        return f"{prefix}{next(self._serial):010d}"

    def new_ts(self, at=None):
        if at is None:
            micros = self._last = max(self._last + 1, time.time_ns() // 1000)
        else:
            micros = int(at * 1e6)
        while (ts := f"{micros // 10**6}.{micros % 10**6:06d}") in self.by_ts:
            micros += 1
        return ts

    def add_user(self, name, guest, outsider):
        id = self.new_id("U")
        self.users[id] = {
            "id": id,
            "team_id": "T0ELSEWHERE" if outsider else TEAM,
            "name": name.lower(),
            "real_name": name,
            "profile": {"display_name": name, "real_name": name},
            "deleted": False,
            "is_bot": False,
            "is_restricted": guest,
            "is_ultra_restricted": False,
            "tz": "Pacific/Auckland",
        }
        return id

    def add_conversation(self, kind, members, open_to=()):
        id = self.new_id("D" if kind == "im" else "C")
        self.conversations[id] = Conversation(id, kind, list(members), open_to)
        return id

    def dm(self, user):
        if user not in self.dms:
            self.dms[user] = self.add_conversation("im", [user])
        return self.dms[user]

    def staff(self):
        return [user for user in self.users.values() if user["team_id"] == TEAM]

    def members(self, conversation):
        everyone = (user["id"] for user in self.staff() if user.get("is_restricted") in conversation.open_to)
        return list(dict.fromkeys([BOT_USER, *conversation.members, *everyone]))

    def describe(self, conversation):
        kind = conversation.kind
        return {
            "id": conversation.id,
            "is_channel": kind in ("channels", "groups"),
            "is_private": kind != "channels",
            "is_im": kind == "im",
            "is_mpim": kind == "mpim",
            "is_archived": conversation.archived,
            "is_member": conversation.joined,
            "is_ext_shared": conversation.shared,
            **(
                {"user": conversation.members[0]}
                if kind == "im"
                else {"name": conversation.name or conversation.id.lower()}
            ),
        }

    def add_message(self, place, thread, author, text, wire, at=None):
        ts = self.new_ts(at)
        wire = {"type": "message", "user": author, "ts": ts, "team": TEAM, **wire}
        message = self.by_ts[ts] = SlackMessage(ts, place, thread, author, text, float(ts), wire=wire)
        siblings = self.threads[place, thread]
        bisect.insort(siblings, message, key=lambda m: m.at)
        if thread:
            wire["thread_ts"] = thread
            if parent := self.by_ts.get(thread):
                parent.wire.update(thread_ts=thread, reply_count=len(siblings), latest_reply=siblings[-1].id)
        return message

    def between(self, place, thread, oldest, latest):
        messages = self.threads.get((place, thread), [])
        start = bisect.bisect_right(messages, oldest, key=lambda m: m.at)
        return [m for m in messages[start:] if m.at < latest and not m.deleted]
