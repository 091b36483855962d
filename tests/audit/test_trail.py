"""The chain, and `threadhand audit`."""

import csv
import io
import json
import re
import time

import pytest

from bot.store import audit, audit_reading
from bot.store.audit import Kind
from tests.audit.folder import ANN, BOB, OLGA

DAY = 86400


@pytest.fixture
def trail(folder):
    one, two = folder.thread(), folder.thread()
    card = {"conversation": one.id, "tool": "tracker.create", "action": "card1"}
    folder.record(Kind.HELD, ANN.person, 1 * DAY, **card, call="c1", content={"arguments": {"title": "Fix"}})
    folder.record(Kind.APPROVED, OLGA.person, 2 * DAY, **card)
    folder.record(Kind.STARTED, ANN.person, 3 * DAY, **card, call="c1")
    folder.record(Kind.DONE, BOB.person, 4 * DAY, conversation=two.id, tool="wiki.get_page", call="c2")
    folder.record(Kind.RELOADED, "", time.time())
    return one, two


def head(output):
    return re.search(r"Head: (\S+)", output)[1]


def exported(threadhand, *filters):
    return [json.loads(line) for line in threadhand("audit", "--format", "jsonl", *filters).splitlines()]


@pytest.mark.parametrize(
    "change",
    [
        *(f"{column} = 'x'" for column in ("kind", "person", "place", "thread", "tool", "action", "call")),
        *(f"{column} = {column} + 1" for column in ("at", "conversation", "erased")),
        *(f"{p}_{column} = x'00'" for p in ("person", "content") for column in ("salt", "digest")),
        *("content = '{\"a\": 1}'", "content = x'00'", "hash = 'text'", "tool = x'00'", "content = NULL"),
    ],
)
def test_verify_names_an_entry_that_was_changed(folder, trail, threadhand, change):
    assert "intact: 5 entries" in threadhand("audit", "verify")
    folder.sql(f"UPDATE audit SET {change} WHERE seq = 2")
    assert "Entry 2 was changed" in threadhand("audit", "verify", code=1)


@pytest.mark.parametrize(
    ("statements", "why"),
    [
        (["DELETE FROM audit WHERE seq = 1"], "Entry 1 is missing"),
        (["DELETE FROM audit WHERE seq = 3"], "Entry 3 is missing"),
        (["DELETE FROM audit WHERE seq = 3", "UPDATE audit SET seq = seq - 1 WHERE seq > 3"], "Entry 3 was"),
        (
            [f"UPDATE audit SET seq = {to} WHERE seq = {of}" for of, to in ((2, 9), (3, 2), (9, 3))],
            "Entry 2 was",
        ),
        (["UPDATE audit SET person = NULL, person_salt = NULL WHERE seq = 2"], "erasures that it records"),
    ],
)
def test_verify_finds_entries_removed_reordered_or_blanked(folder, trail, threadhand, statements, why):
    for statement in statements:
        folder.sql(statement)
    assert why in threadhand("audit", "verify", code=1)


def test_a_noted_head_shows_a_chain_that_was_cut_short_or_written_anew(folder, trail, threadhand):
    noted = head(threadhand("audit", "verify"))
    folder.record(Kind.PAUSED)
    assert head(threadhand("audit", "verify", "--head", noted)).startswith("6:")
    folder.sql("DELETE FROM audit WHERE seq >= 5")
    assert "intact" in threadhand("audit", "verify")
    assert "ends at entry 4" in threadhand("audit", "verify", "--head", noted, code=1)
    folder.record(Kind.PAUSED)
    assert "written anew" in threadhand("audit", "verify", "--head", noted, code=1)


def test_equal_values_have_different_digests_so_that_an_erased_one_cannot_be_guessed(folder):
    for _ in range(2):
        folder.record(Kind.DONE, content={"pin": 1234})
    digests = folder.run(
        lambda conn: conn.exec_driver_sql("SELECT person_digest, content_digest FROM audit").all()
    )
    assert len({digest for row in digests for digest in row}) == 4


def test_an_entry_falls_with_its_transaction(folder):
    def fail(conn):
        audit.record(conn, audit.Entry(1, Kind.DONE, ANN.person))
        raise ValueError

    with pytest.raises(ValueError):
        folder.run(fail)
    folder.record(Kind.FAILED)
    assert [(entry.seq, entry.kind) for entry in folder.entries()] == [(1, "failed")] and folder.is_intact()


