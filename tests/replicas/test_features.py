"""Features whose steps fall to different replicas."""

from bot.domain import voice
from tests.fakes.model import Call
from tests.stories import test_mcp
from tests.stories.test_workers import Desk
from tests.stories.world import one_platform

pytestmark = one_platform


async def test_a_servers_question_is_answered_through_another_replica_with_no_notification(new_team, replica):
    team, talk = new_team, new_team.thread()
    holder = await replica(**test_mcp.CONFIG)
    schema = {"type": "object", "properties": {"room": {"type": "string"}}}
    ask = Call("odd__answer", ask={"message": "Which room?", "requestedSchema": schema})
    await talk.ask(team.ann, "Book one", ask, "Booked.")
    card = await talk.panel("Answer")
    await replica()
    holder.wire.loses_notifications = True
    await team.fake.fill(team.ann.id, card.post, card.buttons["Answer"], "The attic")
    await talk.shows("Booked.")
    assert '"room": "The attic"' in talk.results[0]


async def test_a_worker_on_a_lost_replica_starts_no_further_write(new_team, replica):
    talk = new_team.thread()
    lost, desk, write = await replica(), Desk(talk), talk.gate("slow_write")
    desk.parent(desk.worker("a", write.call, talk.gate("slow_write").call), "Please check.")
    await talk.ask(new_team.ann, "Go")
    await write.reached()
    await replica()

    lost.wire.cut()
    write.open()
    await talk.shows("Please check.")
    lost.wire.mend()
    await lost.idle()
    await talk.shows(voice.outcome_unknown("tracker.slow_write"))
    assert talk.ran == ["slow_write"] and len(desk.seen["a"]) == 1
