"""A data folder that is filled through the store's own transactions, with no engine."""

import subprocess
from dataclasses import replace
from itertools import count

from bot.agent import prompt
from bot.domain.messages import (
    Outcome,
    Reply,
    Said,
    Summary,
    ToolCall,
    ToolResult,
    Usage,
    UserText,
    audience_of,
    trust_floor,
)
from bot.domain.people import Speaker, Thread, Tier, Trust
from bot.store import audit, audit_reading, conversations, inbox, log, turns
from bot.store.audit import Kind

ANN, BOB = Speaker("slack:UANN", "Annabel", Tier.MEMBER), Speaker("slack:UBOB", "Robert", Tier.MEMBER)
OLGA, GIL = Speaker("slack:UOLGA", "Olga", Tier.OWNER), Speaker("slack:UGIL", "Gilbert", Tier.GUEST)
_numbers = count(1)


def contents(file):
    """Another process reads the database. Closing one of its files here would drop SQLite's locks on it."""
    if file.name.startswith("threadhand.db"):
        return subprocess.run(["cat", file], check=True, stdout=subprocess.PIPE).stdout
    return file.read_bytes()


def on_disk(data, text):
    files = (file for file in data.rglob("*") if file.is_file())
    return any(text in file.name or text.encode() in contents(file) for file in files)


class Folder:
    def __init__(self, data, session):
        self.data, self.session, self.run = data, session, session.run

    def holds(self, text):
        return on_disk(self.data, text)

    def stores(self, text):
        """In a row. Only `erase` also rebuilds the file, in whose unused space a stray copy can lie."""
        return self.run(lambda conn: any(text in line for line in conn.connection.iterdump()))

    def record(self, kind, person=ANN.person, at=1000, **fields):
        self.run(audit.record, audit.Entry(at, kind, person, **fields))

    def entries(self):
        return self.run(audit_reading.page, audit_reading.Filter(), 0)

    def is_intact(self):
        return isinstance(self.run(audit_reading.verify), audit_reading.Head)

    def sql(self, statement, *values):
        self.run(lambda conn: conn.exec_driver_sql(statement, values).close())

    def thread(self, starter=ANN, title="", direct=False, at=1000):
        thread = Thread(f"slack:C{next(_numbers)}", "" if direct else "1.1")
        made = self.run(
            conversations.create, thread, title=title, starter=starter.person, at=at, direct=direct
        )
        return Log(self, made.id)


class Log:
    def __init__(self, folder, id):
        self.folder, self.id, self.run = folder, id, folder.run
        self.turn = None

    @property
    def conversation(self):
        return self.run(conversations.get, self.id)

    @property
    def context(self):
        return self.run(log.read, self.id, self.conversation.context_from)

    @property
    def standing(self):
        return trust_floor(context := self.context), audience_of(context)

    @property
    def request(self):
        """What the model would be sent next, once it is known to be valid."""
        messages, open_calls = prompt.messages(self.context, self.folder.data), []
        assert not messages or isinstance(messages[0], UserText)
        for message in messages:
            if isinstance(message, ToolResult):
                assert message.call_id == open_calls.pop(0)
            else:
                assert not open_calls
                open_calls = [call.id for call in message.calls] if isinstance(message, Reply) else []
        assert not open_calls
        return repr(messages)

    def append(self, *entries):
        end = self.run(log.end, self.id) or self.conversation.context_from
        self.run(log.append, self.id, self.turn.id, end, entries)

    def item(self, speaker, text, state, at=1000, key=None):
        key = key or f"slack:C:{next(_numbers)}"
        return self.run(inbox.add, key, self.id, inbox.Kind.ASK, state, speaker.person, text, at)

    def ask(self, speaker, text, at=1000, file=None, state=turns.State.ENDED, key=None):
        """Start a turn, and return the message's inbox id."""
        item = self.item(speaker, "", inbox.State.DONE, at, key)
        files = (f"files/{self.id}/0/workspace/{file}",) if file else ()
        for path in (self.folder.data / name for name in files):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        said = Said(speaker, text, at, item.id, files=files, trust=Trust(speaker.tier))
        turn = turns.TurnRecord(
            self.id, f"r{item.id}", turns.Purpose.ANSWER, state, speaker, at, speaker.person, at
        )
        if state is not turns.State.ENDED:
            turn = replace(turn, checkpoint=turns.Checkpoint(asked=(said,)))
        self.turn = self.run(turns.add, turn)
        self.append(said)
        return item.id

    def answer(self, text="Noted.", **fields):
        self.append(Reply(text, usage=Usage(input=50), **fields))

    def look_up(self, text, trust=Trust.OWNER, audience=Tier.GUEST):
        """A read whose arguments, result, stored result and audit entry all hold the text."""
        call = ToolCall(f"call{next(_numbers):09}", "search", f'{{"q": "{text}"}}')
        self.append(Reply("", (call,)), ToolResult(call.id, call.name, text, Outcome.DONE, trust, audience))
        self.run(log.keep_result, self.id, call.id, text * 50)
        about = {"conversation": self.id, "tool": "search", "call": call.id, "content": {"q": text}}
        self.folder.record(Kind.DONE, self.turn.speaker.person, self.turn.asked_at, **about)

    def summarise(self, keep=0):
        """As a model would that leaves nothing out. `keep` entries stay as the tail."""
        context, first = self.context, self.conversation.context_from
        cut = len(context) - keep
        while cut > 0 and cut < len(context) and isinstance(context[cut], ToolResult | Summary):
            cut -= 1
        if cut <= 0:
            return
        earlier = [entry for entry in context if isinstance(entry, Summary)][-1:]
        covered = [*earlier, *(entry for entry in context[:cut] if not isinstance(entry, Summary))]
        text = " ".join(["Gist:", *(entry.text for entry in covered)])
        self.append(
            Summary(text, trust=trust_floor(covered), audience=audience_of(covered), until=first + cut)
        )
        self.run(conversations.update, self.id, context_from=first + cut)

    def start_afresh(self):
        end = self.run(log.end, self.id) or self.conversation.context_from
        self.run(conversations.update, self.id, context_from=end, era_from=end)
