"""Modals and the Home tab."""

import time

from slack_sdk.errors import SlackObjectFormationError
from slack_sdk.models.views import View

from tests.fakes.slack import content
from tests.fakes.slack.rules import Rejected
from tests.fakes.slack.workspace import BOT_USER, SlackMessage

TRIGGER_SECONDS = 3


class ViewMethods:
    async def views_open(self, args):
        user, issued = self._slack.triggers.pop(args["trigger_id"], (None, 0))
        if user is None:
            raise Rejected("exchanged_trigger_id", "a trigger that is unknown or used")
        if time.monotonic() > issued + TRIGGER_SECONDS:
            raise Rejected("expired_trigger_id")
        view = self._slack.modals[user] = self._view(args["view"], "modal")
        return {"view": view}

    async def views_publish(self, args):
        user, view = self._user(args["user_id"])["id"], self._view(args["view"], "home")
        shown = content.read(view["blocks"])
        page = SlackMessage(view["id"], "", "", BOT_USER, "\n".join(shown.lines), time.time(), wire=view)
        page.buttons, page.pings = shown.buttons, shown.pings
        self._slack.homes[user] = page
        return {"view": view}

    def _view(self, view, type):
        try:
            View(**view).to_dict()
        except (SlackObjectFormationError, TypeError) as error:
            raise Rejected("invalid_arguments", str(error)) from None
        kinds = {block["type"] for block in view["blocks"]}
        content.validate(view["blocks"], 100)
        if view["type"] != type or "markdown" in kinds or ("input" in kinds and "submit" not in view):
            raise Rejected("invalid_arguments", "the wrong type, a markdown block, or an input and no submit")
        return {**view, "id": self._workspace.new_id("V")}
