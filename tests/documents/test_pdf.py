from pypdf.annotations import Text
from pypdf.generic import TextStringObject

from bot.documents import Unreadable, refusals
from tests.documents.samples import named, pdf, picture, saved


async def test_pages_are_marked_and_forms_and_notes_are_read(read):
    writer = pdf("One\nTwo", "")
    writer.add_annotation(0, named(Subtype="/Widget", T=TextStringObject("Name"), V=TextStringObject("Zoë")))
    writer.add_annotation(0, Text(rect=(0, 0, 9, 9), text="Sure?"))

    description, text = await read("a.pdf", saved(writer.write))

    assert description == "PDF, 2 pages, 1 without text (perhaps scanned)"
    assert text.startswith("[Page 1]\nOne\nTwo\n[Form field Name: Zoë]\n[Note: Sure?]\n\n[Page 2]\n[No text")


async def test_a_scan_says_so_whatever_its_name(read):
    description, _ = await read("scan", picture("PDF"))
    assert description == "PDF, 1 page, no text: it is probably a scan, which cannot be read"


async def test_only_a_password_for_opening_locks_it(attach, read):
    locked, restricted = pdf("Secret"), pdf("Open")
    locked.encrypt("hunter2", algorithm="AES-128")
    restricted.encrypt("", "hunter2", algorithm="AES-128")
    assert await attach("a.pdf", saved(locked.write)) == Unreadable(refusals.LOCKED)
    assert await read("a.pdf", saved(restricted.write)) == ("PDF, 1 page", "[Page 1]\nOpen\n\n")
