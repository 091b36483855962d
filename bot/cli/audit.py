"""`threadhand audit`, with `verify` and `report`."""

import csv
import json
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from bot.cli.printing import inert, table, while_read
from bot.config.load import load
from bot.config.times import UNITS
from bot.domain.errors import SetupError
from bot.store import audit, audit_reading
from bot.store.audit import Kind
from bot.store.audit_reading import ENDINGS, FIELDS, Broken, Cards, Filter, Head
from bot.store.database import Session, database_of

ENOUGH_CARDS = 10
"""Approvals after which a tool that was never denied or edited is pointed out."""
ERASED = "(erased)"
Record = dict[str, Any]


def run(config: Path, task: str | None, format: str | None, head: str | None, **filters: Any) -> None:
    wanted = _filter(**filters)
    if head is not None and task != "verify":
        raise SetupError("--head is for `threadhand audit verify`.")
    if task and format:
        raise SetupError(f"--format is for the export, not for `audit {task}`.")
    if task == "verify":
        if wanted.conditions():
            raise SetupError("`audit verify` checks the whole chain. Leave out the filters.")
        _verify(config, head)
    elif task == "report":
        _report(config, wanted)
    else:
        _export(config, format or "text", wanted)


def _export(config: Path, format: str, wanted: Filter) -> None:
    with database_of(load(config)) as session, while_read():
        _WRITERS[format](_records(session, wanted))


def _records(session: Session, wanted: Filter) -> Iterator[Record]:
    """A page at a time, so that a slow reader holds no snapshot open."""
    after = 0
    while True:
        with session.snapshot() as conn:
            rows = audit_reading.page(conn, wanted, after)
        if not rows:
            return
        after = rows[-1].seq
        for row in rows:
            record = dict(zip(FIELDS, row, strict=True))
            at = datetime.fromtimestamp(record["at"], UTC).isoformat(timespec="milliseconds")
            yield record | {"at": at.replace("+00:00", "Z"), "hash": record["hash"].hex()}


def _write_text(records: Iterable[Record]) -> None:
    for r in records:
        who = ERASED if r["person"] is None else r["person"] or "(engine)"
        content = ERASED if r["content"] is None else r["content"]
        words = (r["tool"], r["place"] and f"in {r['place']}", r["action"] and f"card {r['action']}")
        rest = " ".join(filter(None, [*words, "" if content == "{}" else content]))
        print(inert(f"{r['seq']} {r['at']} {r['kind']:<9} {who} {rest}".rstrip()))


def _write_json_lines(records: Iterable[Record]) -> None:
    encode = json.JSONEncoder(ensure_ascii=False).encode
    for record in records:
        content = record["content"] and audit.load(record["content"])
        print(inert(encode(record | {"content": content})))


def _write_csv(records: Iterable[Record]) -> None:
    writer = csv.writer(sys.stdout, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(FIELDS)
    for record in records:
        erased = {part: ERASED for part in ("person", "content") if record[part] is None}
        writer.writerow([_cell(v) if isinstance(v, str) else v for v in (record | erased).values()])


def _cell(text: str) -> str:
    """Never a formula, even in a spreadsheet that splits rows at semicolons."""
    if text.startswith("{"):  # In JSON, a semicolon is always within a string.
        return inert(text).replace(";", r"\u003b")
    text = inert(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


_WRITERS: dict[str, Callable[[Iterable[Record]], None]] = {
    "text": _write_text,
    "jsonl": _write_json_lines,
    "csv": _write_csv,
}


def _filter(
    kind: Sequence[str] = (), since: str | None = None, until: str | None = None, **exact: Any
) -> Filter:
    if unknown := [name for name in kind if name not in list(Kind)]:
        raise SetupError(f"--kind {unknown[0]!r} is not a kind of entry. Use one of: {', '.join(Kind)}.")
    if any(abs(id) >= 2**63 for id in exact.get("conversation", ())):
        raise SetupError("--conversation is too large. Give a number from an export's conversation column.")
    kinds = [Kind(name) for name in kind]
    return Filter(kind=kinds, since=_moment("--since", since), until=_moment("--until", until), **exact)


def _moment(flag: str, text: str | None) -> float | None:
    if text is None:
        return None
    if ago := re.fullmatch(r"(\d{1,9})([mhdw])", text):
        return time.time() - int(ago[1]) * UNITS[ago[2]]
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise SetupError(
            f"{flag} {text!r} is not a time. Write 2030-01-31, 2030-01-31T09:00+01:00, or an age such as 7d."
        ) from None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _verify(config: Path, head: str | None) -> None:
    noted = _head(head) if head is not None else None
    with database_of(load(config)) as session, session.snapshot() as conn:
        found = audit_reading.verify(conn, noted)
    if isinstance(found, Broken):
        raise SetupError(f"The audit trail is broken. {found.why} Compare it with a backup or an export.")
    print(f"The audit trail is intact: {found.seq:,} {'entry' if found.seq == 1 else 'entries'}.")
    print(f"Head: {found}")
    if not noted:
        print("Keep the head somewhere else. With --head, a later check also shows entries cut off the end.")


def _head(text: str) -> Head:
    if not (found := re.fullmatch(r"(\d{1,18}):([0-9a-fA-F]{64})", text.strip())):
        raise SetupError("--head takes what an earlier `audit verify` printed: a number, a colon and a hash.")
    return Head(int(found[1]), bytes.fromhex(found[2]))


def _report(config: Path, wanted: Filter) -> None:
    with database_of(load(config)) as session, session.snapshot() as conn:
        people, tools = audit_reading.cards(conn, wanted)
    if not tools:
        print("No call was held on a card.")
        return
    _table("Requester", people)
    print()
    _table("Tool", tools)
    for tool, cards in tools.items():
        approved = cards.ended[Kind.APPROVED]
        if approved >= ENOUGH_CARDS and not (cards.ended[Kind.DENIED] or cards.ended[Kind.EDITED]):
            print(
                f"\n{inert(tool or '')} was approved {approved:,} times, and never denied or edited. "
                'An allow rule, or hold = "if_untrusted", would spare most of its cards.'
            )


def _table(title: str, counts: Mapping[str | None, Cards]) -> None:
    rows = [[title, "Cards", *(kind.title() for kind in ENDINGS), "Approval rate"]]
    for key, cards in sorted(counts.items(), key=lambda item: (-item[1].total, item[0] or "")):
        approved = cards.ended[Kind.APPROVED]
        decided = approved + cards.ended[Kind.DENIED]
        numbers = (cards.total, *(cards.ended[kind] for kind in ENDINGS))
        rate = f"{100 * approved // decided}%" if decided else "-"
        rows.append([inert(key or ERASED), *(f"{number:,}" for number in numbers), rate])
    table(*rows, figures=True)
