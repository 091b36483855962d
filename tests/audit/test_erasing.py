"""Erasure, on the store alone. Its proof is a search of the data folder's bytes."""

import os
import random

import pytest

from bot.domain.messages import Native, Note, Reply
from bot.domain.people import Tier, Trust
from bot.store import erasure, inbox, log, turns
from bot.store.audit import Kind
from bot.store.database import beside_engine, open_database
from bot.store.files import engine_lock
from tests.audit.folder import ANN, BOB, GIL, OLGA

OLD, LIMIT, NEW = 1000, 2000, 3000


def redact(thread, source):
    thread.run(erasure.redact, thread.id, source, thread.folder.data, NEW)


def expire(folder, before=LIMIT, most=100):
    """Returns how many transactions it took."""
    return next(n for n in range(1, 999) if not folder.run(erasure.expire, before, folder.data, NEW, most))


def test_a_deleted_message_takes_its_file_its_title_and_the_reasoning_about_it(folder):
    thread = folder.thread(title="marzipan")
    source = thread.ask(GIL, "marzipan", file="marzipan.txt")
    thread.answer(native=Native("x", ({"thinking": "They said marzipan"},)))
    thread.ask(BOB, "nougat", file="other.txt")
    redact(thread, source)
    assert not folder.holds("marzipan") and "nougat" in thread.request and folder.holds("other.txt")
    assert thread.standing[0] is Trust.GUEST and thread.conversation.revision > 0
    assert folder.entries()[-1].kind == Kind.ERASED and folder.is_intact()


def test_the_context_goes_back_to_the_last_summary_that_does_not_hold_the_message(folder):
    thread = folder.thread(title="First")
    thread.ask(ANN, "nougat")
    thread.answer()
    source = thread.ask(ANN, "marzipan")
    thread.summarise(keep=1)
    after_the_first = thread.conversation.context_from
    for text in ("toffee", "fudge"):
        thread.ask(BOB, text)
        thread.summarise()
        thread.answer()
    redact(thread, source)
    assert not folder.holds("marzipan") and thread.conversation.title == "First"
    assert thread.conversation.context_from == after_the_first
    assert all(text in thread.request for text in ("Gist: nougat", "toffee", "fudge"))
    assert not any(entry.usage.total for entry in thread.context if isinstance(entry, Reply))


def test_deleting_a_message_of_an_earlier_era_brings_nothing_back(folder):
    thread = folder.thread()
    source = thread.ask(ANN, "marzipan")
    thread.ask(ANN, "nougat")
    thread.summarise()
    thread.start_afresh()
    thread.ask(ANN, "toffee")
    thread.summarise()
    before = thread.request
    redact(thread, source)
    assert thread.request == before and not folder.holds("marzipan")


def test_a_deleted_message_leaves_held_turns_and_every_retry_of_it(folder):
    thread = folder.thread()
    source = thread.ask(ANN, "marzipan")
    thread.ask(ANN, "Try again: marzipan", key=f"retry:{thread.turn.id}")
    thread.item(ANN, "Try again: marzipan", inbox.State.PARKED, key=f"retry:{thread.turn.id}")
    held = thread.ask(ANN, "nougat", state=turns.State.HELD)
    redact(thread, source)
    assert not folder.holds("marzipan") and folder.holds("nougat")
    redact(thread, held)
    assert not folder.holds("nougat") and len(folder.run(turns.unfinished, thread.id)) == 1


def test_forget_keeps_the_audit_of_writes_that_started_and_no_other(folder):
    thread, other = folder.thread(title="marzipan"), folder.thread()
    thread.ask(ANN, "marzipan", file="a.txt")
    thread.look_up("marzipan")
    other.ask(BOB, "Hello")
    other.look_up("nougat")
    for kind, action, call, text in [
        (Kind.HELD, "a", "1", "deploy"),
        (Kind.APPROVED, "a", None, "approver"),
        (Kind.STARTED, "a", "1", "started"),
        (Kind.STARTED, None, "2", "unheld"),
        (Kind.DONE, None, "2", "outcome"),
        (Kind.HELD, "b", "3", "marzipan"),
        (Kind.DENIED, "b", None, "marzipan"),
    ]:
        folder.record(kind, conversation=thread.id, action=action, call=call, content={"text": text})
    folder.run(erasure.forget, thread.id, folder.data, NEW, BOB.person)
    assert not folder.holds("marzipan") and thread.context == [] and "nougat" in other.request
    assert [entry.seq for entry in folder.entries() if entry.content is None] == [1, 8, 9]
    last = folder.entries()[-1]
    assert (last.kind, last.person) == (Kind.FORGOTTEN, BOB.person) and folder.is_intact()


