"""The web console, in a story."""

import html
import re

from bot.store import console

ROOT = "/console"


async def link(api, person):
    return api.url + await api.db.run(console.new_link, person.key, api.world.clock())


class Tab:
    """One person's browser, without scripts."""

    def __init__(self, api, cookie=""):
        self.api, self.headers, self.csrf = api, {"Cookie": cookie}, ""

    @staticmethod
    async def of(api, person):
        return await Tab.at(api, await link(api, person))

    @staticmethod
    async def at(api, url):
        response = await api.nobody.post(url, headers={"Cookie": ""})
        assert response.status_code == 303, response.text
        tab = Tab(api, response.headers["set-cookie"].partition(";")[0])
        tab.csrf = re.search(r'name="csrf" value="(\w+)"', (await tab.get("/approvals")).text)[1]
        return tab

    async def get(self, path, **params):
        return await self.api.nobody.get(ROOT + path, params=params or None, headers=self.headers)

    async def post(self, path, headers=None, **fields):
        data, headers = {"csrf": self.csrf, **fields}, self.headers | (headers or {})
        return await self.api.nobody.post(ROOT + path, data=data, headers=headers)

    def stream(self, path):
        return self.api.nobody.stream("GET", ROOT + path, headers=self.headers)

    async def read(self, path, **params):
        response = await self.get(path, **params)
        assert response.status_code == 200, response.text
        return text_of(response)

    async def led_to(self, response):
        """The path that a form has led to."""
        assert response.status_code == 303, response.text
        await self.api.world.bot.idle()
        return response.headers["location"].removeprefix(ROOT)


def text_of(response):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", response.text)).split())
