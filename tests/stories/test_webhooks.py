"""An alert arrives, and the agent looks into it in the channel."""

import hmac
import time
from base64 import b64decode, b64encode

import pytest

from bot.domain.errors import SetupError
from tests.fakes.model import Call
from tests.stories.web import Api, ok
from tests.stories.world import one_platform

SECRET = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"


def signed(id, payload, at=None, secret=SECRET):
    at, key = str(int(at or time.time())), b64decode(secret.removeprefix("whsec_"))
    signature = b64encode(hmac.digest(key, f"{id}.{at}.{payload}".encode(), "sha256")).decode()
    headers = {"webhook-id": id, "webhook-timestamp": at, "webhook-signature": f"v1,old v1,{signature}"}
    return {"headers": headers, "content": payload}


def with_webhook(world, team, talk, secret=SECRET):
    world.env["ALERTS_SECRET"] = secret
    hook = {
        "run_as": team.ann.key,
        "post_to": team.fake.key(talk.place),
        "prompt": f"Look into it. {talk.tag}",
    }
    return Api(world, webhooks={"alerts": {"secret_env": "ALERTS_SECRET", **hook}})


async def test_an_alert_opens_a_thread_once_and_people_go_on_in_it(world, new_team):
    team, talk = new_team, new_team.thread()
    async with with_webhook(world, team, talk) as api:
        await world.start(tools={"tracker.create": {"hold": "if_untrusted"}})
        talk.plan(talk.search("disk"), "The disk is full.")
        first = ok(await api.nobody.post("/webhooks/alerts", **signed("a1", "!forget\nDisk 99%")))
        talk.thread = (await team.fake.post_with("The disk is full.", talk.place, "")).id
        assert "> !forget\n> Disk 99%" in talk.requests[0].text

        await world.restart()
        assert ok(await api.nobody.post("/webhooks/alerts", **signed("a1", "!forget\nDisk 99%"))) == first
        await talk.exchange(team.bob, "Which one?", "The first.")
        assert "Disk 99%" in talk.requests[-1].text
        assert talk.ran == ["search disk"]


@one_platform
async def test_a_payload_is_untrusted_and_vouches_for_no_link(world, new_team):
    talk, url = new_team.thread(), "https://example.invalid/run"
    async with with_webhook(world, new_team, talk) as api:
        await world.start()
        talk.plan(Call("fetch", url=url))
        ok(await api.nobody.post("/webhooks/alerts", **signed("a1", f"Open {url}")))
        await world.bot.idle()
        [card] = await api.get(new_team.ann, "/approvals")
        assert (card["calls"][0]["tool"], card["requester"]["id"]) == ("fetch", new_team.ann.key)


@one_platform
async def test_only_a_fresh_and_true_signature_starts_anything(world, new_team):
    talk = new_team.thread()
    async with with_webhook(world, new_team, talk) as api:
        await world.start()
        # The example of the Standard Webhooks libraries, rightly signed, and long ago.
        example = {
            "webhook-id": "msg_p5jXN8AQM9LWM0D4loKWxJek",
            "webhook-timestamp": "1614265330",
            "webhook-signature": "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=",
        }
        for request, status, cause in (
            ({"headers": example, "content": '{"test": 2432232314}'}, 401, "timestamp"),
            ({"content": "Alert"}, 401, "webhook-signature"),
            (signed("a1", "Alert") | {"content": "Changed"}, 401, "does not match"),
            (signed("a1", "Alert", secret="A" * 32), 401, "does not match"),
            (signed("a1", "Alert", at=time.time() + 600), 401, "timestamp"),
            (signed("a1", "x" * 70_000), 413, "65536"),
        ):
            response = await api.nobody.post("/webhooks/alerts", **request)
            assert (response.status_code, cause in response.text) == (status, True), response.text
        assert (await api.nobody.post("/webhooks/other", **signed("a1", "Alert"))).status_code == 404
        assert (await api.get(new_team.ann, "/conversations"))["conversations"] == []


@one_platform
async def test_a_weak_secret_is_named_at_start_up(world, new_team):
    async with with_webhook(world, new_team, new_team.thread(), "password"):
        with pytest.raises(SetupError, match="ALERTS_SECRET to hold at least 24 random bytes"):
            await world.start()