def test_retention_takes_what_is_old_in_small_steps_and_then_rests(folder):
    idle, dm, busy = folder.thread(title="marzipan"), folder.thread(direct=True), folder.thread()
    folder.thread(title="marzipan, never answered").item(BOB, "marzipan", inbox.State.CONTEXT)
    for thread in (idle, dm):
        for n in range(5):
            thread.ask(ANN, "marzipan", OLD, file=f"{n}.txt")
            thread.look_up("marzipan", Trust.UNTRUSTED, Tier.ADMIN)
    (written := folder.data / f"files/{dm.id}/0/workspace/by-a-tool.txt").write_text("marzipan")
    os.utime(written, (OLD, OLD))
    dm.ask(ANN, "nougat", NEW, file="new.txt")
    dm.look_up("nougat")
    busy.ask(BOB, "toffee", OLD, state=turns.State.HELD)

    assert expire(folder, most=4) > 5
    assert not folder.holds("marzipan") and "toffee" in busy.request and idle.context == []
    assert "nougat" in dm.request and folder.holds("new.txt") and dm.standing == (Trust.UNTRUSTED, Tier.ADMIN)
    assert [entry.content for entry in folder.entries() if entry.kind == Kind.DONE][-2:] == [
        None,
        '{"q": "nougat"}',
    ]
    recorded = len(folder.entries())
    assert expire(folder) == 1 and len(folder.entries()) == recorded and folder.is_intact()

    expire(folder, before=NEW + 1)
    assert not folder.holds("nougat") and dm.standing == (Trust.OWNER, Tier.GUEST)


@pytest.mark.parametrize("how", ["delete", "erase"])
def test_a_summary_that_outlived_a_message_still_goes_with_it(folder, threadhand, how):
    thread = folder.thread(BOB)
    source = thread.ask(ANN, "marzipan", OLD)
    thread.ask(BOB, "Hello", OLD)
    thread.ask(BOB, "nougat", NEW)
    thread.summarise(keep=2)
    expire(folder)
    assert "marzipan" in thread.request
    redact(thread, source) if how == "delete" else threadhand("erase", ANN.person, "--yes")
    assert not folder.holds("marzipan") and "nougat" in thread.request


def test_erase_asks_first_and_takes_one_persons_data_only(folder, threadhand):
    dm, shared = folder.thread(ANN, "marzipan", direct=True), folder.thread(ANN, "marzipan")
    for thread in (dm, shared):
        thread.ask(ANN, "marzipan", file="marzipan.txt")
        thread.look_up("marzipan", Trust.UNTRUSTED, Tier.MEMBER)
        thread.answer("marzipan")
    shared.item(ANN, "marzipan", inbox.State.WAITING)
    shared.ask(BOB, "nougat", file="nougat.txt")
    shared.look_up("toffee")
    shared.append(Note(f"{ANN.name} stopped this request."))
    shared.summarise()
    folder.record(Kind.HELD, ANN.person, action="a", content={"name": ANN.name})
    folder.record(Kind.EDITED, OLGA.person, action="a", content={"arguments": "marzipan"})
    folder.record(Kind.STARTED, BOB.person, content={"reason": f"Allowed for an hour by {ANN.person}."})

    for answer in ("", "n\n"):
        assert "('Annabel') from 2 conversations" in threadhand("erase", ANN.person, stdin=answer, code=1)
    assert "marzipan" in dm.request
    output = threadhand("erase", ANN.person, stdin="y\n")
    assert "2 messages, 2 requests, 0 cards, 1 whole conversation" in output and "backups" in output
    assert not any(map(folder.holds, ("marzipan", ANN.person, ANN.name)))
    assert "nougat" in shared.request and "toffee" in shared.request and folder.holds("nougat.txt")
    assert shared.standing == (Trust.UNTRUSTED, Tier.MEMBER) and folder.is_intact()
    assert [entry.person for entry in folder.entries()] == [
        None,
        None,
        BOB.person,
        None,
        OLGA.person,
        BOB.person,
        "",
    ]
    assert "Nothing is stored" in threadhand("erase", ANN.person)
    assert "is not a person" in threadhand("erase", "Annabel", code=1)


