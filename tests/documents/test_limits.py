"""Bad and oversized files are refused by name, and parsing holds up nothing else."""

import asyncio
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import docx
import pytest

from bot.documents import MAX_BYTES, Unreadable, limits, refusals
from bot.documents.intake import digest
from tests.documents.samples import pdf, picture, repacked, saved, sheet, workbook
from tests.needs import need

COMPOUND = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(504)
STRICT = (b"schemas.openxmlformats.org/officeDocument/2006", b"purl.oclc.org/ooxml/officeDocument")


def xlsx(changes):
    return repacked(saved(workbook([1]).save), changes)


REFUSED = {
    "big.txt": (lambda: b"a" * (MAX_BYTES + 1), refusals.TOO_BIG),
    "wide.txt": (lambda: "no BOM".encode("utf-16-le"), refusals.HAS_NULS),
    "film.mp4": (lambda: b"\0\0\0\x18ftypmp42", refusals.UNSUPPORTED),
    "slides.pptx": (lambda: xlsx({"xl/workbook.xml": None}), refusals.UNSUPPORTED),
    "old.xls": (lambda: COMPOUND, refusals.OLD_OFFICE),
    "locked.xlsx": (lambda: COMPOUND, refusals.LOCKED),
    "strict.xlsx": (lambda: xlsx({"_rels/.rels": lambda xml: xml.replace(*STRICT)}), refusals.STRICT_OFFICE),
    "sign-in.pdf": (lambda: b"<html>Sign in</html>", refusals.DAMAGED),
    "cut.xlsx": (lambda: xlsx({})[:2000], refusals.DAMAGED),
    "cut.png": (lambda: picture(size=(900, 900))[:500], refusals.DAMAGED),
    "pixels.png": (lambda: picture(size=(8000, 8000), mode="1", colour=0), refusals.TOO_MANY_PIXELS),
    "bomb.docx": (
        lambda: repacked(saved(docx.Document().save), {"word/document.xml": lambda _: bytes(51 << 20)}),
        refusals.expands(limits.DOCX_UNPACKED_BYTES),
    ),
    "wide.xlsx": (
        lambda: sheet('<row><c r="XFD1"><v>1</v></c></row>' * 4000),
        refusals.expands(limits.TEXT_BYTES),
    ),
}


@pytest.mark.parametrize("name", REFUSED)
async def test_a_refusal_names_its_cause_and_leaves_nothing(attach, out, name):
    build, reason = REFUSED[name]
    assert await attach(name, build()) == Unreadable(reason)
    assert not out.exists()


async def test_a_folder_that_cannot_be_written_is_not_blamed_on_the_file(tmp_path):
    for content in (b"text", picture()):
        assert await digest(content, "a", tmp_path / "gone" / "out") == Unreadable(refusals.NO_DISK)


async def test_a_file_that_needs_too_much_memory(attach):
    need(sys.platform == "linux", "Linux")
    cell = b'<w:body><w:tc><w:tcPr><w:gridSpan w:val="999999999"/></w:tcPr></w:tc>'
    changes = {"word/document.xml": lambda xml: xml.replace(b"<w:body>", cell)}
    content = repacked(saved(docx.Document().save), changes)
    assert await attach("a.docx", content) == Unreadable(refusals.OUT_OF_MEMORY)


@pytest.fixture
def slow():
    """A file that takes seconds to parse."""
    need(sys.platform == "linux", "Linux")
    return saved(pdf("a\n" * 300_000).write)


def children(folder):
    """The parsers that write there."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if os.fsencode(folder) in (process / "cmdline").read_bytes():
                found.append(process)
    return found


async def test_a_slow_file_is_ended(slow, out):
    assert await digest(slow, "a.pdf", out, seconds=0.2) == Unreadable(refusals.too_slow(0.2))
    assert (children(out.parent), out.exists()) == ([], False)


async def test_parsers_are_few_confined_and_killed_on_cancel(slow, tmp_path, read):
    outs = [tmp_path / f"out{n}" for n in range(limits.PROCESSES + 2)]
    tasks = [asyncio.create_task(digest(slow, "a.pdf", out)) for out in outs]
    while not all(out.exists() for out in outs[: limits.PROCESSES]):
        assert not any(task.done() for task in tasks)
        await asyncio.sleep(0.02)

    description, _ = await read("sales.csv", b"id,name\n" + b"1,Not held up\n" * 50_000)
    assert description.startswith("CSV, 50,000 rows") and not any(task.done() for task in tasks)
    running = children(tmp_path)
    assert len(running) == limits.PROCESSES
    assert b"PATH=" not in (running[0] / "environ").read_bytes()
    assert str(limits.MEMORY_BYTES) in (running[0] / "limits").read_text()

    for task in tasks:
        task.cancel()
    await asyncio.wait(tasks)
    assert children(tmp_path) == []
    assert not any(out.exists() for out in outs)


def test_importing_loads_no_parser():
    script = (
        "import sys, bot.documents; print({'PIL', 'pypdf', 'docx', 'openpyxl', 'lxml'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
