"""The streaming methods, and the agent pane's status."""

import time
from dataclasses import dataclass, field

from slack_sdk.errors import SlackObjectFormationError
from slack_sdk.models.messages.chunk import Chunk

from tests.fakes.slack import content
from tests.fakes.slack.rules import Rejected
from tests.fakes.slack.workspace import BOT_USER, OURS

LIFETIME_SECONDS = 300
"""On the real clock at any `speed`, as the adapter's is."""


@dataclass
class Stream:
    mode: str
    """`chunks` or `markdown_text`, which may not be mixed."""
    expires: float
    text: str = ""
    blocks: list = field(default_factory=list)
    tasks: dict = field(default_factory=dict)
    closed: str = ""
    """The error for another append."""

    @property
    def open(self):
        return not self.closed and time.monotonic() < self.expires


class StreamMethods:
    async def chat_startStream(self, args):
        place, thread = self._writable(args["channel"]), args["thread_ts"]
        if thread not in self._workspace.by_ts:
            raise Rejected("invalid_thread_ts", "a stream outside a thread")
        if self._conversation(place).kind != "im":
            reader = self._user(args["recipient_user_id"])
            if args["recipient_team_id"] != reader["team_id"]:
                raise Rejected("user_not_found", "a recipient with another's team")
        if not self._slack.streams:
            raise Rejected("channel_type_not_supported")
        stream = Stream(_mode(args), time.monotonic() + LIFETIME_SECONDS)
        view = _extended(stream, args)
        message = self._slack.record(place, thread, BOT_USER, "", dict(OURS))
        message.stream = stream
        self._fill(message, *view)
        await self._slack.announce(message)
        return {"channel": place, "ts": message.id}

    async def chat_appendStream(self, args):
        message = self._streaming(args)
        if not (args.get("chunks") or args.get("markdown_text")):
            raise Rejected("no_text", "an empty append")
        self._fill(message, *_extended(message.stream, args))
        return {"channel": message.place, "ts": message.id}

    async def chat_stopStream(self, args):
        message = self._streaming(args)
        before = dict(message.wire)
        self._fill(message, *_extended(message.stream, args))
        self._tag(message.wire, args)
        message.stream.closed = "message_not_in_streaming_state"
        if self._slack.agent_pane:
            self._slack.statuses[message.place, message.thread] = args.get("session_status", "active")
        await self._slack.announce_change(message, before)
        return {"channel": message.place, "ts": message.id, "message": message.wire}

    async def agents_sessions_setStatus(self, args):
        if not self._slack.agent_pane or args["thread_ts"] not in self._workspace.by_ts:
            raise Rejected("feature_disabled", "a status without the agent pane, or outside a thread")
        if args["status"] not in ("active", "processing", "suspended", "closed"):
            raise Rejected("invalid_arguments", "no such status")
        self._slack.statuses[args["channel_id"], args["thread_ts"]] = args["status"]
        return {"status": args["status"]}

    def _streaming(self, args):
        message = self._own(args, "message_not_owned_by_app")
        if not message.streaming:
            raise Rejected((message.stream and message.stream.closed) or "message_not_in_streaming_state")
        return message


def _mode(args):
    return "markdown_text" if "markdown_text" in args else "chunks"


def _extended(stream, args):
    """Add to the stream. Returns what a reader sees, which leaves out finished tasks, and the wire form."""
    if _mode(args) != stream.mode and args.get(_mode(args)):
        raise Rejected("streaming_mode_mismatch", "chunks and markdown_text in one stream")
    text, blocks, tasks = stream.text + args.get("markdown_text", ""), list(stream.blocks), dict(stream.tasks)
    for chunk in args.get("chunks", ()):
        _validate(chunk)
        match chunk["type"]:
            case "markdown_text":
                text += chunk["text"]
            case "blocks":
                blocks += chunk["blocks"]
            case "task_update":
                tasks[chunk["id"]] = chunk
    blocks += args.get("blocks", ())
    wire = {"text": text, "blocks": [*blocks, *([{"type": "markdown", "text": text}] if text else [])]}
    shown = content.show({"blocks": wire["blocks"]}) if wire["blocks"] else content.Shown()
    for task in tasks.values():
        shown.pings |= content.pings(task["title"], bare=True)
        shown.lines += [task["title"]] if task["status"] == "in_progress" else []
    stream.text, stream.blocks, stream.tasks = text, blocks, tasks
    return shown, wire


def _validate(chunk):
    try:
        Chunk.parse(chunk).to_dict()
    except (SlackObjectFormationError, TypeError, AttributeError) as error:
        raise Rejected("invalid_chunks", f"{error}: {chunk}") from None
    known = chunk.get("status", "pending") in ("pending", "in_progress", "complete", "error")
    if not known or not 0 < len(chunk.get("title", "-")) <= 256 or chunk.get("text") == "":
        raise Rejected("invalid_chunks", str(chunk))
