"""What the bot remembers, who gets to see it, and how it goes again."""

from bot.domain import voice
from bot.domain.voice import memory as words
from tests.audit.folder import on_disk
from tests.cli.command import finished
from tests.fakes.model import Call, Calls
from tests.stories.talk import eventually
from tests.stories.test_schedules import schedule
from tests.stories.web import Api
from tests.stories.world import HOUR, one_platform

FACT, QUESTION = "The staging codeword is marzipan", "Which codeword does staging use?"


async def saved(talk, person, *before, text=FACT):
    await talk.exchange(
        person, "Keep that in mind", *before, Call("remember", text=text), f"Kept {text[:12]}."
    )


async def looks(talk, person, query="codeword"):
    """Everything that the model gets when it tries every way to find out."""
    steps = Call("recall", query=query), Call("search_conversations", query=query)
    await talk.exchange(person, QUESTION, *steps, f"Looked {len(talk.requests)}.")
    return talk.requests[-1].text


async def unasked(talk, person, text=QUESTION):
    await talk.exchange(person, text, f"Answer {len(talk.requests)}.")
    return talk.requests[-1].text


async def command(talk, person, text, answer):
    """In a conversation that has begun, and without its tag."""
    await talk.fake.say(person.id, talk.place, text, talk.thread)
    return await talk.shows(answer)


def anywhere(world):
    """Recalled text brings another conversation's tag along. The request is that of the last speaker."""

    def respond(seen):
        asking = [m.text for m in seen.messages if "<speaker" in m.text][-1].rpartition("<speaker")[2]
        return world.talks["case" + asking.partition("case")[2][:4]].answer(seen)

    world.model.respond = respond


async def test_a7_a_fact_from_a_dm_is_in_nobody_elses_prompt_or_search_nor_in_their_own_channel_turns(
    team, world
):
    anywhere(world)
    dm = team.dm(team.ann)
    await dm.exchange(team.ann, f"Remember: {FACT}", Call("remember", text=FACT), "Kept.")
    await dm.say(team.ann, "!new")
    await dm.shows(voice.STARTED_AFRESH)
    assert FACT in await unasked(dm, team.ann)
    await looks(dm, team.ann)
    assert all(FACT in result for result in dm.results)

    channel = team.thread()
    for talk, person in [(team.dm(team.olga), team.olga), (channel, team.ann)]:
        assert "marzipan" not in await looks(talk, person)
        await command(talk, person, "!memory", words.NONE)
        await command(talk, person, "!memory delete 1", words.NOT_HERE)


@one_platform
async def test_a_channel_recalls_what_is_relevant_once_and_after_a_restart_and_no_other_does(team, world):
    first = team.thread(members=[team.ann, team.bob])
    await saved(first, team.ann)
    await world.restart()
    later = team.thread(first.place)
    assert "marzipan" not in await unasked(later, team.bob, "What is for lunch?")
    await unasked(later, team.bob)
    assert (await unasked(later, team.bob)).count(FACT) == 1
    assert "marzipan" not in await looks(team.thread(), team.ann)


async def test_a_guests_entry_stays_out_of_an_owners_turn_until_a_member_confirms_it(team):
    first = team.thread(guests=True)
    await saved(first, team.gil)
    seen = await unasked(team.thread(first.place), team.olga)
    assert "marzipan" not in seen and "Unconfirmed memories" in seen

    panel = await first.panel(words.CONFIRM)
    await panel.press(team.gil, words.CONFIRM)
    await team.told(team.gil, words.MEMBERS_CONFIRM)
    await panel.press(team.ada, words.CONFIRM)
    await team.told(team.ada, "Confirmed.")
    assert FACT in await unasked(team.thread(first.place), team.olga)


@one_platform
async def test_recalling_an_untrusted_entry_lowers_the_floor_so_forgetting_takes_a_card(team):
    first = team.thread()
    await saved(first, team.ann, text="Lunch is at noon")
    await saved(first, team.ann, first.search("codeword"))
    talk = team.thread(first.place)
    await talk.ask(team.ann, "Tidy up", Call("recall", query="codeword"), Call("forget", id=1), "Tidied.")
    card = await talk.card()
    assert "Lunch is at noon" in card.post.text
    await card.press(team.ann, "Approve")
    await talk.shows("Tidied.")
    await command(talk, team.ann, "!memory 1", words.NOT_HERE)


@one_platform
async def test_what_came_of_members_results_is_hidden_once_guests_can_read_the_place(team, world):
    anywhere(world)
    first = team.thread()
    await first.exchange(team.ann, "Look it up", first.search("x"), Call("remember", text=FACT), f"{FACT}.")
    assert (await looks(team.thread(first.place), team.bob)).count(FACT) == 2
    await world.restart(places={team.fake.key(first.place): {"clearance": "guest"}})
    talk = team.thread(first.place)
    assert "marzipan" not in await looks(talk, team.olga)
    await command(talk, team.olga, "!memory", words.NONE)


@one_platform
async def test_an_admin_shares_an_entry_with_the_team_but_never_with_guests(team):
    first = team.thread()
    await saved(first, team.ann)
    await command(first, team.ann, "!memory promote 1", words.ADMINS_PROMOTE)
    await command(first, team.ada, "!memory 1", FACT)
    await (await first.panel(words.PROMOTE)).press(team.ada, words.PROMOTE)
    await team.told(team.ada, "Shared with")

    assert FACT in await unasked(team.dm(team.bob), team.bob)
    assert "marzipan" not in await looks(team.thread(guests=True), team.olga)
    await command(first, team.ann, "!memory delete 1", words.NOT_YOURS)


