"""The web console, over HTTP. What takes a browser is in test_console_browser.py."""

import re
import shutil

import pytest

from bot.cli.console import console as console_command
from bot.domain.errors import SetupError
from bot.domain.voice import console as words
from bot.store import actions, console, conversations, spend
from bot.web.console import PARTS
from tests.audit.folder import on_disk
from tests.cli.command import finished
from tests.fakes.model import Call, Say
from tests.stories.console import ROOT, Tab, link, text_of
from tests.stories.web import Api
from tests.stories.world import HOUR, one_platform

DAY = 24 * HOUR
LINK = r"http://[\d.:]+/console/sign-in/[0-9a-f]{64}"


@pytest.fixture
async def api(world):
    async with Api(world) as api:
        yield api


async def path_of(api, talk):
    await api.world.bot.idle()
    found = await api.db.run(conversations.find, conversations.Thread(talk.fake.key(talk.place), talk.thread))
    return f"/conversations/{found.id}"


async def waiting_card(api):
    [card] = await api.db.run(actions.waiting, api.world.clock())
    return card.id


async def test_a_link_comes_privately_survives_a_preview_and_works_once(api, world, new_team):
    team, talk, dm = new_team, new_team.thread(), new_team.dm(new_team.ann)
    await world.start()
    await talk.ask(team.ann, "!console")
    await talk.shows(words.SENT)
    url = re.search(LINK, (await dm.shows("Sign in to the console")).text)[0]
    assert "/sign-in/" not in "".join(talk.texts)
    for _ in range(2):
        preview = await api.nobody.get(url)
        assert preview.status_code == 200 and "set-cookie" not in preview.headers
    assert (await api.nobody.post(url, headers={"Origin": "http://elsewhere.test"})).status_code == 403

    tab = await Tab.at(api, url)
    assert "Ann Member" in await tab.read("/approvals")
    assert (await api.nobody.post(url)).status_code == 401
    assert not on_disk(world.data, tab.headers["Cookie"].partition("=")[2])
    await tab.post("/sign-out")
    assert (await tab.get("/approvals")).status_code == 401


@one_platform
async def test_a_guest_gets_a_link_only_by_slash_command(api, world, new_team):
    team, talk = new_team, new_team.thread(members=[new_team.gil])
    await world.start()
    await talk.ask(team.gil, "!console")
    await talk.shows("Guests get no DMs")
    await team.fake.command(team.gil.id, talk.place, "console")
    await team.told(team.gil, "Sign in to the console")
    tab = await Tab.at(api, re.search(LINK, team.fake.whispers[team.gil.id][-1])[0])
    assert "Gil Guest" in await tab.read("/approvals")


@one_platform
async def test_the_command_says_when_the_console_is_off(team, world):
    await (talk := team.thread()).ask(team.ann, "!console")
    await talk.shows("The web console is off")
    with pytest.raises(SetupError, match=r"Add an \[http\] section"):
        console_command(world.file, team.ann.key, False)


@one_platform
async def test_links_and_sessions_expire_and_a_session_has_the_present_tier(api, world, new_team):
    team, world.clock.behind = new_team, DAY
    await world.start()
    replaced, late = await link(api, team.ann), await link(api, team.ann)
    assert (await api.nobody.post(replaced)).status_code == 401
    assert (await Tab(api, f"threadhand_session={late[-64:]}").get("/approvals")).status_code == 401
    world.clock.advance(console.LINK_SECONDS)
    assert (await api.nobody.post(late)).status_code == 401

    olga, bob = await Tab.of(api, team.olga), await Tab.of(api, team.bob)
    await olga.post("/look", reason="Curious")
    world.demote(team.olga)
    await world.restart(people={"blocked": [team.bob.key]})
    page = await olga.read("/conversations")
    assert "Olga Member" in page and "looking at everything" not in page
    assert [(await tab.get("/health")).status_code for tab in (olga, bob)] == [403, 403]
    assert (await bob.get("/approvals")).status_code == 403
    world.clock.advance(console.SESSION_SECONDS)
    assert (await olga.get("/approvals")).status_code == 401


@one_platform
async def test_the_command_line_signs_a_person_in_and_out(api, world, new_team, capsys):
    await world.start(http={"public_url": "https://bot.test/agent/"})
    console_command(world.file, new_team.ann.key, False)
    path = capsys.readouterr().out.strip().removeprefix("https://bot.test/agent")
    response = await api.nobody.post(path)
    cookie, *options = response.headers["set-cookie"].split("; ")
    assert {"HttpOnly", "Secure", "SameSite=lax", "Path=/agent/console"} <= set(options)
    assert 'href="/agent/console/spend"' in (await Tab(api, cookie).get("/approvals")).text
    console_command(world.file, new_team.ann.key, True)
    assert (await Tab(api, cookie).get("/approvals")).status_code == 401
    for person, complaint in (("Ann", "is not a person"), ("discord:42", r"no \[discord\] section")):
        with pytest.raises(SetupError, match=complaint):
            console_command(world.file, person, False)


