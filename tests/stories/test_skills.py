"""Skills."""

import shutil
from pathlib import Path

import pytest

from bot.config.bundled import bundled
from bot.features import skills as feature
from bot.tools.skills import find_skills, survey
from tests.fakes.model import Call
from tests.needs import need
from tests.stories.test_shell import findings, results, sh
from tests.stories.world import one_platform

GOOD = "---\nname: notes\ndescription: Takes notes.\n---\nBe brief.\n"


def put(folder, text, name="SKILL.md"):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(text.encode() if isinstance(text, str) else text)


@one_platform
async def test_the_example_loads_on_demand_and_its_script_runs_read_only(new_team, world):
    need(shutil.which("bwrap") and Path("/usr/bin/python3").exists(), "bubblewrap and the system's Python")
    shutil.copytree(bundled("config") / "skills", world.folder / "skills")
    await world.start(skills=["skills"])
    talk, script = new_team.thread(), "/skills/csv-summary/scripts/summarise.py"
    body, source, outside, figures, change = await results(
        new_team,
        Call("use_skill", name="csv-summary"),
        Call("use_skill", name="csv-summary", file="scripts/summarise.py"),
        Call("use_skill", name="csv-summary", file="../../threadhand.toml"),
        sh(f"python3 {script} sales.csv"),
        sh(f"echo > {script}"),
        talk=talk,
        files={"sales.csv": b"region;total\nnorth;0.1\nnorth;0.2\nsouth;\n"},
    )
    prompt = talk.requests[0].system
    assert "csv-summary: Summarise a CSV" in prompt and "by eye" not in prompt
    assert "by eye" in body and "def describe" in source and "no file" in outside
    assert "3 rows" in figures and "total: 1 empty, sum 0.3," in figures
    assert "Read-only" in change


@one_platform
async def test_changes_apply_from_the_next_turn_and_a_broken_skill_is_named(new_team, world):
    put(world.folder / "skills/notes", GOOD)
    put(world.folder / "skills/odd", "No front matter")
    put(world.folder / "own/notes", GOOD.replace("brief", "thorough"))
    await world.start(skills=["skills"], personas={"clerk": {"skills": ["own/notes"]}})
    talk, use = new_team.thread(), Call("use_skill", name="notes")
    assert await results(new_team, use, talk=talk) == ["Be brief."]
    put(world.folder / "skills/notes", GOOD.replace("brief", "kind"))
    assert await results(new_team, use, talk=talk) == ["Be kind."]
    await world.restart(persona="clerk")
    assert await results(new_team, use, talk=talk) == ["Be thorough."]

    assert world.bot.take_log().count("odd/SKILL.md is skipped") == 1
    good, broken = await findings(feature, world)
    assert good == "ok Skills: notes." and broken.startswith("warn") and "no front matter" in broken


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + GOOD.replace("\n", "\r\n"),
        GOOD.replace("Takes notes.", ">\n  Takes\n  notes.\nlicense: MIT\nmetadata:\n  version: 1"),
    ],
)
def test_a_file_reads_like_a_clean_one(tmp_path, text):
    put(tmp_path / "notes", text, "skill.md")
    [skill] = find_skills(tmp_path, [Path("notes")]).found
    assert (skill.name, skill.description, skill.body) == ("notes", "Takes notes.", "Be brief.")


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        (GOOD.replace("name: notes", "name: Notes"), "lower-case"),
        (GOOD.replace("name: notes", "name: other"), "its folder has another"),
        (GOOD.replace("Takes notes.", "x" * 1025), "1,024"),
        (GOOD.replace("Takes notes.", "Use when: asked"), "in quotes"),
        (GOOD.replace("Takes notes.", "[a]"), "needs a description"),
        (GOOD.encode("utf-16"), "UTF-8"),
    ],
    ids=range(6),
)
def test_a_fault_is_named(tmp_path, text, fault):
    put(tmp_path / "notes", text)
    [broken] = survey(tmp_path, [Path("notes")])
    assert fault in str(broken)


def test_nothing_resolves_outside_the_configs_folder(tmp_path):
    put(outside := tmp_path / "notes", GOOD)
    (home := tmp_path / "config").joinpath("b/notes").mkdir(parents=True)
    (home / "b/notes/SKILL.md").symlink_to(outside / "SKILL.md")
    (home / "b/linked").symlink_to(outside)
    found = list(survey(home, [Path("../notes"), outside, Path("b")]))
    assert len(found) == 4 and all("leads outside" in str(broken) for broken in found)
