"""Who gets what from each route, and what bad input gets."""

import asyncio
import json
import os
from collections import defaultdict

import schemathesis
from hypothesis import HealthCheck, Phase, given, settings

from tests.fakes.model import Call, Say
from tests.stories.talk import eventually
from tests.stories.web import Api, ok
from tests.stories.world import one_platform

pytestmark = one_platform

EXAMPLES = int(os.environ.get("SCHEMATHESIS_EXAMPLES", 3))
TEXT, NO = {"text": "!whoami"}, None
ROUTES = [
    # Nobody, a guest, Ann (a member, whose all this is) and an owner. `own` is her API conversation, and
    # `chat` her thread, in a channel with the owner.
    ("GET", "/me", NO, (401, 200, 200, 200)),
    ("GET", "/conversations", NO, (401, 200, 200, 200)),
    ("POST", "/conversations", TEXT | {"wait": 5}, (401, 403, 200, 200)),
    ("GET", "/conversations/{own}", NO, (401, 404, 200, 404)),
    ("GET", "/conversations/{chat}", NO, (401, 404, 200, 200)),
    ("POST", "/conversations/{own}/messages", TEXT | {"wait": 5}, (401, 404, 200, 404)),
    ("POST", "/conversations/{chat}/messages", TEXT, (401, 404, 403, 403)),
    ("GET", "/conversations/{own}/messages/{message}", NO, (401, 404, 200, 404)),
    ("GET", "/conversations/{own}/events", NO, (401, 404, 200, 404)),
    ("GET", "/conversations/{chat}/events", NO, (401, 404, 200, 200)),
    ("GET", "/conversations/{own}/stream", NO, (401, 404, 200, 404)),
    ("GET", "/conversations/{own}/artifacts", NO, (401, 404, 200, 404)),
    ("GET", "/conversations/{own}/artifacts/{artifact}", NO, (401, 404, 200, 404)),
    ("GET", "/conversations/{chat}/artifacts/{artifact}", NO, (401, 404, 404, 404)),
    ("GET", "/conversations/{own}/posts/{post}/file", NO, (401, 404, 200, 404)),
    ("POST", "/conversations/{own}/buttons", {"value": "approve:{approval}"}, (401, 404, 200, 404)),
    ("GET", "/approvals", NO, (401, 200, 200, 200)),
    ("GET", "/approvals/{approval}", NO, (401, 404, 200, 200)),
    ("POST", "/approvals/{approval}", {"decision": "deny"}, (401, 404, 403, 200)),
    ("POST", "/conversations/{chat}/stop", NO, (401, 404, 204, 409)),
    ("GET", "/tools", NO, (401, 200, 200, 200)),
    ("GET", "/tools/{search}", NO, (401, 404, 200, 200)),
    ("GET", "/tools/{drop}", NO, (401, 404, 404, 200)),
    ("POST", "/tools/{search}", {"arguments": {"query": "x"}, "conversation": "{own}"}, (401, 404, 202, 404)),
    ("GET", "/schedules", NO, (401, 200, 200, 200)),
    ("GET", "/schedules/{schedule}/runs", NO, (401, 404, 200, 200)),
    ("POST", "/schedules/{schedule}/runs", NO, (401, 404, 403, 202)),
]


async def furnished(api, world, team):
    """Start the bot with one of everything. Returns their ids."""
    talk, thread = team.thread(), team.thread(members=[team.ann, team.olga])
    call = {"tool": "tracker.search", "arguments": {"query": "daily"}, "cron": "0 9 1 1 *"}
    await world.start(
        schedules={"daily": {**call, "post_to": team.fake.key(thread.place), "run_as": team.olga.key}}
    )
    await thread.ask(team.ann, "File it", thread.create("Fix"))
    await thread.card()
    held = await api.say(
        team.ann, talk, "File it", Call("write_file", name="a.txt", text="a"), talk.create("x" * 2000)
    )
    talk.otherwise, own = "Denied.", held["conversation"]
    return {
        "own": own,
        "chat": (await api.get(team.olga, "/conversations"))["conversations"][0]["id"],
        "message": held["message"],
        "approval": held["approval"]["id"],
        "artifact": (await api.get(team.ann, f"/conversations/{own}/artifacts"))[0]["id"],
        "post": next(event["id"] for event in await api.events(team.ann, own) if event.get("file")),
        "schedule": "daily",
        "search": "tracker.search",
        "drop": "tracker.drop",
    }


async def test_every_route_as_nobody_a_guest_a_member_and_an_owner(world, new_team):
    team = new_team
    async with Api(world) as api:
        ids = await furnished(api, world, team)
        paths = (await api.get(None, "/openapi.json"))["paths"]
        documented = {(method.upper(), shape(path)) for path in paths for method in paths[path]}
        assert {(method, shape(f"/v1{path}")) for method, path, *_ in ROUTES} == documented - {
            ("POST", "/webhooks/*")
        }

        for method, path, body, expected in ROUTES:
            text = json.dumps(body).replace('"{own}"', str(ids["own"])).replace("{approval}", ids["approval"])
            got = []
            for person in (None, team.gil, team.ann, team.olga):
                options = {"headers": await api.headers(person), "json": json.loads(text)}
                async with api.nobody.stream(method, f"/v1{path.format(**ids)}", **options) as response:
                    got.append(response.status_code)
                await world.bot.idle()
            assert tuple(got) == expected, (method, path)
        assert (await api.request(team.bea, "GET", "/me")).status_code == 403
        await eventually(lambda: "daily" in world.calls.read_text())
        await world.bot.idle()
        assert [run["outcome"] for run in await api.get(team.ann, "/schedules/daily/runs")] == ["answered"]