# As nobody, a guest, a member and an owner. The thread, its card and the schedule are in a private channel
# of the member and the owner. The chat is the member's own.
ROUTES = [
    ("GET", "", {}, 401, 303, 303, 303),
    ("GET", "/", {}, 401, 303, 303, 303),
    ("GET", "/static/{name}", {}, 200, 200, 200, 200),
    ("GET", "/sign-in/{link}", {}, 401, 401, 401, 401),
    ("POST", "/sign-in/{link}", {}, 401, 401, 401, 401),
    ("GET", "/approvals", {}, 401, 200, 200, 200),
    ("GET", "/approvals/{card}", {}, 401, 404, 303, 303),
    ("GET", "/conversations", {}, 401, 200, 200, 200),
    ("GET", "/conversations/{thread}", {}, 401, 404, 200, 200),
    ("GET", "/conversations/{chat}", {}, 401, 404, 200, 404),
    ("GET", "/conversations/{thread}/stream", {}, 401, 404, 200, 200),
    ("GET", "/conversations/{chat}/stream", {}, 401, 404, 200, 404),
    ("GET", "/conversations/{chat}/artifacts/{artifact}", {}, 401, 404, 200, 404),
    ("GET", "/conversations/{chat}/posts/{post}/file", {}, 401, 404, 200, 404),
    ("POST", "/conversations/{thread}/messages", {"text": "!help"}, 401, 404, 403, 403),
    ("POST", "/conversations/{chat}/messages", {"text": "!help"}, 401, 404, 303, 404),
    ("POST", "/conversations/{chat}/buttons", {"value": "{skip}"}, 401, 404, 303, 404),
    ("POST", "/approvals/{card}", {"value": "approve:{card}"}, 401, 404, 200, 303),
    ("POST", "/conversations/{thread}/stop", {}, 401, 404, 409, 409),
    ("GET", "/playground", {}, 401, 403, 200, 200),
    ("POST", "/playground", {"text": "!help"}, 401, 403, 303, 303),
    ("POST", "/playground", {"text": "!help", "tier": "guest"}, 401, 403, 403, 303),
    ("GET", "/schedules", {}, 401, 200, 200, 200),
    ("GET", "/schedules/{schedule}", {}, 401, 404, 200, 200),
    ("POST", "/schedules/{schedule}", {"change": "pause"}, 401, 404, 403, 303),
    ("GET", "/spend", {}, 401, 200, 200, 200),
    ("GET", "/audit", {}, 401, 403, 403, 200),
    ("GET", "/health", {}, 401, 403, 403, 200),
    ("POST", "/look", {"reason": "A complaint"}, 401, 403, 403, 303),
    ("POST", "/look/end", {}, 401, 303, 303, 303),
    ("POST", "/sign-out", {}, 403, 303, 303, 303),
]


def test_the_table_has_every_route():
    def shape(path):
        return re.sub(r"{\w+}", "{}", path)

    served = {(*route.methods, shape(route.path)) for part in PARTS for route in part.router.routes}
    assert served == {(method, shape(ROOT + path)) for method, path, *_ in ROUTES}


@one_platform
async def test_every_route_as_nobody_a_guest_a_member_and_an_owner(api, world, new_team):
    team, thread, chat = new_team, new_team.thread(members=[new_team.ann, new_team.olga]), new_team.thread()
    standup = {
        "every": "2h",
        "prompt": "Report",
        "post_to": team.fake.key(thread.place),
        "run_as": team.olga.key,
    }
    await world.start(schedules={"standup": standup})
    tabs = [Tab(api), *[await Tab.of(api, person) for person in (team.gil, team.ann, team.olga)]]
    ann = tabs[2]
    await thread.ask(team.ann, "File it", thread.create("Fix"), "Filed.")
    await thread.card()
    ids = {"thread": (await path_of(api, thread)).split("/")[-1], "card": await waiting_card(api)}
    chat.plan(Call("write_file", name="a.txt", text="Hello"), Call("post_file", name="a.txt"), "Here.")
    path = await ann.led_to(await ann.post("/playground", text=f"Write {chat.tag}"))
    chat.plan(Call("ask_user", question="Which?"), "Never mind.")
    await ann.led_to(await ann.post(f"{path}/messages", text=f"Ask {chat.tag}"))
    page = (await ann.get(path)).text
    patterns = {"artifact": r"artifacts/(\d+)", "post": r"posts/(\w+)/file", "skip": r'"(deny:\w+)"'}
    ids |= {name: re.search(pattern, page)[1] for name, pattern in patterns.items()}
    ids |= {"chat": path.split("/")[-1], "schedule": "standup", "name": "console.css", "link": "0" * 64}

    for method, route, fields, *expected in ROUTES:
        path, fields = route.format(**ids), {name: value.format(**ids) for name, value in fields.items()}
        responses = []
        for tab in tabs:
            if method == "GET":
                async with tab.stream(path) as response:
                    responses.append(response)
                continue
            if tab.csrf and "sign-in" not in path:
                assert words.STALE_FORM in text_of(await tab.post(path, **fields, csrf="0" * 64)), route
            elsewhere = await tab.post(path, {"Sec-Fetch-Site": "same-site"}, **fields)
            assert words.FROM_ELSEWHERE in text_of(elsewhere), route
            responses.append(await tab.post(path, **fields))
            await world.bot.idle()
        assert [response.status_code for response in responses] == expected, (method, route)
        assert all("default-src 'none'" in r.headers["content-security-policy"] for r in responses), route
    assert thread.ran == ["create Fix"]