def test_filters_narrow_the_export(trail, threadhand):
    one, two = trail
    for filters, wanted in [
        ((), [1, 2, 3, 4, 5]),
        (("--person", ANN.person), [1, 3]),
        (("--person", ANN.person, "--person", BOB.person, "--kind", "done"), [4]),
        (("--tool", "tracker.*"), [1, 2, 3]),
        (("--tool", "wiki.get_page"), [4]),
        (("--tool", "wiki_get_page"), []),
        (("--place", two.conversation.place), [4]),
        (("--conversation", one.id), [1, 2, 3]),
        (("--action", "card1", "--since", "1970-01-03", "--until", "1970-01-04T01:00+01:00"), [2]),
        (("--since", "1h"), [5]),
    ]:
        assert [record["seq"] for record in exported(threadhand, *filters)] == wanted, filters
    first = exported(threadhand)[0]
    assert first["at"] == "1970-01-02T00:00:00.000Z" and first["content"] == {"arguments": {"title": "Fix"}}
    assert (first["person"], first["place"], first["thread"]) == (ANN.person, one.conversation.place, "1.1")


def test_an_export_goes_on_past_a_page(folder, threadhand):
    total = audit_reading.PAGE + 2
    folder.run(lambda conn: [audit.record(conn, audit.Entry(n, Kind.DONE, "")) for n in range(total)])
    assert [record["seq"] for record in exported(threadhand)] == list(range(1, total + 1))


def test_peoples_text_stays_text_in_every_format(folder, threadhand):
    text = 'a";=1+1\r\n\x1b[2J\x9b\x7f\u202e\u2028\ud800\0é😀'
    folder.record(Kind.DONE, tool="=SUM(A1)", call="-1\x1b", content={"text": text, "n": float("nan")})
    outputs = {format: threadhand("audit", "--format", format) for format in ("text", "jsonl", "csv")}
    assert all(line.isprintable() for output in outputs.values() for line in re.split("\r?\n", output))
    assert outputs["text"].count("\n") == 1 and "é😀" in outputs["text"]
    assert json.loads(outputs["jsonl"])["content"] == {"text": text, "n": "NaN"}
    (row,) = csv.DictReader(io.StringIO(outputs["csv"]))
    assert (row["tool"], row["call"]) == ("'=SUM(A1)", r"'-1\u001b") and ";" not in outputs["csv"]
    assert json.loads(row["content"])["text"] == text


def test_the_report_counts_cards_and_points_at_what_is_always_approved(folder, threadhand):
    def card(id, person, tool, *endings, calls=1):
        for _ in range(calls):
            folder.record(Kind.HELD, person.person, tool=tool, action=id)
        for ending in endings:
            folder.record(ending, OLGA.person, action=id)

    assert "No call was held" in threadhand("audit", "report")
    for n in range(10):
        card(f"a{n}", ANN, "tracker.create", Kind.APPROVED, calls=2)
        card(f"b{n}", BOB, "ci.deploy", Kind.APPROVED)
        card(f"c{n}", BOB, "mail.send", Kind.APPROVED)
    card("denied", BOB, "ci.deploy", Kind.DENIED)
    card("edited", BOB, "mail.send", Kind.EDITED)
    card("late", ANN, "db.drop", Kind.EXPIRED)
    card("question", ANN, "ask_user", Kind.APPROVED)

    output = threadhand("audit", "report")
    rows = {line.split()[0]: " ".join(line.split()[1:]) for line in output.splitlines() if line}
    assert rows[ANN.person] == "11 10 0 1 0 0 100%" and rows[BOB.person] == "22 20 1 0 0 1 95%"
    assert rows["ci.deploy"] == "11 10 1 0 0 0 90%" and rows["db.drop"] == "1 0 0 1 0 0 -"
    assert re.findall(r"(\S+) was approved 10 times", output) == ["tracker.create"]
    assert "tracker.create" not in threadhand("audit", "report", "--person", BOB.person)


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        (("--kind", "ok"), "Use one of: refused"),
        (("--since", "yesterday"), "an age such as 7d"),
        (("--conversation", 10**30), "too large"),
        (("verify", "--head", "abc"), "a colon and a hash"),
        (("verify", "--tool", "x"), "the whole chain"),
        (("report", "--format", "csv"), "for the export"),
        (("--head", "1:00"), "audit verify"),
    ],
)
def test_a_mistake_is_named(folder, threadhand, arguments, told):
    assert told in threadhand("audit", *arguments, code=1)


@pytest.mark.parametrize(
    ("content", "told"), [(None, "no database"), (b"", "no database"), (b"x" * 999, "cannot be")]
)
def test_verify_passes_nothing_but_a_real_database(tmp_path, threadhand, content, told):
    (tmp_path / "threadhand.toml").write_text('[model]\napi = "openai-chat"\nname = "m"\n')
    if content is not None:
        (tmp_path / "data").mkdir()
        (tmp_path / "data" / "threadhand.db").write_bytes(content)
    assert told in threadhand("audit", "verify", code=1)
