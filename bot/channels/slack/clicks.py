"""From buttons, forms, slash commands and the pane's stop button to clicks."""

import json
from dataclasses import dataclass

from bot.channels.slack import mrkdwn
from bot.channels.slack.api import Json
from bot.channels.slack.incoming import key, parent_of
from bot.domain.chat import COMMAND, EDIT_FORM, Click
from bot.domain.people import Thread

TITLE_LIMIT = 24
_FIELD = "text"
_HOME = "home-"


@dataclass(frozen=True, slots=True)
class Press:
    click: Click
    label: str
    trigger: str
    verbatim: str


def on_home(click: Click) -> bool:
    return click.id.startswith(_HOME)


def from_action(body: Json) -> Press | None:
    match body:
        case {"channel": {"id": channel}, "message": message}:
            thread, origin = Thread(key(channel), parent_of(message)), ""
        case {"channel": {"id": channel}, "container": container}:  # Only its reader can see the message.
            thread, origin = Thread(key(channel), container.get("thread_ts", "")), ""
        case {"view": {"type": "home", "private_metadata": place}}:
            thread, origin = Thread(place), _HOME
        case _:
            return None
    match body:
        case {"user": {"id": user}, "actions": [{"value": value, "action_ts": ts} as button]}:
            click = Click(f"{origin}{user}-{ts}", thread, key(user), value)
            return Press(
                click,
                button.get("text", {}).get("text", "…"),
                body["trigger_id"],
                _verbatim(body.get("message", {})),
            )
    return None


def _verbatim(message: Json) -> str:
    """The post's last code block. Slack may have turned parts of it into links."""
    parts = [part for block in message.get("blocks", ()) for part in block.get("elements", ())]
    code = [part["elements"] for part in parts if part["type"] == "rich_text_preformatted"]
    return "".join(piece.get("text") or piece.get("url", "") for piece in code[-1]) if code else ""


def form(press: Press) -> Json:
    """It carries all that its submission needs, so it outlives the process."""
    click, label = press.click, press.label
    title = label if len(label) <= TITLE_LIMIT else f"{label[: TITLE_LIMIT - 1]}…"
    field = {"type": "plain_text_input", "action_id": _FIELD, "multiline": True, "focus_on_load": True}
    if press.verbatim and click.value.startswith(EDIT_FORM):
        field["initial_value"] = press.verbatim
    return {
        "type": "modal",
        "callback_id": "form",
        "private_metadata": json.dumps([click.id, click.thread.place, click.thread.id, click.value]),
        "title": _plain(title),
        "submit": _plain("Send"),
        "blocks": [{"type": "input", "block_id": _FIELD, "label": _plain(label), "element": field}],
    }


def from_submission(body: Json) -> Click:
    view = body["view"]
    id, place, thread, value = json.loads(view["private_metadata"])
    text = view["state"]["values"][_FIELD][_FIELD]["value"] or ""
    return Click(id, Thread(place, thread), key(body["user"]["id"]), value, text)


def from_command(body: Json) -> Click:
    thread = Thread(key(body["channel_id"]), body.get("thread_ts", ""))
    return Click(body["trigger_id"], thread, key(body["user_id"]), COMMAND, mrkdwn.as_typed(body["text"]))


def from_stop(event: Json, event_id: str) -> Click:
    thread = Thread(key(event["channel"]), event["thread_ts"])
    return Click(event_id, thread, key(event["user"]), COMMAND, "stop")


def _plain(text: str) -> Json:
    return {"type": "plain_text", "text": text}