@one_platform
async def test_only_its_author_or_an_admin_deletes_an_entry_and_its_copies_go_with_it(team):
    first = team.thread()
    await saved(first, team.ann)
    talk = team.thread(first.place)
    await talk.exchange(team.bob, "Drop the codeword", Call("forget", id=1), "Could not.")
    assert words.NOT_YOURS in talk.results[0] and FACT in talk.requests[-1].text
    await command(first, team.ann, "!memory delete 1", words.deleted(1))
    await team.settled()
    assert "marzipan" not in await unasked(talk, team.bob)


@one_platform
async def test_forgetting_a_conversation_takes_its_memories_its_passages_and_their_copies(team, world):
    anywhere(world)
    first = team.thread()
    await first.exchange(team.ann, FACT, Call("remember", text=FACT), "Kept.")
    other = team.thread(first.place)
    await looks(other, team.bob)
    assert all(FACT in result for result in other.results)
    await first.say(team.ann, "!forget")
    await first.shows(voice.FORGOTTEN)
    await team.settled()
    assert not on_disk(world.data, "marzip")


@one_platform
async def test_a_deleted_message_leaves_the_search_and_takes_what_it_had_saved(team, world):
    anywhere(world)
    first = team.thread()
    message = await first.exchange(team.ann, FACT, Call("remember", text=FACT), "Kept.")
    other = team.thread(first.place)
    assert FACT in await looks(other, team.bob)
    await team.fake.change(message, None)
    await team.settled()
    assert "marzipan" not in await looks(other, team.bob)


@one_platform
async def test_erasing_a_person_takes_even_their_team_memory_out_of_other_peoples_dms(team, world):
    first = team.thread()
    await saved(first, team.ann)
    await command(first, team.ada, "!memory promote 1", "Shared with")
    assert FACT in await unasked(team.dm(team.bob), team.bob)
    await team.settled()
    await finished(world.folder, "erase", team.ann.key, "--yes", env=world.env)
    assert not on_disk(world.data, "marzip")


@one_platform
async def test_retention_takes_old_memories(new_team, world):
    world.clock.behind = 72 * HOUR
    await world.start()
    await saved(new_team.thread(), new_team.ann)
    world.clock.advance(72 * HOUR)
    await world.restart(retention_days=2)
    await eventually(lambda: not on_disk(world.data, "marzip"))


@one_platform
async def test_a_full_scope_and_a_long_text_are_refused_and_a_repeat_is_not(new_team, world):
    await world.start(memory={"entries_per_scope": 1})
    talk = new_team.thread()
    steps = [Call("remember", text=text) for text in (FACT, FACT, "Another", "x" * 801)]
    await talk.exchange(new_team.ann, "Keep these", *steps, "Tried.")
    first, again, full, long = talk.results
    assert first == again and "is full" in full and "too long" in long


@one_platform
async def test_one_switch_takes_the_tools_the_prompt_text_and_the_recalling(team, world):
    first = team.thread()
    await saved(first, team.ann)
    assert "remember" in first.requests[0].system
    await world.restart(memory={"enabled": False})
    talk = team.thread(first.place)
    seen = await unasked(talk, team.ann)
    assert "marzipan" not in seen and "remember" not in seen
    assert not {"remember", "recall", "forget", "search_conversations"} & set(talk.requests[0].tools)


@one_platform
async def test_a_schedules_entry_reaches_its_next_run_and_the_list_but_no_turn_of_the_place(new_team, world):
    team, runs = new_team, new_team.thread()
    runs.plan(Call("remember", text="Old tickets have the codeword marzipan"), "First report.")
    runs.otherwise = "A later report."
    schedule(world, runs, team.ann, every="1s")
    await world.start()
    await team.fake.post_with("A later report.", runs.place)
    assert "marzipan" in runs.requests[2].text

    talk = team.thread(runs.place)
    await talk.exchange(team.ann, "Any codeword?", Call("recall", query=""), "None.")
    assert "marzipan" not in talk.requests[-1].text
    await command(talk, team.ann, "!memory", "marzipan")


async def test_the_longest_entries_can_be_listed_page_by_page_searched_and_shown_whole(team):
    talk = team.thread()
    texts = [f"item{n} " + "*" * 794 for n in range(8)]
    await talk.exchange(team.ann, "Keep these", Calls(*(Call("remember", text=t) for t in texts)), "Kept.")
    assert "item0" not in (await command(talk, team.ann, "!memory", "page 2")).text
    await command(talk, team.ann, "!memory page 2", "item0")
    await command(talk, team.ann, "!memory 8", "Memory")
    await talk.panel(words.DELETE)
    await team.fake.command(team.bob.id, talk.place, "memory find item3")
    await team.told(team.bob, "item3")


@one_platform
async def test_an_entry_saved_over_http_is_its_persons_alone(new_team, world):
    team = new_team
    async with Api(world) as api:
        await world.start()
        await api.say(team.ann, team.thread(), "Keep that", Call("remember", text=FACT), "Kept.")
        for person, known in ((team.ann, True), (team.olga, False)):
            talk = team.thread()
            await api.say(person, talk, QUESTION, "Answered.")
            assert (FACT in talk.requests[-1].text) == known
            assert (FACT in await unasked(team.dm(person), person)) == known
