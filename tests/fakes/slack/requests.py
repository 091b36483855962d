"""Events, clicks and commands as signed HTTP requests, in place of Socket Mode."""

import asyncio
import hmac
import io
import json
import socket
import time
from urllib.parse import urlencode

import aiohttp

FORM = "application/x-www-form-urlencoded"


class Requests:
    def __init__(self, slack):
        self._slack = slack
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.listen = f"127.0.0.1:{probe.getsockname()[1]}"
        self.secret = "loopback-signing-secret"
        self.statuses = []
        """Of the bot's answers to events. None where it was not listening."""
        self._in_order = asyncio.Lock()
        self._sending = set()

    async def event(self, payload):
        self._sending.add(task := asyncio.create_task(self._deliver(json.dumps(payload))))
        task.add_done_callback(self._sending.discard)

    async def interact(self, type, payload):
        fields = payload if type == "slash_commands" else {"payload": json.dumps(payload)}
        return (await self.send(urlencode(fields), FORM))[0] == 200

    async def send(self, body, content_type="application/json", secret=None, age=0):
        """Return the status and text of the bot's answer."""
        timestamp, body = str(int(time.time() - age)), body if isinstance(body, bytes) else body.encode()
        signed = hmac.new((secret or self.secret).encode(), f"v0:{timestamp}:".encode() + body, "sha256")
        headers = {
            "Content-Type": content_type,
            "X-Slack-Request-Timestamp": timestamp,
            "X-Slack-Signature": f"v0={signed.hexdigest()}",
        }
        url, data = f"http://{self.listen}/slack/events", aiohttp.BytesIOPayload(io.BytesIO(body))
        try:
            async with aiohttp.request("POST", url, data=data, headers=headers) as response:
                return response.status, await response.text()
        except aiohttp.ClientConnectionError:
            return None, ""

    def stop(self):
        for task in self._sending:
            task.cancel()

    async def _deliver(self, body):
        async with self._in_order:
            self.statuses.append((await self.send(body))[0])
        self._slack.changed()
