"""The bot's HTTP server, in a story."""

import socket

import httpx2

from bot.store import tokens


def listen(world, **settings):
    """Turn on `[http]` at a free loopback port, from the next start. Returns the server's URL."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    world.configure(http={"listen": address, **settings})
    return f"http://{address}"


class Api:
    """The API as its callers see it. Make it before the bot starts."""

    def __init__(self, world, **settings):
        self.world, self.url = world, listen(world, **settings)
        self.nobody = httpx2.AsyncClient(base_url=self.url, trust_env=False, verify=False, timeout=20)
        self._secrets = {}

    async def __aenter__(self):
        return self

    async def __aexit__(self, *_):
        await self.nobody.aclose()

    @property
    def db(self):
        return self.world.bot.app.services.db

    async def headers(self, person):
        if person and person.key not in self._secrets:
            _, self._secrets[person.key] = await self.db.run(
                tokens.create, person.key, "", self.world.clock()
            )
        return {"Authorization": f"Bearer {self._secrets[person.key]}"} if person else {}

    async def request(self, person, method, path, headers=None, **options):
        headers = await self.headers(person) | (headers or {})
        return await self.nobody.request(method, f"/v1{path}", headers=headers, **options)

    async def get(self, person, path, **params):
        return ok(await self.request(person, "GET", path, params=params))

    async def post(self, person, path, key=None, **body):
        """Returns the response, which may be a refusal."""
        return await self.request(person, "POST", path, key and {"Idempotency-Key": key}, json=body)

    async def say(self, person, talk, text, *steps, wait=10, **options):
        """In the API conversation whose key is the talk's tag."""
        talk.plan(*steps)
        body = {"key": talk.tag, "text": f"{text} {talk.tag}", "wait": wait, **options}
        return ok(await self.request(person, "POST", "/conversations", json=body))

    async def outcome(self, person, sent):
        return await self.get(
            person, f"/conversations/{sent['conversation']}/messages/{sent['message']}", wait=10
        )

    async def events(self, person, conversation):
        await self.world.bot.idle()
        return (await self.get(person, f"/conversations/{conversation}/events"))["events"]


def ok(response):
    assert response.is_success, response.text
    return response.json()
