import random
import re
import subprocess
import sys

import pytest
from markdown_it import MarkdownIt

from bot.delivery.split import split

PARSER = MarkdownIt("commonmark").enable("table")
HEADER = "| Name | Count |\n|---|--:|"


def within(limit):
    """Counts UTF-16 units and escapes, as platforms do, so that no arithmetic on lengths gets by."""
    return lambda text: len(text.replace("&", "&amp;").encode("utf-16-le")) // 2 <= limit


def test_text_that_fits_is_left_alone_and_loads_no_parser():
    script = "import sys; from bot.delivery.split import split; "
    script += "print(split(' ```\\r\\n', lambda text: True), 'markdown_it' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[' ```\\r\\n'] False\n"


CASES = {
    "blank": (" \n" * 50, 10, []),
    "blocks before lines": ("one\n\ntwo\nthree\nfour", 15, ["one", "two\nthree\nfour"]),
    "a list stays whole": ("Intro\n\n- one\n- two", 14, ["Intro", "- one\n- two"]),
    "items before lines": ("1. one\n2. two\n   more", 16, ["1. one", "2. two\n   more"]),
    "lines before words": ("one two\nthree four", 14, ["one two", "three four"]),
    "words before letters": ("one two three", 10, ["one two", "three"]),
    "windows lines": ("one\r\n\r\ntwo\r\nthree", 10, ["one", "two\nthree"]),
    "a fence": (
        "```py\nif a:\n    b()\n    c()\nd()\n```",
        24,
        ["```py\nif a:\n    b()\n```", "```py\n    c()\nd()\n```"],
    ),
    "a fence left open": (
        "~~~\none two\nthree four\nsix",
        22,
        ["~~~\none two\n~~~", "~~~\nthree four\nsix\n~~~"],
    ),
    "a fence in a nested list": (
        "- a\n  - b\n    ```\n    one two three four\n    five six seven eight\n    ```",
        50,
        ["- a\n  - b", "```\none two three four\nfive six seven eight\n```"],
    ),
    "a quote": ("> one two three four", 12, ["> one two", "> three four"]),
    "a table": (
        f"{HEADER}\n| apples and pears | 1 |\n| plums and cherries | 2 |",
        60,
        [f"{HEADER}\n| apples and pears | 1 |", f"{HEADER}\n| plums and cherries | 2 |"],
    ),
    "a header too wide to repeat": (
        f"{HEADER}\n| a | 1 |\n| b | 2 |",
        40,
        [f"{HEADER}\n| a | 1 |", "| b | 2 |"],
    ),
}


@pytest.mark.parametrize(("text", "limit", "chunks"), CASES.values(), ids=CASES)
def test_cuts_fall_where_a_reader_would_put_them(text, limit, chunks):
    assert split(text, within(limit)) == chunks


@pytest.mark.parametrize("grapheme", ["👩‍👩‍👧‍👦", "🇩🇪", "e\u0301", "👍🏽", "1️⃣", "\u1112\u1161\u11ab"])
def test_graphemes_stay_whole(grapheme):
    chunks = split(grapheme * 40, within(23))
    assert "".join(chunks) == grapheme * 40
    assert {chunk.replace(grapheme, "") for chunk in chunks} == {""}


def words(rng, most):
    pool = ["alpha", "b", "g&mma", "größe", "日本語", "😀", "x" * 150, "a ``` b", "a ~~~ b"]
    return " ".join(rng.choices(pool, [20, 20, 5, 5, 5, 5, 1, 1, 1], k=rng.randint(1, most)))


def block(rng, depth=0):
    count = rng.randint(1, 12)
    match rng.choice(
        ["text", "heading", "fence", "table", "list", "quote"][: 6 - min(depth, 1) - depth // 2]
    ):
        case "text":
            return "\n".join(words(rng, 30) for _ in range(count // 3 + 1))
        case "heading":
            return "## " + words(rng, 3)
        case "fence":
            marker = rng.choice(["```", "````", "~~~"])
            lines = [
                rng.choice(["", "  ", "    "]) + words(rng, 12) + rng.choice(["", "\n"]) for _ in range(count)
            ]
            return "\n".join([marker + "PY", *lines, marker])
        case "table":
            return "\n".join([HEADER, *(f"| {words(rng, 4)} | {n} |" for n in range(count))])
        case "list":
            items = (block(rng, depth + 1).replace("\n", "\n  ") for _ in range(count // 4 + 1))
            return "\n".join(f"- {words(rng, 4)}\n\n  {item}" for item in items)
        case "quote":
            return "> " + block(rng, 2).replace("\n", "\n> ")


def content(text):
    """Every visible character but the markup that may be repeated."""
    return re.sub(r"[\s>`~]|PY", "", re.sub(r"\| Name \| Count \||\|---\|--:\|", "", text))


def code(text):
    return [token for token in PARSER.parse(text + "\n") if token.type in ("fence", "code_block")]


@pytest.mark.parametrize("seed", range(10))
def test_random_documents_lose_nothing_and_keep_their_shape(seed):
    rng = random.Random(seed)
    for _ in range(30):
        text = "\n\n".join(block(rng) for _ in range(rng.randint(1, 6)))
        fits = within(rng.choice([100, 140, 300, 2000]))
        chunks = split(text, fits)
        assert all(chunk.strip() and fits(chunk) for chunk in chunks)
        assert "".join(map(content, chunks)) == content(text)
        fences = [fence for chunk in chunks for fence in code(chunk)]
        assert "".join(content(f.content) for f in fences) == "".join(content(f.content) for f in code(text))
        for fence in fences:
            assert fence.info == "PY"
            assert fence.map[1] - fence.map[0] == fence.content.count("\n") + 2, "not closed"
        for chunk in chunks:
            assert ("|" in chunk) == ("| Name | Count |" in chunk)


@pytest.mark.parametrize("seed", range(5))
def test_any_jumble_of_markup_fits_and_keeps_its_letters(seed):
    rng = random.Random(seed)
    pieces = [
        "```",
        "~~~",
        "`",
        "\n",
        "\n",
        "\n\n",
        " ",
        "    ",
        "\t",
        "> ",
        "- ",
        "1. ",
        "|a|\n|-|\n",
        "\r",
        "\0",
    ]
    pieces += ["\u0301", "\u00a0", "\u2028", "😀", "word", "w" * 40]
    for _ in range(200):
        text, fits = "".join(rng.choices(pieces, k=rng.randint(1, 80))), within(rng.randint(2, 80))
        chunks = split(text, fits)
        assert all(chunk.strip() and fits(chunk) for chunk in chunks)
        written = iter("".join(chunks))
        assert all(character in written for character in "".join(text.split()))


@pytest.mark.parametrize(
    ("opening", "unit"),
    [("", "x"), ("", "word "), ("", "😀"), ("```\n", "a line of code\n"), ("", "A paragraph. " * 9 + "\n\n")],
)
def test_the_work_on_a_megabyte_is_in_proportion_to_it(opening, unit):
    measured = 0

    def fits(text):
        nonlocal measured
        measured += len(text)
        return len(text) <= 2000

    text = opening + unit * (1_000_000 // len(unit.encode()))
    assert len(split(text, fits)) < len(text) / 1800
    assert measured < 20 * len(text)


@pytest.mark.timeout(20)
def test_many_short_quotes_do_not_stall_the_parser():
    chunks = split("> # quoted\nplain\n" * 5000, within(2000))
    assert sum(chunk.count("quoted") for chunk in chunks) == 5000
