"""The floor: a turn written by hand on aiohttp and sqlite3, with no SDK, policy, retries or recovery.

It commits the message before it acknowledges it, then each step, with full durability.
"""

import asyncio
import csv
import html
import io
import itertools
import json
import sqlite3
import sys
from pathlib import Path

import aiohttp
import uvloop
from aiohttp import web

DISCORD_POST = 1900


class Mcp:
    async def start(self, command):
        pipe = asyncio.subprocess.PIPE
        self._server = await asyncio.create_subprocess_exec(*command, stdin=pipe, stdout=pipe)
        self._ids, self._waiting = itertools.count(), {}
        self._reader = asyncio.create_task(self._read())
        client = {"name": "bare", "version": "1"}
        await self.ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        self._send(method="notifications/initialized")

    def _send(self, **message):
        self._server.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")

    async def _read(self):
        async for line in self._server.stdout:
            answer = json.loads(line)
            self._waiting.pop(answer["id"]).set_result(answer["result"])

    def ask(self, method, **params):
        self._send(id=(id := next(self._ids)), method=method, params=params)
        return self._waiting.setdefault(id, asyncio.Future())


async def choices(response):
    rest = b""
    async for chunk in response.content.iter_any():
        *lines, rest = (rest + chunk).split(b"\n")
        for event in json.loads(
            b"[%s]" % b",".join(line[6:] for line in lines if line.startswith(b"data: {"))
        ):
            for choice in event["choices"]:
                yield choice


class Bot:
    def __init__(self, settings, http, mcp, tools):
        self.settings, self.http, self.mcp, self.tools = settings, http, mcp, tools
        self.db = sqlite3.connect("bare.db")
        self.db.executescript(
            "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; CREATE TABLE log (thread, message);"
            "CREATE INDEX by_thread ON log (thread)"
        )

    def save(self, thread, *messages):
        with self.db:
            self.db.executemany("INSERT INTO log VALUES (?, ?)", [(thread, json.dumps(m)) for m in messages])

    def history(self, thread):
        rows = self.db.execute("SELECT message FROM log WHERE thread = ? ORDER BY rowid", [thread])
        return [json.loads(message) for (message,) in rows]

    async def page(self, request):
        rows = self.db.execute("SELECT message FROM log LIMIT ?", [int(request.query["rows"])])
        return web.json_response([json.loads(message) for (message,) in rows])

    async def complete(self, messages):
        model, texts, calls = self.settings["model"], [], {}
        body = {"model": model["name"], "messages": messages, "tools": self.tools, "stream": True}
        async with self.http.post(model["url"], json=body, headers=model["headers"]) as response:
            async for choice in choices(response):
                texts.append(choice["delta"].get("content") or "")
                for part in choice["delta"].get("tool_calls", ()):
                    if (call := calls.setdefault(part["index"], part)) is not part:
                        call["function"]["arguments"] += part["function"]["arguments"]
        reply = {"role": "assistant", "content": "".join(texts)}
        return reply | ({"tool_calls": list(calls.values())} if calls else {})

    async def run(self, call):
        name, arguments = call["function"]["name"], json.loads(call["function"]["arguments"])
        result = await self.mcp.ask("tools/call", name=name, arguments=arguments)
        return {"role": "tool", "tool_call_id": call["id"], "content": result["content"][0]["text"]}

    async def answer(self, thread, urls):
        for url in urls:
            async with self.http.get(url, headers=self.settings["headers"]) as response:
                Path(f"{thread}.csv").write_bytes(content := await response.read())
            rows = sum(1 for _ in csv.reader(io.StringIO(content.decode())))
            self.save(thread, {"role": "user", "content": f"A file of {rows} rows"})
        messages = self.history(thread)
        while True:
            reply = await self.complete(messages)
            step = [reply, *[await self.run(call) for call in reply.get("tool_calls", ())]]
            self.save(thread, *step)
            if len(step) == 1:
                return reply["content"]
            messages += step

    async def api(self, path, **body):
        url, headers = self.settings["api"] + path, self.settings["headers"]
        async with self.http.post(url, json=body, headers=headers) as response:
            return await response.json()

    async def slack(self, tasks):
        async def reply(event, thread):
            text = await self.answer(
                thread, [file["url_private_download"] for file in event.get("files", ())]
            )
            await self.api(
                "chat.postMessage",
                channel=event["channel"],
                thread_ts=thread,
                text=html.escape(text, quote=False),
            )

        headers = {"Authorization": f"Bearer {self.settings['app_token']}"}
        opened = await self.http.post(f"{self.settings['api']}apps.connections.open", headers=headers)
        socket = await self.http.ws_connect((await opened.json())["url"])
        async for frame in socket:
            envelope = frame.json()
            event = envelope.get("payload", {}).get("event", {})
            if event.get("type") == "app_mention":
                thread = event.get("thread_ts", event["ts"])
                self.save(thread, {"role": "user", "content": event["text"]})
                tasks.create_task(reply(event, thread))
            if "envelope_id" in envelope:
                await socket.send_json({"envelope_id": envelope["envelope_id"]})

    async def discord(self, tasks):
        async def reply(message, id):
            text = await self.answer(id, [file["url"] for file in message["attachments"]])
            await self.api(f"/channels/{message['channel_id']}/messages/{id}/threads", name="A question")
            for start in range(0, len(text), DISCORD_POST):
                await self.api(f"/channels/{id}/messages", content=text[start : start + DISCORD_POST])

        socket = await self.http.ws_connect(self.settings["gateway"])
        await socket.send_json(
            {"op": 2, "d": {"token": self.settings["token"], "intents": 1 << 15 | 1 << 9 | 1}}
        )
        async for frame in socket:
            event = frame.json()
            if event.get("t") == "MESSAGE_CREATE" and (message := event["d"])["mentions"]:
                self.save(message["id"], {"role": "user", "content": message["content"]})
                tasks.create_task(reply(message, message["id"]))


async def main(settings):
    await (mcp := Mcp()).start(settings["mcp"])
    tools = [
        {"type": "function", "function": {"name": tool["name"], "parameters": tool["inputSchema"]}}
        for tool in (await mcp.ask("tools/list"))["tools"]
    ]
    async with aiohttp.ClientSession() as http, asyncio.TaskGroup() as tasks:
        bot, app = Bot(settings, http, mcp, tools), web.Application()
        app.router.add_get("/", bot.page)
        await (runner := web.AppRunner(app, access_log=None)).setup()
        await web.TCPSite(runner, *settings["listen"].split(":")).start()
        await getattr(bot, settings["platform"])(tasks)


if __name__ == "__main__":
    uvloop.run(main(json.loads(sys.argv[1])))
