"""Text and CSV arrive unchanged, are described truthfully, and can be read in pages."""

import pytest

from bot.documents import Unreadable, limits, read_page, refusals
from bot.documents.text import is_light

HEADER = " (taking the first row as the header)"


@pytest.mark.parametrize(
    ("name", "text", "description"),
    [
        ("a.py", "x = 'größe 🎫'\r\n\r\ny = 2", "Text, 3 lines"),
        ("Makefile", "all:\n", "Text, 1 line"),
        ("a.csv", "", "Text, 0 lines"),
        ("a.csv", 'id,name\n007,"a,\nb"\n1e5,=1+1\n,\n\n', f"CSV, 2 rows, columns: id, name{HEADER}"),
        ("A.TSV", "id\tname\r1\tx, y\r", f"TSV, 1 row, columns: id, name{HEADER}"),
        ("a.csv", "id;sum\n1;2,5\n", f"CSV, 1 row, separated by semicolons, columns: id, sum{HEADER}"),
        ("a.csv", "name\nAnn\nBob\n", f"CSV, 2 rows, columns: name{HEADER}"),
        ("a.csv", 'a,"b\nc, d"\n1,2\n', f'CSV, 1 row, columns: a, "b c, d"{HEADER}'),
        ("a.csv", "Sales in May\nid,sum\n1,2\n", "CSV, 3 lines, no plain header with rows to match"),
        ("a.csv", "Sales in May,\nid,sum\n1,2\n", "CSV, 3 lines, no plain header with rows to match"),
        ("a.csv", "1,2\n3,4\n", "CSV, 2 lines, no plain header with rows to match"),
        ("a.csv", 'id,name\n1,"open\n2,x\n', "CSV, 3 lines, no plain header with rows to match"),
    ],
)
async def test_text_stays_as_it_is(read, name, text, description):
    assert await read(name, text.encode("utf-8-sig")) == (description, text)


async def test_a_large_table_with_a_huge_field_and_many_columns(read):
    text = ",".join(f"column {n}" for n in range(500)) + "\n" + "," * 499 + "é" * 200_000
    description, found = await read("wide.csv", text.encode())
    assert found == text
    assert description.startswith("CSV, 1 row, columns: column 0, ")
    assert "column 19, and 480 more" in description


def test_only_text_that_cannot_stall_the_bot_is_read_in_its_process():
    assert is_light(b"a,b\n" * 500_000, ".csv") and is_light(b"," * 500_000, ".json")
    assert not is_light(b"a,b\n" + b"," * 200_000, ".csv")
    assert not is_light(b"\n" * (limits.LIGHT_TEXT_BYTES + 1), ".txt")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
async def test_another_encoding_is_refused_and_not_guessed(attach, out, encoding):
    assert await attach("a.csv", "id,größe".encode(encoding)) == Unreadable(refusals.NOT_TEXT)
    assert not out.exists()


@pytest.mark.parametrize(
    ("offset", "length"), [(0, 5), (65_000, 200_000), (119_998, 50), (500_000, 5), (7, 0)]
)
def test_a_page_is_a_slice_in_characters(out, offset, length):
    text = "a🎫\r\né€" * 60_000
    out.write_bytes(text.encode())
    assert read_page(out, offset, length) == (text[offset : offset + length], len(text))
