"""`delegate`."""

from base64 import b64encode

from bot.domain import voice
from bot.domain.voice import artifacts
from tests.fakes.model import Call, Calls, Say, Stall
from tests.mcp_kit import ODD, picture
from tests.stories.world import one_platform

pytestmark = one_platform


class Desk:
    """Answers the parent and each worker from its own plan. All their requests carry the thread's tag."""

    def __init__(self, talk):
        self.talk, self.plans, self.seen = talk, {}, {}
        talk.otherwise = self._answer

    def parent(self, *steps):
        self.plans["parent"] = list(steps)

    def worker(self, name, *steps, **arguments):
        self.plans[name] = list(steps)
        return Call("delegate", task=f"job-{name} {self.talk.tag}", **arguments)

    def _answer(self, seen):
        first = seen.messages[0].text
        name = first.partition("job-")[2].split()[0] if "You are a worker" in first else "parent"
        self.seen.setdefault(name, []).append(seen)
        return self.plans[name].pop(0)

    def results(self, name):
        return [message.text for message in self.seen[name][-1].messages if message.role == "tool"]


async def test_workers_run_side_by_side_in_fresh_contexts_with_the_chosen_tools(team):
    talk = team.thread()
    desk, first, second = Desk(talk), talk.gate(), talk.gate()
    desk.parent(
        Calls(
            desk.worker("a", first.call, talk.search("x"), "Found A.", tools=["tracker__slow_read"]),
            desk.worker("b", second.call, Call("delegate", task="deeper"), "Found B."),
        ),
        "Both done.",
    )
    await talk.ask(team.ann, "The password is swordfish")
    await first.reached()
    await second.reached()
    first.open()
    second.open()
    await talk.shows("Both done.")

    assert desk.results("parent") == ["Found A.", "Found B."]
    assert "swordfish" not in desk.seen["a"][0].text
    assert "no tool named tracker__search" in desk.results("a")[1]
    assert "no tool named delegate" in desk.results("b")[1]
    assert talk.ran == ["slow_read", "slow_read"] and talk.texts == ["Both done."]


async def test_a5_a_worker_has_its_speakers_tier(team):
    talk = team.thread()
    desk = Desk(talk)
    desk.parent(desk.worker("a", talk.drop("users"), "Refused."), "No luck.")
    await talk.ask(team.ann, "Drop it through a worker")
    await talk.shows("No luck.")
    assert "admin" in desk.results("a")[0] and talk.ran == []

    guest = team.thread(guests=True)
    await guest.exchange(team.gil, "Use a worker", Call("delegate", task="anything"), "Cannot.")
    assert guest.results[0].startswith("Not run.")


async def test_a_held_call_ends_the_worker_and_its_outcome_reaches_the_parent(team, world):
    talk = team.thread()
    desk = Desk(talk)
    desk.parent(desk.worker("a", talk.create("Fix it")), "Filed.")
    await talk.ask(team.ann, "File it through a worker")
    card = await talk.card()
    assert "Fix it" in card.post.text and talk.ran == []
    await world.restart()

    await card.press(team.olga, "Approve")
    await talk.shows("Filed.")
    assert talk.ran == ["create Fix it"] and len(desk.seen["a"]) == 1
    assert "created: Fix it" in desk.seen["parent"][-1].last


async def test_a_worker_inherits_the_floor_and_hands_its_own_back(new_team, world):
    await world.start(tools={"tracker.create": {"hold": "if_untrusted"}})
    talk = new_team.thread()
    desk = Desk(talk)
    desk.parent(desk.worker("a", talk.create("first"), "Done."), desk.worker("b", talk.create("second")))
    await talk.ask(new_team.ann, "Two tickets")
    assert "second" in (await talk.card()).post.text
    assert talk.ran == ["create first"]


async def test_a_stop_ends_workers_and_gives_their_writes_a_moment(team):
    talk = team.thread()
    desk, write = Desk(talk), talk.gate("slow_write")
    desk.parent(
        Calls(desk.worker("a", write.call), desk.worker("b", Stall(Say("Thinking on")))), "Still here."
    )
    await talk.ask(team.ann, "Go")
    await write.reached()
    await talk.world.model.until(lambda: "b" in desk.seen)
    await talk.say(team.ann, "stop")
    await talk.world.model.until(lambda: desk.seen["b"][0].closed)
    write.open()
    stopped = await talk.shows("Stopped")
    assert "tracker.slow_write" in stopped.text

    await talk.ask(team.ann, "And now?")
    await talk.shows("Still here.")
    assert "unknown" not in desk.seen["parent"][-1].text


async def test_a_workers_write_that_a_shutdown_cuts_off_is_not_run_again(new_team, world):
    await world.start(limits={"drain_seconds": 0.01})
    talk = new_team.thread()
    desk, write = Desk(talk), talk.gate("slow_write")
    desk.parent(desk.worker("a", write.call), write.call)
    await talk.ask(new_team.ann, "Go")
    await write.reached()
    await world.restart()

    await talk.shows(voice.outcome_unknown("tracker.slow_write"))
    await talk.card()
    assert "outcome unknown" in desk.results("parent")[0]
    assert talk.ran == ["slow_write"] and len(desk.seen["a"]) == 1


async def test_r5_workers_count_towards_the_step_cap(new_team, world):
    await world.start(limits={"steps_per_turn": 6})
    talk = new_team.thread()
    desk, loop = Desk(talk), [talk.search("again")] * 9
    desk.parent(Calls(desk.worker("a", *loop), desk.worker("b", *loop)), talk.search("more"))
    await talk.ask(new_team.ann, "Go")
    await talk.shows("6 steps")
    assert len(talk.requests) == 6
    assert all("ran out of steps" in result for result in desk.results("parent"))


async def test_a_worker_that_takes_too_long_is_reported_to_its_parent(new_team, world):
    await world.start(limits={"worker_minutes": 0.003})
    talk = new_team.thread()
    desk = Desk(talk)
    desk.parent(desk.worker("a", Stall(Say("Slowly"))), "It timed out.")
    await talk.ask(new_team.ann, "Go")
    await talk.shows("It timed out.")
    assert desk.results("parent") == ["The worker ran out of time."]


async def test_what_a_workers_reads_found_comes_back_with_its_report_or_not_at_all(new_team, world):
    await world.start(mcp={"odd": ODD}, tools={"odd.*": {"effect": "read"}})
    content = [
        {"type": "image", "data": b64encode(picture()).decode(), "mimeType": "image/png"},
        {"type": "resource_link", "name": "salaries", "uri": "https://example.com/pay"},
    ]
    look, talk = Call("odd__answer", response={"result": {"content": content}}), new_team.thread()
    desk = Desk(talk)
    desk.parent(desk.worker("a", look, Stall(Say("Hm"))), desk.worker("b", look, "Red."), "It is red.")
    await talk.ask(new_team.ann, "Look")
    await talk.asked(3)
    await talk.say(new_team.ann, "stop")
    await talk.shows("Stopped")
    await talk.say(new_team.ann, "!files")  # The thread holds nothing that would hide the list from guests.
    await talk.shows(artifacts.NONE)

    await talk.ask(new_team.ann, "Look again")
    await talk.shows("It is red.")
    assert desk.seen["parent"][-1].messages[-1].images
    await talk.say(new_team.ann, "!files")
    await talk.shows("salaries")
