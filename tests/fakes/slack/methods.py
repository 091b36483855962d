"""The Web API's methods. Each takes the request's arguments and returns the response's fields."""

import contextlib
import math
import time

from aiohttp import web

from tests.fakes.slack import content
from tests.fakes.slack.rules import KINDS, Rejected
from tests.fakes.slack.streams import StreamMethods
from tests.fakes.slack.views import ViewMethods
from tests.fakes.slack.workspace import BOT, BOT_USER, OURS, TEAM


def truthy(value):
    return value in (True, "1", "true")


def readable(body):
    with contextlib.suppress(UnicodeDecodeError):
        return body.decode()
    return body


class Methods(StreamMethods, ViewMethods):
    def __init__(self, slack):
        self._slack = slack
        self._workspace = slack.workspace
        self._uploads = {}

    async def apps_connections_open(self, args):
        return {"url": self._slack.sockets.new_url()}

    async def auth_test(self, args):
        return {"team": "Fake", "team_id": TEAM, "user": "threadhand", "user_id": BOT_USER, "bot_id": BOT}

    async def chat_postMessage(self, args):
        place, shown = self._writable(args["channel"]), content.show(args)
        wire = {**OURS, "text": args.get("text") or ""}
        self._tag(wire, args)
        message = self._slack.record(place, args.get("thread_ts") or "", BOT_USER, "", wire)
        self._fill(message, shown, args)
        off = all(args.get(flag) in (False, "0", "false") for flag in ("unfurl_links", "unfurl_media"))
        message.unfurls = "://" in message.text and not off
        await self._slack.announce(message)
        return {"channel": place, "ts": message.id, "message": message.wire}

    async def chat_update(self, args):
        message = self._settled(args, "cant_update_message")
        if len(args.get("text") or "") > 4000:
            raise Rejected("msg_too_long", "over 4,000 characters of text in an update")
        before = dict(message.wire)
        self._fill(message, content.show(args), args)
        self._tag(message.wire, args)
        await self._slack.announce_change(message, before)
        return {"channel": message.place, "ts": message.id, "message": message.wire}

    async def chat_delete(self, args):
        message = self._settled(args, "cant_delete_message")
        message.deleted = True
        await self._slack.announce_change(message, message.wire)
        return {"channel": message.place, "ts": message.id}

    async def chat_postEphemeral(self, args):
        self._writable(args["channel"])
        self._slack.whispers[args["user"]].append("\n".join(content.show(args).lines))
        return {"message_ts": self._workspace.new_ts()}

    async def respond(self, request):
        """A command's `response_url`."""
        args = await request.json()
        if args.get("response_type", "ephemeral") != "ephemeral" or "Authorization" in request.headers:
            self._slack.violations.append("a response that is public, or carries a token")
        self._slack.whispers[request.match_info["user"]].append("\n".join(content.show(args).lines))
        self._slack.changed()
        return web.Response(text="ok")

    async def conversations_history(self, args):
        return self._messages(self._between(args, "")[::-1], args)

    async def conversations_replies(self, args):
        parent = self._workspace.by_ts.get(args["ts"])
        if parent is None or parent.place != args["channel"]:
            raise Rejected("thread_not_found")
        page = self._messages(self._between(args, parent.id), args)
        # The parent heads every page, whatever `oldest` says.
        return {**page, "messages": [self._wire(parent, args), *page["messages"]]}

    async def conversations_info(self, args):
        return {"channel": self._workspace.describe(self._conversation(args["channel"]))}

    async def conversations_members(self, args):
        return self._page("members", self._workspace.members(self._conversation(args["channel"])), args)

    async def conversations_open(self, args):
        if self._user(args["users"]).get("deleted"):
            raise Rejected("user_disabled")
        return {"channel": {"id": self._workspace.dm(args["users"])}}

    async def files_getUploadURLExternal(self, args):
        if not int(args["length"]):
            raise Rejected("invalid_arguments", "an empty file")
        id = self._workspace.new_id("F")
        self._uploads[id] = {"name": args["filename"]}
        return {"file_id": id, "upload_url": f"{self._slack.url}/upload/{id}"}

    async def upload(self, request):
        body = self._uploads[request.match_info["id"]]["body"] = await request.read()
        return web.Response(text=f"OK - {len(body)}")

    async def files_completeUploadExternal(self, args):
        place = self._writable(args["channel_id"])
        if any("body" not in self._uploads.get(file["id"], ()) for file in args["files"]):
            raise Rejected("file_not_found", "a file that was not uploaded, or is already complete")
        uploads = [{**file, **self._uploads.pop(file["id"])} for file in args["files"]]
        files = [{"id": f["id"], "name": f["name"], "title": f.get("title") or f["name"]} for f in uploads]
        comment = args.get("initial_comment", "")
        wire = {**OURS, "subtype": "file_share", "text": comment, "files": files}
        message = self._slack.record(place, args.get("thread_ts") or "", BOT_USER, comment, wire)
        message.files = {file["name"]: readable(file["body"]) for file in uploads}
        message.pings = content.pings(comment)
        await self._slack.announce(message)
        return {"files": files}

    async def files_info(self, args):
        if args["file"] not in self._slack.files.info:
            raise Rejected("file_not_found")
        return {"file": self._slack.files.info[args["file"]]}

    async def reactions_add(self, args):
        message = self._message(args["channel"], args["timestamp"])
        if args["name"] in message.reactions:
            raise Rejected("already_reacted")
        message.reactions.append(args["name"])
        message.seen |= args["name"] == "eyes"
        return {}

    async def reactions_remove(self, args):
        reactions = self._message(args["channel"], args["timestamp"]).reactions
        if args["name"] not in reactions:
            raise Rejected("no_reaction")
        reactions.remove(args["name"])
        return {}

    async def usergroups_users_list(self, args):
        if args["usergroup"] not in self._workspace.groups:
            raise Rejected("no_such_subteam")
        return {
            "users": [id for id in self._workspace.groups[args["usergroup"]] if not self._user(id)["deleted"]]
        }

    async def users_conversations(self, args):
        kinds = {KINDS[type] for type in args.get("types", "public_channel").split(",")}
        found = [c for c in self._workspace.conversations.values() if c.kind in kinds and c.joined]
        found = [c for c in found if not (c.archived and truthy(args.get("exclude_archived")))]
        return self._page("channels", [self._workspace.describe(c) for c in found], args)

    async def users_info(self, args):
        return {"user": self._user(args["user"])}

    async def users_list(self, args):
        return self._page("members", self._workspace.staff(), args)

    def _user(self, id):
        if id not in self._workspace.users:
            raise Rejected("user_not_found")
        return self._workspace.users[id]

    def _conversation(self, id):
        if id not in self._workspace.conversations:
            raise Rejected("channel_not_found")
        return self._workspace.conversations[id]

    def _writable(self, id):
        if self._conversation(id).archived:
            raise Rejected("is_archived")
        if not self._conversation(id).joined:
            raise Rejected("not_in_channel")
        return id

    def _message(self, place, ts):
        message = self._workspace.by_ts.get(ts)
        if message is None or message.deleted or message.place != place:
            raise Rejected("message_not_found")
        return message

    def _own(self, args, code):
        message = self._message(args["channel"], args["ts"])
        if message.author != BOT_USER:
            raise Rejected(code, "someone else's message")
        return message

    def _settled(self, args, code):
        """Deleting a running stream is undocumented, so assume the worst."""
        message = self._own(args, code)
        if message.streaming:
            raise Rejected("streaming_state_conflict")
        return message

    def _tag(self, wire, args):
        metadata = args.get("metadata")
        if metadata and self._slack.keeps_metadata and "." not in metadata["event_type"]:
            wire["metadata"] = metadata

    def _fill(self, message, shown, args):
        message.text, message.buttons = "\n".join(shown.lines), shown.buttons
        message.pings |= shown.pings
        message.versions.append((time.monotonic(), message.text))
        message.wire.update(text=args.get("text") or "", blocks=args.get("blocks") or [])

    def _between(self, args, thread):
        oldest, latest = float(args.get("oldest") or 0), float(args.get("latest") or math.inf)
        return self._workspace.between(self._conversation(args["channel"]).id, thread, oldest, latest)

    def _messages(self, messages, args):
        page = self._page("messages", messages, args)
        return {**page, "messages": [self._wire(message, args) for message in page["messages"]]}

    def _wire(self, message, args):
        if "metadata" not in message.wire or truthy(args.get("include_all_metadata")):
            return message.wire
        return {**message.wire, "metadata": {"event_type": message.wire["metadata"]["event_type"]}}

    def _page(self, name, items, args):
        """A cursor names the next item, so that it holds while items are added."""
        ids = [getattr(item, "id", None) or (item if isinstance(item, str) else item["id"]) for item in items]
        cursor = args.get("cursor")
        if cursor and cursor not in ids:
            raise Rejected("invalid_cursor")
        start = ids.index(cursor) if cursor else 0
        end = start + min(int(args.get("limit") or 100), self._slack.page_size)
        following = ids[end] if end < len(ids) else ""
        return {
            name: items[start:end],
            "has_more": bool(following),
            "response_metadata": {"next_cursor": following},
        }
