"""The API on a replica that does not run the turn."""

from bot.store import tokens
from tests.stories.test_api import next_events
from tests.stories.web import Api, ok
from tests.stories.world import one_platform


@one_platform
async def test_one_replica_streams_and_waits_for_the_turn_of_another(world, new_team, replica):
    talk = new_team.thread()
    talk.plan((gate := talk.gate()).call, "Done.")
    async with Api(world) as first:
        db = (await replica()).app.services.db
        headers = {"Authorization": f"Bearer {(await db.run(tokens.create, new_team.ann.key, '', 0))[1]}"}
        sent = await first.request(None, "POST", "/conversations", headers, json={"text": f"Look {talk.tag}"})
        await gate.reached()
    async with Api(world) as second:
        await replica()
        path = f"/v1/conversations/{ok(sent)['conversation']}/stream"
        async with second.nobody.stream("GET", path, headers=headers) as stream:
            await next_events(lines := stream.aiter_lines(), "message")
            gate.open()
            assert (
                ok(await second.nobody.get(f"{sent.headers['location']}?wait=10", headers=headers))["text"]
                == "Done."
            )
            assert (await next_events(lines, "post"))[-1]["text"] == "Done."