def shape(path):
    return "/".join("*" if part.startswith("{") else part for part in path.split("/"))


async def test_schemathesis_finds_no_server_error(world, new_team):
    async with Api(world, requests_per_minute=10_000) as api:
        ids = await furnished(api, world, new_team)
        world.model.respond = lambda seen: Say("Yes.")
        document = await api.get(None, "/openapi.json")
        operations = [found.ok() for found in schemathesis.openapi.from_dict(document).get_all_operations()]
        real = {"conversations": ids["own"], "approvals": ids["approval"], "schedules": ids["schedule"]}
        statuses = defaultdict(set)

        def attempt(operation, headers):
            """Each case is sent as it was made up, and again with the ids of things that exist."""
            known = ids | {"id": real.get(operation.path.split("/")[2]), "name": ids["search"]}

            @settings(
                max_examples=EXAMPLES,
                derandomize=True,
                deadline=None,
                database=None,
                phases=[Phase.generate],
                suppress_health_check=list(HealthCheck),
            )
            @given(operation.as_strategy())
            def run(case):
                for part in (case.body, case.query):
                    if isinstance(part, dict) and "wait" in part:
                        part["wait"] = 0
                made_up = case.path_parameters or {}
                for case.path_parameters in (made_up, {name: known[name] for name in made_up}):
                    statuses[operation.label].add(case.call(base_url=api.url, headers=headers).status_code)

            run()

        for operation in sorted(operations, key=lambda operation: operation.method):  # Reads come first.
            if not operation.path.endswith("/stream"):  # It has no end.
                await asyncio.to_thread(attempt, operation, await api.headers(new_team.ann))
        assert {label: seen for label, seen in statuses.items() if max(seen) >= 500} == {}
        # The story has no webhook, and no made-up button is one that was shown.
        never_found = {label.rpartition("/")[2] for label, seen in statuses.items() if seen == {404}}
        assert never_found <= {"{name}", "buttons"}, statuses
        assert all(200 in seen for label, seen in statuses.items() if label.startswith("GET")), statuses


async def test_bad_input_is_named_and_stores_nothing(world, new_team):
    ann = new_team.ann
    async with Api(world, body_bytes=5000) as api:
        await world.start()
        for path, content, status, cause in (
            ("/conversations", '{"text": " "}', 422, "text is blank"),
            ("/conversations", '{"txt": "Hello"}', 422, "body.txt"),
            ("/conversations", '{"text": "Hello", "key": "a/b"}', 422, "body.key"),
            ("/conversations", '{"text": "Hello", "wait": NaN}', 422, "body.wait"),
            ("/conversations", '{"text": "Hello", "persona": "nobody"}', 404, "no such persona"),
            ("/conversations", r'{"text": "\ud800"}', 422, "body.text"),
            ("/conversations", '{"text": ', 422, "JSON"),
            ("/conversations", "[" * 4000, 400, "parsing"),
            ("/conversations", json.dumps({"text": "x" * 5000}), 413, "5000 bytes"),
            (f"/conversations/{2**64}/stop", "", 422, "path.id"),
            ("/approvals/%00", '{"decision": "deny"}', 422, "path.id"),
            ("/tools/tracker.search", r'{"arguments": {"query": "\ud800"}}', 422, "JSON"),
            ("/tools/tracker.search", '{"arguments": {"query": 1e999}}', 422, "JSON"),
        ):
            response = await api.request(
                ann, "POST", path, {"Content-Type": "application/json"}, content=content
            )
            assert (response.status_code, cause in response.text) == (status, True), (
                content[:50],
                response.text,
            )
        assert (
            "Content-Type" in (await api.request(ann, "POST", "/conversations", content='{"text": "a"}')).text
        )
        assert (await api.get(ann, "/conversations"))["conversations"] == []


async def test_one_persons_flood_limits_only_them(world, new_team):
    team, talk = new_team, new_team.thread()
    world.clock.behind = 600
    async with Api(world, requests_per_minute=4) as api:
        await world.start(limits={"queued_per_person": 1})
        gate = talk.gate()
        await api.say(team.ann, talk, "Slowly", gate.call, "Done.", "Next.", wait=0)
        await gate.reached()
        await api.say(team.ann, talk, "Next", mode="queue", wait=0)
        assert "waiting" in (await api.post(team.ann, "/conversations", text="Too many")).json()["detail"]
        assert len((await api.get(team.ann, "/conversations"))["conversations"]) == 1

        for person in (team.ann, *[None] * 5):
            limited = await api.request(person, "GET", "/me")
            assert person is None or (limited.status_code, "retry-after" in limited.headers) == (429, True)
        assert limited.status_code == 429
        ok(await api.request(team.bob, "GET", "/me"))
        world.clock.advance(15)
        ok(await api.request(team.ann, "GET", "/me"))
        gate.open()