@one_platform
async def test_an_owners_look_is_explicit_audited_short_and_only_for_reading(api, world, new_team):
    team, dm, world.clock.behind = new_team, new_team.dm(new_team.ann), HOUR
    private = {"every": "2h", "prompt": "Hush", "post_to": team.fake.key(dm.place), "run_as": team.ann.key}
    await world.start(schedules={"private": private})
    await dm.exchange(team.ann, "My salary", dm.search("salary"), "Enough.")
    olga, ada, path = await Tab.of(api, team.olga), await Tab.of(api, team.ada), await path_of(api, dm)

    async def sees(tab):
        lists = [await tab.read(page) for page in ("/conversations", "/audit", "/schedules")]
        pages = [(await tab.get(page)).status_code == 200 for page in (path, "/schedules/private")]
        return {"salary" in lists[0], "salary" in lists[1], "Every 2 hours" in lists[2], *pages}

    assert await sees(olga) == await sees(ada) == {False}
    assert (await olga.post("/look", reason=" ")).status_code == 422
    assert (await ada.post("/look", reason="Curious")).status_code == 403
    await olga.post("/look", reason="A complaint")
    assert await sees(olga) == await sees(olga) == {True}
    assert await sees(await Tab.of(api, team.olga)) == {False}
    assert (await olga.post(f"{path}/stop")).status_code == 404
    assert (await olga.post("/schedules/private", change="pause")).status_code == 404
    trail = await olga.read("/audit", kind="looked", person=team.olga.key)
    assert "A complaint" in trail and trail.count(f"No. {path.split('/')[-1]}") == 1
    assert "A complaint" in await ada.read("/audit", tool="", kind="", since="2020-01-01")

    async with olga.stream(f"{path}/stream") as stream:
        lines = stream.aiter_lines()
        while "Enough." not in await anext(lines):
            pass
        world.clock.advance(console.LOOK_SECONDS)
        await dm.exchange(team.ann, "My bonus", "Nothing.")
        assert "bonus" not in "".join([line async for line in lines])
    assert await sees(olga) == {False}


@one_platform
async def test_a_card_keeps_its_rules_and_shows_all_of_its_arguments(api, world, new_team):
    team, dm = new_team, new_team.dm(new_team.ann)
    await world.start(tools={"tracker.create": {"quorum": 2}})
    await dm.ask(team.ann, "A secret errand", dm.create("Long " * 400 + "\u202eend"), "Filed.")
    await dm.card()
    ann, olga, omar = [await Tab.of(api, person) for person in (team.ann, team.olga, team.omar)]
    card = await waiting_card(api)
    page = await olga.read(f"/approvals/{card}")
    assert "Long " * 400 + "\\u202eend" in page and "secret errand" not in page
    assert "Withdraw" in (page := await ann.read("/approvals")) and "Approve " not in page

    press = {"value": f"approve:{card}"}
    assert "can decide this" in text_of(await ann.post(f"/approvals/{card}", **press))
    assert (await olga.post(f"/approvals/{card}", value=f"grant:{card}")).status_code == 404
    for _ in range(2):
        assert "at least 1 more" in text_of(await olga.post(f"/approvals/{card}", **press))
    assert "Approved so far by Olga" in await omar.read("/approvals") and not dm.ran
    await omar.post(f"/approvals/{card}", **press)
    await dm.shows("Filed.")
    assert "Approved by Olga, Omar" in text_of(await olga.post(f"/approvals/{card}", value=f"deny:{card}"))
    assert len(dm.ran) == 1


