"""Personas, and what else a conversation can choose."""

import json
from pathlib import Path

import pytest

from bot.config.load import from_text
from bot.domain.errors import SetupError
from bot.domain.voice import tools as words
from tests.fakes.model import Call, FakeModel, Status
from tests.stories.talk import eventually
from tests.stories.world import one_platform

PERSONAS = {
    "reader": {"instructions": "You only read.", "tools": ["tracker.search"], "memory": False},
    "chief": {"instructions": "You decide.", "tier": "admin"},
}


def offered(seen):
    return json.dumps(seen.body["tools"])


async def command(talk, person, text, answer):
    await talk.fake.say(person.id, talk.place, text, talk.thread, mention=True)
    return await talk.shows(answer)


async def test_a_chosen_persona_lasts_and_narrows_the_tools(new_team, world):
    await world.start(personas=PERSONAS)
    team, talk = new_team, new_team.thread()
    await talk.exchange(team.ann, "Hello", "Hi.")
    await command(talk, team.ann, "!persona chief", "not one that you can choose")
    await command(talk, team.ann, "!persona Reader", "From the next turn")
    await world.restart()

    await talk.exchange(team.ann, "File it", talk.create("x"), "I cannot.")
    seen = talk.requests[-1]
    assert "You only read." in seen.system and "Hi." in seen.text
    assert "tracker__search" in offered(seen) and "tracker__create" not in offered(seen)
    assert "remember" not in offered(seen) + seen.system
    assert "no tool named" in talk.results[0] and talk.ran == []


@one_platform
async def test_several_personas_share_a_thread_by_name(new_team, world):
    await world.start(personas=PERSONAS, persona="reader")
    team, talk = new_team, new_team.thread()
    await talk.exchange(team.ada, "Chief, your view?", "Ship it.")
    await talk.exchange(team.ann, "chief: and mine?", "I would wait.")
    assert ["You decide." in seen.system for seen in talk.requests] == [True, False]
    assert talk.texts == ["**chief:**\n\nShip it.", "**reader:**\n\nI would wait."]


@one_platform
async def test_a_place_that_names_its_persona_has_no_other(new_team, world):
    talk = new_team.thread()
    await world.start(personas=PERSONAS, places={talk.fake.key(talk.place): {"persona": "reader"}})
    await talk.exchange(new_team.olga, "chief: hello", "Hi.")
    assert "You only read." in talk.requests[0].system


@one_platform
async def test_a_personas_rules_and_budget_only_narrow(new_team, world):
    rule = {"tool": "tracker.search", "then": "refuse", "reason": "Not as the intern."}
    await world.start(personas={"intern": {"rules": [rule], "dollars_per_day": 0.0001}})
    talk = new_team.thread()
    await talk.ask(new_team.olga, "intern: look", talk.search("x"))
    await talk.panel("Retry")
    await talk.exchange(new_team.olga, "Then you look", talk.search("y"), "Found.")
    assert "Not as the intern." in talk.results[0] and talk.ran == ["search y"]


@one_platform
async def test_an_edited_persona_applies_from_the_next_turn_also_on_another_provider(new_team, world):
    (file := world.folder / "brief.md").write_text("\ufeffBe brief.\r\n")
    world.env |= (other := FakeModel("anthropic")).env
    await world.start(personas={"aide": {"instructions_file": "brief.md"}}, persona="aide")
    talk = new_team.thread()
    await talk.exchange(new_team.ann, "Look", talk.search("x"), "Found one.")
    assert talk.requests[0].system.endswith("Be brief.")

    async with other:
        other.respond = world.model.respond
        file.write_text("Be thorough.")
        model = from_text(other.config, world.file).model.model_dump(exclude_defaults=True)
        world.configure(models={"deep": model}, personas={"aide": {"model": "deep"}})
        await eventually(lambda: "reloaded" in world.bot.log)
        await talk.exchange(new_team.ann, "More", "In depth.")
        assert not other.violations
    seen = talk.requests[-1]
    assert "max_tokens" in seen.body and seen.system.endswith("Be thorough.")
    assert talk.results == [f"found: x {talk.tag}"]


@one_platform
async def test_only_servers_that_some_persona_can_use_are_started(new_team, world):
    broken = {"command": ["no-such-program"], "required": True}
    await world.start(mcp={"unused": broken}, personas={"reader": PERSONAS["reader"]}, persona="reader")
    talk = new_team.thread()
    await talk.exchange(new_team.ann, "Look", talk.search("x"), "Found.")
    assert talk.ran == ["search x"]


@one_platform
async def test_the_judge_picks_the_level_and_the_last_one_stays_when_it_cannot(new_team, world):
    await world.start(thinking={"level": "auto"})
    team, talk = new_team, new_team.thread()
    await talk.exchange(team.ann, "Prove it", Call("set_level", level="high"), "Proved.")
    await talk.exchange(team.ann, "Go on", Call("set_level", level="unsure"), "Gone on.")
    await talk.exchange(team.ann, "Again", Status(400), "Once more.")
    await command(talk, team.ann, "!think low", "Only an admin")
    await command(talk, team.ada, "!think low", "From the next turn")
    await talk.exchange(team.ann, "Last", "Briefly.")
    assert [seen.thinking for seen in talk.requests] == [None, "high"] * 3 + ["low"]


