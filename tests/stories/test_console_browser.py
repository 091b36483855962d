"""The web console in headless Chromium. Everything that a person, a model or a tool can write is hostile."""

import os
import re
import shutil

import pytest
import pytest_asyncio
from playwright.async_api import async_playwright, expect

from tests.cli.command import started
from tests.fakes.model import Call
from tests.needs import need
from tests.stories.console import link
from tests.stories.runners import InProcess
from tests.stories.web import Api
from tests.stories.world import opened

pytestmark = pytest.mark.asyncio(loop_scope="module")
shared = pytest_asyncio.fixture(scope="module", loop_scope="module")
expect.set_options(timeout=20_000)

HOSTILE = "'\"></textarea></title><img id=pwn src=/beacon><script>pwn()</script>"
FLAGS = ("gpu", "quic", "background-networking", "component-update", "sync")


@shared
async def browser():
    need(chromium := os.environ.get("CHROMIUM") or shutil.which("chromium"), "chromium")
    async with async_playwright() as playwright:
        flags = [f"--disable-{flag}" for flag in FLAGS]
        async with await playwright.chromium.launch(executable_path=chromium, args=flags) as browser:
            yield browser


@shared
async def api(browser, tmp_path_factory, tracker):
    async with (
        opened(tmp_path_factory.mktemp("console"), tracker, InProcess, ["slack"]) as world,
        Api(world) as api,
    ):
        team = world.teams["slack"]
        team.mal = team.person(HOSTILE[:45])
        place = team.fake.key(team.thread().place)
        await world.start(
            people={"owner": [team.olga.key, team.mal.key]},
            schedules={
                "standup": {"every": "2h", "prompt": HOSTILE, "post_to": place, "run_as": team.mal.key}
            },
        )
        yield api


@pytest.fixture
def squad(api):
    return api.world.teams["slack"]


@pytest_asyncio.fixture(loop_scope="module")
async def page(browser):
    """Fails the test if the content security policy had to step in, or anything was fetched from markup."""
    async with await browser.new_context() as context:
        page, faults = await context.new_page(), []
        page.on("pageerror", faults.append)
        page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        page.on(
            "request", lambda request: "beacon" in request.url.partition("?")[0] and faults.append(request)
        )
        yield page
        assert not faults


async def sign_in(page, url):
    await page.goto(url)
    await page.get_by_role("button", name="Sign in").press("Enter")
    await page.wait_for_url("**/approvals")


async def stays_text(page, where, text=HOSTILE):
    await expect(page.locator(where).filter(has_text=text).first).to_be_attached()
    assert not await page.locator(
        "#pwn, body script, img:not([src*='/static/']), a[href^=javascript]"
    ).count()


async def test_sign_in_from_chat_and_out_again(page, api, squad):
    await page.goto(f"{api.url}/console")
    await expect(page.get_by_text("You are not signed in.")).to_be_visible()
    dm = squad.dm(squad.mal)
    await dm.say(squad.mal, "!console")
    url = re.search(r"http://\S+/sign-in/\w+", (await dm.shows("Sign in to the console")).text)[0]
    await sign_in(page, url)
    await stays_text(page, ".who", squad.mal.name)
    assert await page.evaluate("document.cookie") == ""
    await page.keyboard.press("Tab")
    await expect(page.get_by_role("link", name="Skip to content")).to_be_focused()
    await page.get_by_role("button", name="Sign out").click()
    await expect(page.get_by_text("You are not signed in.")).to_be_visible()
    await page.goto(url)
    await expect(page.get_by_text("This link has been used")).to_be_visible()


async def test_chat_in_the_playground_answer_a_question_and_stop(page, api, squad):
    talk = squad.thread()
    marked_up = f"**Bold** ![a]({api.url}/beacon) [b](javascript:pwn()) {HOSTILE}\n\n|c|\n|-:|\n|d|"
    talk.plan(marked_up, Call("ask_user", question=HOSTILE, choices=[HOSTILE[:40], "No"]), "Noted.")
    await sign_in(page, await link(api, squad.mal))
    await page.get_by_role("link", name="Playground").click()
    message = page.get_by_label("Message")
    await message.fill(f"{HOSTILE} {talk.tag}")
    await message.press("Enter")
    await expect(page.locator(".prose strong")).to_have_text("Bold")
    for where in ("h1", ".plain", ".prose"):
        await stays_text(page, where)

    await message.fill(f"Ask me {talk.tag}")
    await message.press("Enter")
    await page.get_by_role("button", name=HOSTILE[:40]).click()
    await expect(page.get_by_text("Noted.")).to_be_visible()
    await expect(message).to_have_value("")
    await expect(page.get_by_role("button", name="Skip")).to_have_count(0)
    await stays_text(page, ".decision", HOSTILE[:40])

    talk.plan((gate := talk.gate()).call)
    await message.fill(f"Take your time {talk.tag}")
    await message.press("Enter")
    await gate.reached()
    await page.get_by_role("button", name="Stop").click()
    await expect(page.locator(".end .badge").last).to_have_text("Stopped")
    gate.open()


