"""Slash commands, the home page, and tiers from groups."""

import pytest

from bot.domain import voice
from tests.stories.test_schedules import schedule


async def test_whoami_shows_id_and_tier_typed_or_as_a_slash_command(team):
    talk = team.thread()
    await talk.ask(team.ada, "!whoami")
    assert team.ada.key in (await talk.shows("an admin")).text
    typed = [("whoami", team.bob.key), ("help", "!steer TEXT")]
    if team.fake.name == "slack":  # Discord offers only the commands that there are.
        typed.append(("dance", "don't know"))
    for text, answer in typed:
        await team.fake.command(team.bob.id, talk.place, text)
        await team.told(team.bob, answer)
    assert team.fake.posts(talk.place) == [] and talk.requests == []


async def test_a_slash_command_in_a_dm_is_about_that_conversation(team):
    talk = team.dm(team.ann)
    await talk.exchange(team.ann, "Remember marzipan", "Noted.")
    await team.fake.command(team.ann.id, talk.place, "status")
    await team.told(team.ann, "Context: about")
    await team.fake.command(team.ann.id, talk.place, "new")
    await talk.shows(voice.STARTED_AFRESH)
    talk.plan("Later, then.")
    await team.fake.command(team.ann.id, talk.place, f"queue what now {talk.tag}")
    await talk.shows("Later, then.")
    assert "marzipan" not in talk.requests[-1].text


async def test_a_slash_stop_outside_a_thread_stops_only_ones_own_work_there(team):
    mine = team.thread()
    theirs, gate = team.thread(mine.place), mine.gate()
    other = theirs.gate()
    await mine.ask(team.olga, "Look into it", gate.call)
    await theirs.ask(team.bob, "Look into it", other.call, "For Bob.")
    await gate.reached()
    await other.reached()
    await team.fake.command(team.olga.id, mine.place, "new")
    await team.told(team.olga, voice.needs_thread("new"))
    await team.fake.command(team.olga.id, mine.place, "stop")
    await mine.shows("Stopped by Olga")
    other.open()
    await theirs.shows("For Bob.")


@pytest.mark.parametrize("platform", ["slack"])
async def test_the_home_page_has_my_cards_schedules_and_usage(new_team, world):
    team, fake = new_team, new_team.fake
    schedule(world, team.thread(), team.ann, cron="0 9 1 1 *")
    await world.start()
    talk, private = team.thread(), team.thread(members=[team.ann, team.omar])
    await talk.ask(team.ann, "File it", talk.create("Login"), "Filed.")
    await private.ask(team.ann, "File it", private.create("Layoffs"))
    await talk.card()
    await private.card()

    for person in team.ann, team.bob, team.olga:
        await fake.open_home(person.id)
    ann, bob, olga = (fake.homes[person.id] for person in (team.ann, team.bob, team.olga))
    assert "0 9 1 1 *" in ann.text and "\n0 tokens" not in ann.text and not ann.buttons
    assert "0 9 1 1 *" not in bob.text and "0 tokens" in bob.text and "Login" not in bob.text
    assert "Login" in olga.text and "Layoffs" not in olga.text
    await fake.click(team.olga.id, olga, olga.buttons["Approve"])
    await talk.shows("Filed.")
    assert talk.ran == ["create Login"] and private.ran == []


async def test_a_group_gives_its_tier_until_someone_leaves_it(new_team, world):
    team, world.clock.behind = new_team, 600
    leads = team.fake.add_group("leads", [team.bob.id])
    banned = team.fake.add_group("banned", [(eve := team.person("Eve", guest=True)).id])
    people = world.config["people"]
    await world.start(people={"owner": [*people["owner"], leads], "blocked": [banned]})
    talk, ignored = team.thread(), team.thread()
    await ignored.ask(eve, "Hello")
    await talk.ask(team.ann, "File both", talk.create("One"), talk.create("Two"))
    first = await talk.card()
    await first.press(team.bob, "Approve")
    await first.settles("It ran")
    second = await talk.card()
    assert team.bob.id in second.post.pings

    await team.fake.leave_group(leads, team.bob.id)
    world.clock.advance(600)
    await second.press(team.bob, "Approve")
    await team.told(team.bob, "Only an owner")
    assert talk.ran == ["create One"] and ignored.posts == []


@pytest.mark.parametrize("platform", ["slack"])
async def test_the_home_page_hides_a_private_channels_card_from_other_members(new_team, world):
    team = new_team
    await world.start(tools={"tracker.create": {"tier": "guest", "audience": "guest", "approver": "member"}})
    private = team.thread(members=[team.gil, team.ann])
    await private.ask(team.gil, "File it", private.create("Layoffs"))
    await private.card()
    for person in team.ann, team.bob:
        await team.fake.open_home(person.id)
    assert "Layoffs" in team.fake.homes[team.ann.id].text
    assert "Layoffs" not in team.fake.homes[team.bob.id].text


@pytest.mark.parametrize("platform", ["slack"])
async def test_someone_in_a_blocked_group_cannot_make_a_thread_shared(new_team, world):
    team, eve = new_team, new_team.person("Eve", guest=True)
    await world.start(people={"blocked": [team.fake.add_group("banned", [eve.id])]})
    talk = team.thread()
    await talk.exchange(team.ann, "Hi", "Hello.")
    await talk.say(eve, "!stop")
    await talk.say(team.ann, "and now?", "Now.")
    await team.settled()
    assert talk.texts == ["Hello.", "Now."]


@pytest.mark.parametrize("platform", ["discord"])
async def test_a_listed_owner_who_has_left_every_server_cannot_approve(new_team, world):
    team, world.clock.behind = new_team, 10
    await world.start()
    talk = team.dm(team.ann)
    await talk.ask(team.ann, "File it", talk.create("One"))
    card = await team.dm(team.olga).card()
    for guild in team.fake.guilds.values():
        guild.members.discard(team.olga.id)
    world.clock.advance(10)
    await card.press(team.olga, "Approve")
    await team.settled()
    assert talk.ran == [] and card.post.buttons


@pytest.mark.parametrize("platform", ["discord"])
async def test_the_requester_is_told_when_no_approver_is_known(new_team, world):
    await world.start(people={"owner": [new_team.fake.add_group("leads", [new_team.olga.id])]})
    talk = new_team.dm(new_team.ann)
    await talk.ask(new_team.ann, "File it", talk.create("One"))
    await talk.shows("I know of nobody to tell")
