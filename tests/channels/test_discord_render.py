"""Tables and drafts, as Discord's text."""

import random
import re
import time

import pytest
from wcwidth import width

from bot.channels.discord.render import content, fits
from bot.delivery.split import split
from bot.domain.chat import Draft, Post
from tests.channels.test_contract import Bot
from tests.fakes.discord import FakeDiscord
from tests.fakes.discord.rest import units

WIDE = "w" * 60


def shown(text):
    return content(Post(text))


def table(*rows):
    header, *body = (f"| {' | '.join(row)} |" for row in rows)
    return "\n".join([header, "|---" * len(rows[0]) + "|", *body])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "Stock:\n\n| Item | n |\n|---|--:|\n| **tea** | 5 |\n| `a\\|b` | 120 |\n\nDone.",
            "Stock:\n\n```\nItem    n\n----  ---\ntea     5\na|b   120\n```\n\nDone.",
        ),
        ("a | b\r\n--|--\r\n1 | 2 | extra\r\n3", "```\na  b\n-  -  -----\n1  2  extra\n3\n```"),
        ("> | a |\n> |---|\n> | 1 |", "> ```\n> a\n> -\n> 1\n> ```"),
        ("1. | a |\n   |---|\n   | 1 |\n2. next", "1. ```\n   a\n   -\n   1\n   ```\n2. next"),
        (
            table(["**Name**", "Note"], ["x", WIDE], ["y", ""]),
            f"- **Name:** x · **Note:** {WIDE}\n- **Name:** y · **Note:**",
        ),
        (table(["", "Link"], ["x", "[1](https://a.example)"]), "- x · **Link:** [1](https://a.example)"),
        (table(["Mark"], ["a ``` b"]), "- **Mark:** a ``` b"),
        (table(["a", WIDE]), f"a · {WIDE}"),
    ],
)
def test_a_table_becomes_a_code_block_or_a_list(text, expected):
    assert shown(text) == expected


@pytest.mark.parametrize(
    "text", [f"```\n{table(['a'], ['1'])}\n```", "ls | -x\n\n---\n||spoiler||", "a | b\n- c"]
)
def test_what_is_no_table_is_left_alone(text):
    assert shown(text) == text


def test_columns_line_up_by_display_width():
    lines = shown(table(["a", "x"], ["日本語", "x"], ["👩‍💻✅", "x"], ["e\u0301", "x"])).split("\n")[1:-1]

    assert {width(line) for line in lines} == {9}


def test_fits_counts_a_table_as_it_is_sent():
    grows = table(["a long column title", "b"], ["1", WIDE], *[["1", "2"]] * 100)

    assert (len(grows) < 2000, fits(grows)) == (True, False)
    assert shown(grows) == grows, "a card, which is never split, must still go out"


def test_no_cell_is_lost_and_every_chunk_fits():
    rng = random.Random(4)
    for _ in range(15):
        columns, filler = rng.randint(1, 6), rng.choice(["", "😀", "日本 ", "word " * 8])
        rows = [[f"{filler}c{r}x{c}z" for c in range(columns)] for r in range(rng.randint(1, 60))]
        posts = [shown(chunk) for chunk in split(f"Intro.\n\n{table(*rows)}\n\nEnd.", fits)]

        assert all(units(post) <= 2000 and post.count("```") % 2 == 0 and "|" not in post for post in posts)
        cells = re.findall(r"c\d+x\d+z", "\n".join(posts))
        assert set(cells) == {cell.removeprefix(filler) for row in rows for cell in row}


@pytest.mark.parametrize(
    "text",
    ["|" * 10**6, "|-" * 999, "|a" * 300 + "\n" + "|-" * 300 + "\nx" * 390, ">" * 1990 + "|-"],
    ids=len,
)
def test_awkward_text_is_measured_quickly(text):
    fits(table(["warm"], ["up"]))
    started = time.process_time()
    fits(text)

    assert time.process_time() - started < 0.5


async def test_a_long_reply_with_a_table_code_and_emoji_arrives_whole():
    rows = [[f"T-{n}", f"état {n} ✅", f"{n * 7} ms"] for n in range(70)]
    code = [f"print({n}, '😀' | x)" for n in range(115)]
    text = "\n\n".join(
        ["🎉 Done. " * 220, table(["Id", "State", "Time"], *rows), "\n".join(["```py", *code, "```"])]
    )
    async with FakeDiscord(speed=100) as fake, Bot(fake).connected() as bot:
        thread = await bot.thread()
        for number, chunk in enumerate(split(text, bot.channel.fits)):
            await bot.channel.post(thread, Post(chunk), f"k{number}")

    posts = [message.text for message in bot.posts(thread)]
    lines = [re.split(r" {2,}", line) for post in posts for line in post.split("\n")]
    assert len(text) >= 6000
    assert all(post.count("```") % 2 == 0 for post in posts)
    assert [line for line in lines if line[0].startswith("T-")] == rows
    assert [line[0] for line in lines if line[0].startswith("print")] == code
    assert "".join(posts).count("🎉") == 220


@pytest.mark.parametrize(
    ("text", "step", "expected"),
    [
        ("", "Working…", "-# Working…"),
        ("", "", "…"),
        ("So far", "Running a_b\n*c*", "So far\n-# Running a\\_b \\*c\\*"),
        ("```py\nx = 1", "Working…", "```py\nx = 1\n```\n-# Working…"),
        ("x" * 2000, "", "x" * 2000),
    ],
    ids=range(5),
)
def test_a_drafts_step_is_a_small_last_line(text, step, expected):
    assert content(Post(text, draft=Draft("discord:1", step))) == expected


@pytest.mark.parametrize(
    "text", ["😀" * 1000, "```\n" + "x" * 1996, "```\n" + "x" * 1992 + "\n```"], ids=range(3)
)
@pytest.mark.parametrize("step", ["", "😀" * 100, "*" * 100], ids=range(3))
def test_a_full_draft_is_clipped_to_leave_room(text, step):
    draft = content(Post(text, draft=Draft("discord:1", step)))

    assert 1990 < units(draft) <= 2000
    assert draft.count("```") % 2 == 0
    assert draft.replace("\\", "").endswith(step)