async def test_edit_approve_and_deny_on_the_approvals_page(page, api, squad):
    edited, denied = squad.thread(), squad.thread()
    await denied.ask(squad.mal, HOSTILE, denied.create(HOSTILE), "Then not.")
    await denied.card()
    await edited.ask(squad.mal, HOSTILE, edited.create(HOSTILE), "Filed.")
    await edited.card()
    await sign_in(page, await link(api, squad.olga))
    await stays_text(page, ".card pre", HOSTILE[2:])
    await stays_text(page, ".card .prose", squad.mal.name)

    card = page.locator(".card", has_text=denied.tag)
    await card.get_by_role("button", name="Deny", exact=True).press("Tab")
    await page.keyboard.press("Enter")
    await expect(card.get_by_label("Deny with reason")).to_be_focused()
    await page.keyboard.insert_text(HOSTILE)
    await page.keyboard.press("Tab")
    await page.keyboard.press("Enter")
    await expect(card).to_contain_text(f"Denied by Olga: “{HOSTILE}”")

    card = page.locator(".card.pending", has_text=edited.tag)
    await card.get_by_text("Edit", exact=True).click()
    await expect(card.get_by_label("Edit")).to_have_value(await card.locator("pre").text_content())
    await card.get_by_label("Edit").fill("{")
    await card.get_by_role("button", name="Submit").click()
    await expect(page.get_by_role("status")).to_contain_text("The card stands as it was")
    await card.get_by_label("Edit").fill(f'{{"title": "Tamed {edited.tag}"}}')
    await card.get_by_role("button", name="Submit").click()
    await card.filter(has_text="Edited by Olga").get_by_role("button", name="Approve").click()
    await edited.shows("Filed.")
    await denied.shows("Then not.")
    assert (edited.ran, denied.ran) == (["create Tamed"], [])
    await stays_text(page, ".card")


async def test_a_timeline_follows_a_thread_in_chat_and_every_page_keeps_it_text(page, api, squad):
    talk, root = squad.thread(), f"{api.url}/console"
    await talk.exchange(squad.mal, f"{talk.tag} {HOSTILE}", "Hello.")
    await sign_in(page, await link(api, squad.olga))
    await page.goto(f"{root}/conversations")
    await stays_text(page, ".lead")
    await page.get_by_role("link", name=talk.tag).click()
    await expect(page.get_by_text("Hello.")).to_be_visible()

    await talk.ask(squad.mal, "File it", Call(HOSTILE), talk.search(HOSTILE), talk.create(HOSTILE), HOSTILE)
    await expect(page.locator("#totals")).to_contain_text("Waiting on a card")
    await page.get_by_role("button", name="Approve").click()
    await expect(page.locator("#totals")).to_contain_text(re.compile(r"Idle\s*3 turns"))
    await expect(page.locator(".decision")).to_contain_text("Approved by Olga")
    await expect(page.locator(".end").last).to_contain_text(re.compile(r"\d m?s · .* tokens · \$0\.0"))
    await expect(page.locator(".card")).to_have_count(0)
    for where in (".step b", ".prose"):
        await stays_text(page, where)
    await stays_text(page, ".result pre", HOSTILE[2:])
    live = await page.locator(".timeline").inner_text()
    await page.reload()
    await expect(page.locator(".timeline")).to_have_text(live, use_inner_text=True)

    await page.goto(f"{root}/audit")
    await page.get_by_text("Look at everything").click()
    await page.get_by_label("Reason").fill(HOSTILE)
    await page.keyboard.press("Enter")
    await stays_text(page, ".banner ~ .panel .gist")
    await page.get_by_label("Tool").fill(HOSTILE)
    await page.keyboard.press("Enter")
    await stays_text(page, ".empty", "No entries")
    await expect(page.get_by_label("Tool")).to_have_value(HOSTILE)

    await page.set_viewport_size({"width": 360, "height": 700})
    for path, where, text in (
        ("schedules/standup", ".facts", HOSTILE),
        ("spend", ".ranking", squad.mal.name),
        ("audit", ".person", squad.mal.name),
        ("conversations", ".lead small", squad.mal.name),
    ):
        await page.goto(f"{root}/{path}")
        await stays_text(page, where, text)
        assert await page.evaluate("document.documentElement.scrollWidth") == 360, path


async def test_the_demo_has_cards_to_decide_and_leaves_nothing(page, tmp_path):
    async with started(tmp_path, "demo", "--web", env={"TMPDIR": str(tmp_path)}) as demo:
        await demo.shows("Ctrl-C")
        await sign_in(page, re.search(r"As the owner: (\S+)", demo.output)[1])
        await expect(page.locator(".card")).to_have_count(2)
        await page.get_by_role("link", name="Conversation", exact=True).last.click()
        await page.get_by_role("button", name="Approve").click()
        await expect(page.locator(".prose").last).to_contain_text("Opened T-105")
        demo.process.terminate()
        assert await demo.exit_code() == 0
    assert not list(tmp_path.iterdir())
