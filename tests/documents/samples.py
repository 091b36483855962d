"""Builds files of each format."""

import io
import zipfile

import openpyxl
from PIL import Image
from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject


def saved(save, *arguments, **options):
    save(buffer := io.BytesIO(), *arguments, **options)
    return buffer.getvalue()


def picture(format="PNG", size=(40, 20), mode="RGB", colour="red", **options):
    return saved(Image.new(mode, size, colour).save, format, **options)


def named(**entries):
    values = {key: NameObject(value) if type(value) is str else value for key, value in entries.items()}
    return DictionaryObject({NameObject(f"/{key}"): value for key, value in values.items()})


def pdf(*pages):
    """A writer with one page for each text."""
    writer = PdfWriter()
    for text in pages:
        page = writer.add_blank_page(600, 800)
        font = named(Type="/Font", Subtype="/Type1", BaseFont="/Helvetica")
        page[NameObject("/Resources")] = named(Font=named(F1=font))
        lines = "".join(f"({line}) ' " for line in text.splitlines())
        (stream := DecodedStreamObject()).set_data(f"BT /F1 9 Tf 11 TL 20 780 Td {lines}ET".encode())
        page.replace_contents(stream.flate_encode())
    return writer


def workbook(*rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return book


def repacked(content, changes):
    """The archive with each named entry passed through a function, or left out for None."""
    buffer = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(content)) as old,
        zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as new,
    ):
        for name in old.namelist():
            if change := changes.get(name, bytes):
                new.writestr(name, change(old.read(name)))
    return buffer.getvalue()


def sheet(rows, book=None):
    """A workbook whose first sheet has this XML for its rows."""

    def fill(xml):
        return xml.replace(b"<sheetData></sheetData>", f"<sheetData>{rows}</sheetData>".encode())

    return repacked(saved((book or workbook()).save), {"xl/worksheets/sheet1.xml": fill})