def test_erase_waits_for_a_turn_only_while_an_engine_could_end_it(folder, threadhand):
    busy, quiet = folder.thread(), folder.thread()
    busy.ask(ANN, "marzipan", state=turns.State.RUNNING)
    quiet.ask(ANN, "nougat")
    with engine_lock(folder.data):
        assert "in progress in 1 conversation" in threadhand(
            "erase", ANN.person, "--yes", "--wait", 0, code=1
        )
    assert folder.holds("marzipan") and not folder.holds("nougat")
    threadhand("erase", ANN.person, "--yes", "--wait", 0)
    assert not folder.holds("marzipan") and not folder.run(turns.unfinished, busy.id)


async def test_the_engine_hears_of_outside_commits_and_drops_old_pages_once_a_reader_has_gone(folder):
    thread = folder.thread()
    async with open_database(folder.data) as db:
        assert not await db.changed_elsewhere()
        source = thread.ask(ANN, "marzipan")
        assert [await db.changed_elsewhere() for _ in range(2)] == [True, False]
        with beside_engine(folder.data) as reader, reader.snapshot() as conn:
            log.read(conn, thread.id, 0)
            await db.run(erasure.redact, thread.id, source, folder.data, NEW)
            assert folder.holds("marzipan")
        assert not await db.changed_elsewhere() and not folder.holds("marzipan")


@pytest.mark.parametrize("seed", range(int(os.environ.get("ERASURE_SEEDS", 3))))
def test_whatever_the_history_erased_words_are_gone_and_the_context_is_sound(folder, threadhand, seed):
    chance, threads, said = random.Random(seed), [folder.thread(OLGA) for _ in range(3)], {}
    erased = []
    for now in range(80):
        thread, speaker = chance.choice(threads), chance.choice([ANN, BOB, GIL, OLGA])
        word = f"<word{now}>"
        source = thread.ask(speaker, word + "." * chance.choice([0, 100, 700]) + word, now)
        said[word] = (thread, source, speaker, now, thread.conversation.era_from)
        if chance.random() < 0.3:
            thread.look_up("found", chance.choice(list(Trust)), chance.choice([Tier.GUEST, Tier.ADMIN]))
        thread.answer()
        if chance.random() < 0.2:
            thread.summarise(keep=chance.randrange(5))
        if chance.random() < 0.03:
            thread.start_afresh()

        standing, gone, roll = [thread.standing for thread in threads], [], chance.random()
        if roll < 0.2:
            gone = [chance.choice(list(said))]
            redact(*said[gone[0]][:2])
        elif roll < 0.23 and speaker is not OLGA:
            gone = [word for word, (_, _, who, *_) in said.items() if who is speaker]
            threadhand("erase", speaker.person, "--yes")
            assert not any(map(folder.holds, [*gone, *erased, speaker.person, speaker.name]))
        elif roll < 0.27:
            expire(folder, before=now - 30, most=chance.choice([3, 50]))
        assert not [word for word in gone if said.pop(word) and folder.stores(word)]
        erased += gone
        for thread, before in zip(threads, standing, strict=True):
            assert thread.standing == before or not thread.context
            request, era = thread.request, thread.conversation.era_from
            for word, (where, _, _, at, in_era) in said.items():
                if where is thread and at >= now - 30:
                    assert (word in request) == (in_era == era)
    assert folder.is_intact()
