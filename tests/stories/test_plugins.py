"""A plugin beside the config, as an operator sets it up."""

import shutil

from bot.config.load import load
from bot.store import plugin_values
from bot.store.database import database_of
from tests.fakes.model import Call
from tests.stories.runners import ROOT
from tests.stories.world import one_platform


@one_platform
async def test_a_plugins_card_and_values_outlast_a_restart_until_they_are_erased(new_team, world):
    team, talk = new_team, new_team.thread()
    shutil.copy(ROOT / "examples/plugin/rota.py", world.folder)
    await world.start(plugins=["rota.py"], tools={"rota.assign": {"approver": "admin"}})
    await talk.ask(team.ann, "Put me on call", Call("rota__assign", day="2030-01-31", name="Ann"), "Done.")
    card = await talk.card()
    await world.restart()
    await card.press(team.ada, "Approve")
    await talk.shows("Done.")
    await talk.exchange(team.ann, "Who is on call?", Call("rota__show"), "You are.")
    assert '{"2030-01-31":"Ann"}' in talk.results[-1]

    await world.stop()
    with database_of(load(world.file)) as session:
        session.run(plugin_values.erase_person, team.bob.key)
        assert session.run(plugin_values.expire, 0, 10) == 0
        assert session.run(plugin_values.expire, world.clock(), 10) == 1