@one_platform
async def test_an_admin_chooses_the_model(new_team, world):
    await world.start(models={"small": {**world.config["model"], "max_output_tokens": 77}})
    talk = new_team.thread()
    await talk.exchange(new_team.ada, "Hello", "Hi.")
    await command(talk, new_team.ada, "!model small", "From the next turn")
    await talk.exchange(new_team.ada, "Again", "Hi again.")
    assert [seen.body.get("max_tokens") for seen in talk.requests] == [None, 77]


@one_platform
async def test_in_a_dry_run_only_reads_run(team):
    talk = team.thread()
    await talk.exchange(team.ann, "Hello", "Hi.")
    await command(talk, team.ann, "!dryrun on", "Dry run is on")
    steps = talk.search("x"), talk.create("y"), talk.gate("slow_write").call, talk.drop("z")
    await talk.exchange(team.ann, "Try", *steps, "Tried.")
    assert talk.ran == ["search x"]
    assert ["dry run" in result for result in talk.results] == [False, True, True, False]
    assert words.not_run_in_dry_run("tracker.create", held=True) in talk.texts[-1]

    await command(talk, team.ann, "!dryrun off", "Dry run is off")
    await talk.ask(team.ann, "For real", talk.create("y"))
    await talk.card()


@one_platform
async def test_with_many_tools_the_model_searches_and_calls_through_the_same_policy(new_team, world):
    await world.start(limits={"listed_tools": 3})
    talk = new_team.thread()
    use = Call("use_tool", name="tracker__create", arguments={"title": f"Bug {talk.tag}"})
    await talk.ask(new_team.ann, "File it", Call("find_tools", query="open tickets"), use, "Filed.")
    card = await talk.card()
    assert "tracker.create" in card.post.text
    await card.press(new_team.olga, "Approve")
    await talk.shows("Filed.")

    assert json.loads(talk.results[0].splitlines()[0])["name"] == "tracker__create"
    assert talk.ran == ["create Bug"]
    assert len({offered(seen) for seen in talk.requests}) == 1 and "tracker__" not in offered(
        talk.requests[0]
    )


@one_platform
async def test_a_misspelt_tool_in_a_persona_is_reported_at_start(world):
    await world.start(personas={"aide": {"rules": [{"tool": "post_mesage", "then": "hold", "reason": "x"}]}})
    assert 'personas.aide names "post_mesage"' in world.bot.log


MODEL = '[model]\napi = "anthropic"\nname = "m"\n'


def test_the_example_personas_load(tmp_path):
    examples = (Path(__file__).parents[2] / "config" / "personas.toml").read_text()
    assert list(from_text(MODEL + examples, tmp_path / "t.toml").personas) == ["oncall", "helpdesk"]


@pytest.mark.parametrize(
    ("text", "mistake"),
    [
        ('instructions_file = "../secret"', "config file's folder"),
        ('instructions_file = "link"', "config file's folder"),
        ('instructions_file = "gone.md"', "no such file"),
        ('skills = ["/etc"]', "config file's folder"),
        ('thinking = "hard"', "thinking must be 'off', .* or 'auto'"),
        ('model = "deep"', r"names no \[models.NAME\]"),
        ('tools = ["traker.*"]', "names no configured MCP server"),
        ('rules = [{tool = "shell", then = "allow", reason = "x"}]', "may only hold or refuse"),
    ],
)
def test_a_mistake_in_a_persona_is_named(tmp_path, text, mistake):
    (tmp_path / "secret").write_text("x")
    (folder := tmp_path / "config").mkdir()
    (folder / "link").symlink_to(tmp_path / "secret")
    with pytest.raises(SetupError, match=mistake):
        from_text(f"{MODEL}[personas.aide]\n{text}", folder / "t.toml")


@one_platform
async def test_messages_to_two_personas_get_two_answers_and_a_retry_keeps_its_persona(new_team, world):
    await world.start(personas=PERSONAS)
    team, talk = new_team, new_team.thread()
    gate = talk.gate()
    await talk.ask(team.bob, "Wait", gate.call, "Waited.")
    await gate.reached()
    await talk.ask(team.ada, "reader: your view?", "I would wait.")
    await talk.ask(team.ada, "chief: and yours?", Status(401), "Ship it.")
    await team.heard()
    gate.open()
    await (await talk.panel("Retry")).press(team.ada, "Retry")
    assert (await talk.shows("Ship it.")).text.startswith("**chief:**")
    assert "**reader:**\n\nI would wait." in talk.texts


@one_platform
async def test_a_message_to_another_persona_does_not_steer(new_team, world):
    await world.start(personas=PERSONAS)
    team, talk = new_team, new_team.thread()
    gate = talk.gate()
    await talk.ask(team.ada, "chief: your view?", gate.call, "Ship it.")
    await gate.reached()
    await talk.ask(team.ada, "reader: and yours?", "I would wait.")
    await team.heard()
    gate.open()
    await talk.shows("I would wait.")
    assert talk.texts == ["**chief:**\n\nShip it.", "**reader:**\n\nI would wait."]
