"""What a person does to sign in: in the chat, and in a browser."""

import re

import aiohttp

from bot.domain.voice import sign_in as words


async def link_for(person, card):
    whispers = card.fake.whispers[person.id]
    before = len(whispers)
    await card.press(person, words.SIGN_IN)
    await card.fake.until(lambda: len(whispers) > before)
    return re.search(r"http://[\w.:/-]+", whispers[-1])[0]


async def browse(url, user=None, method="POST", hops=5):
    """Press Continue, and follow the redirects, as someone whom the service knows as `user`."""
    headers = {"Cookie": f"user={user}"} if user else {}
    async with aiohttp.ClientSession() as browser:
        for _ in range(hops):
            async with browser.request(method, url, headers=headers, allow_redirects=False) as page:
                if "Location" not in page.headers:
                    return await page.text()
                method, url = "GET", page.headers["Location"]
    return url


def code_on(page):
    found = re.search(r"<code>([\d ]+)</code>", page)
    return found and found[1]


async def enter(person, card, code):
    await card.fake.fill(person.id, card.post, card.buttons[words.ENTER_CODE], code)


async def sign_in(person, talk, user=None):
    card = await talk.panel(words.SIGN_IN)
    page = await browse(await link_for(person, card), user or person.name.lower())
    assert code_on(page), page
    await enter(person, card, code_on(page))
    await card.settles(words.SIGNED_IN)
