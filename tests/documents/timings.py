"""Prints the table of times in docs/files.md: `uv run python -m tests.documents.timings`."""

import asyncio
import random
import statistics
import tempfile
import time
from pathlib import Path

import docx
from PIL import Image

from bot.documents import MAX_BYTES, Document, Unreadable, read_page
from bot.documents.intake import digest
from tests.documents.samples import pdf, picture, repacked, saved, sheet, workbook

RANDOM = random.Random(1)
LINE = "The quick brown fox jumps over the lazy dog, and then it does the very same thing again."


def table(size):
    row = "123456,Zoë Müller,1234.50,2026-02-01\n".encode()
    return b"id,name,amount,due\n" + row * (size // len(row) - 1)


def numbers(rows):
    def row(n):
        return "".join(f'<c r="{column}{n}"><v>{RANDOM.random():.7f}</v></c>' for column in "ABCDEFGHIJ")

    return sheet("".join(f'<row r="{n}">{row(n)}</row>' for n in range(1, rows + 1)))


def document(paragraphs):
    body = f"<w:body>{f'<w:p><w:r><w:t>{LINE}</w:t></w:r></w:p>' * paragraphs}".encode()
    return repacked(
        saved(docx.Document().save), {"word/document.xml": lambda x: x.replace(b"<w:body>", body)}
    )


def noise(format, width, height, **options):
    image = Image.frombytes("RGB", (width, height), RANDOM.randbytes(3 * width * height))
    return saved(image.save, format, **options)


def bomb():
    return repacked(saved(workbook().save), {"xl/worksheets/sheet1.xml": lambda _: bytes(300 << 20)})


CASES = [
    ("CSV", "csv", lambda: table(10_000)),
    ("CSV", "csv", lambda: table(2 << 20)),
    ("CSV", "csv", lambda: table(MAX_BYTES)),
    ("XLSX, 1,000 cells", "xlsx", lambda: numbers(100)),
    ("XLSX, 3.1 million cells", "xlsx", lambda: numbers(310_000)),
    ("XLSX, a million empty rows", "xlsx", lambda: sheet('<row><c s="0"/></row>' * 1_000_000)),
    ("XLSX that unpacks to 300 MB", "xlsx", bomb),
    ("DOCX, 100 paragraphs", "docx", lambda: document(100)),
    ("DOCX, 100,000 paragraphs", "docx", lambda: document(100_000)),
    ("PDF, 1 page", "pdf", lambda: saved(pdf(f"{LINE}\n" * 60).write)),
    ("PDF, 1,000 pages", "pdf", lambda: saved(pdf(*[f"{LINE}\n" * 60] * 1000).write)),
    ("PDF, a scan", "pdf", lambda: noise("PDF", 7000, 6000)),
    ("PNG, 1280 x 720", "png", lambda: picture(size=(1280, 720))),
    ("PNG, noise", "png", lambda: noise("PNG", 3400, 2500)),
    ("JPEG, noise", "jpg", lambda: noise("JPEG", 7000, 6000)),
]


async def timed(call, *arguments):
    times = []
    for _ in range(3):
        start = time.perf_counter()
        result = await call(*arguments)
        times.append(time.perf_counter() - start)
    return f"{1000 * statistics.median(times):,.1f} ms", result


async def main(folder):
    out = folder / "out"
    for label, suffix, build in CASES:
        content = build()
        took, outcome = await timed(digest, content, f"a.{suffix}", out)
        note = outcome.reason if isinstance(outcome, Unreadable) else ""
        if isinstance(outcome, Document):
            note, _ = await timed(asyncio.to_thread, read_page, out, outcome.length // 2, 20_000)
        print(f"| {label} | {len(content) / 1024:,.0f} | {took} | {note} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(main(Path(folder)))