@one_platform
async def test_an_owner_tries_a_lower_tier_a_persona_and_a_dry_run(api, world, new_team):
    tools = {"tracker.search": {"tier": "guest", "audience": "admin"}}
    await world.start(tools=tools, personas={"pirate": {"instructions": "Arr."}})
    olga = await Tab.of(api, new_team.olga)
    for tier, ran in (("guest", []), ("member", []), ("admin", ["search a", "search b"])):
        talk = new_team.thread()
        talk.plan(talk.search("a"), "First.", talk.search("b"), "Second.")
        path = await olga.led_to(await olga.post("/playground", text=talk.tag, tier=tier))
        await olga.led_to(await olga.post(f"{path}/messages", text=f"Again {talk.tag}"))
        page = await olga.read(path)
        assert f"As {tier}" in page and page.count(f"Olga {tier}") == 2 and page.count("Second.") == 1
        assert talk.ran == ran

    guest = await olga.led_to(await olga.post("/playground", text="!status", tier="guest"))
    await olga.led_to(await olga.post(f"{guest}/messages", text="!pause"))
    assert "You are a guest" in await olga.read(guest)
    assert not world.bot.app.services.budgets.paused

    talk = new_team.thread()
    talk.plan(talk.create("Fix"), "I would.")
    started = await olga.post("/playground", text=talk.tag, persona="pirate", dry_run="on")
    assert "Persona: pirate Dry run" in await olga.read(await olga.led_to(started))
    assert "Arr." in str(talk.requests[0].body) and not talk.ran
    assert not await api.db.run(actions.waiting, world.clock())


@one_platform
async def test_spend_is_ones_own_below_admin_and_forgets_an_erased_person(api, world, new_team):
    team, zoe, world.clock.behind = new_team, new_team.person("Zenobia"), 2 * DAY
    await world.start()
    for person in (team.ann, zoe):
        await team.thread().exchange(person, "Hello", "Hello back.")
    await world.bot.idle()
    world.clock.advance(2 * DAY)
    await team.thread().exchange(team.ann, "Again", "Hello again.")
    await world.bot.idle()
    ann, ada, zoes = [await Tab.of(api, person) for person in (team.ann, team.ada, zoe)]
    costs = [found["dollars"] for found in (await api.get(team.ada, "/conversations"))["conversations"]]
    for _ in range(2):  # The second time, past days come from their sums.
        own, everyones = await ann.read("/spend"), await ada.read("/spend", days=7)
        assert "Turns 2 " in own and "Zenobia" not in own
        assert f"Last 7 days ${sum(costs):.{2 if sum(costs) >= 0.01 else 4}f} Turns 3 " in everyones
        assert f"Ann {team.ann.key} 2 " in everyones and f"Zenobia {zoe.key} 1 " in everyones
    today = int(world.clock() // DAY)
    assert await api.db.run(spend.unsummed, range(today - 6, today + 1)) == [today]

    await finished(world.folder, "erase", zoe.key, "--yes")
    assert (await zoes.get("/spend")).status_code == 401
    assert "Turns 3 " in (page := await ada.read("/spend")) and "Zenobia" not in page and zoe.key not in page


@one_platform
async def test_a_long_conversation_opens_at_its_latest_turns(api, world, new_team):
    await world.start()
    talk, ann = new_team.thread(), await Tab.of(api, new_team.ann)
    for number in range(17):
        sent = await api.say(new_team.ann, talk, f"Question {number}.", Say(f"Answer {number}."))
    await world.bot.idle()

    def numbers(response):
        timeline = text_of(response).partition(" turns ")[2]
        return [[int(n) for n in re.findall(rf"{word} (\d+)\.", timeline)] for word in ("Question", "Answer")]

    latest = await ann.get(path := f"/conversations/{sent['conversation']}")
    assert numbers(latest) == [list(range(2, 17))] * 2
    assert numbers(await ann.get(path + re.search(r"\?turn=\d+", latest.text)[0])) == [list(range(17))] * 2


@one_platform
async def test_bad_input_gets_a_page_that_names_the_cause(api, world, new_team):
    await world.start(mcp={"broken": {"command": [shutil.which("false")]}})
    olga = await Tab.of(api, new_team.olga)
    for response, cause in (
        (await olga.get("/spend", days=5), "choose one of: 7, 30, 90"),
        (await olga.get("/audit", since="yesterday"), "since: Input should be a valid date"),
        (await olga.get("/conversations", before="x"), "before: String should match"),
        (await olga.get(f"/conversations/{10**30}"), "id: Input should be less"),
        (await olga.post("/playground", text=" "), "The text is empty"),
        (await olga.post("/playground", text="x" * 100_001), "more than 100,000 characters"),
        (await olga.post("/playground", text="Hi", tier="blocked"), "choose one of: owner"),
        (await olga.post("/playground", text="Hi", persona="nobody"), "no such persona"),
    ):
        assert response.is_client_error and cause in text_of(response)
    assert "No entries" in await olga.read("/audit", person="a\0b", until="9999-12-31", other=["1", "2"])
    assert re.search(r"1 problem.*Slack Chat platform Working broken .* Failing", await olga.read("/health"))
