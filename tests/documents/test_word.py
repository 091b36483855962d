import io

import docx
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from tests.documents.samples import picture, saved


def xml(tag, inside, attributes=""):
    return parse_xml(f"<w:{tag} {nsdecls('w')} {attributes}>{inside}</w:{tag}>")


def run(text):
    return f"<w:r><w:t>{text}</w:t></w:r>"


async def test_tables_keep_their_place_and_side_parts_follow(read):
    document = docx.Document()
    document.add_heading("Plan", 2)
    table = document.add_table(2, 3)
    table.cell(0, 0).merge(table.cell(0, 1)).text = "Both"
    table.cell(0, 2).text, table.cell(1, 1).text = "a|b", "one\ntwo"
    document.add_comment(document.add_paragraph().add_run("After."), "Sure?")
    document.add_picture(io.BytesIO(picture()))
    document.sections[0].footer.paragraphs[0].text = "Draft"

    description, text = await read("a.docx", saved(document.save))

    assert description.startswith("DOCX, about ") and description.endswith(" words, 1 table")
    assert text == (
        "## Plan\n\n| Both | | a\\|b |\n|  | one<br>two |  |\n\nAfter.[comment 0]\n[picture]\n"
        "\n[Comments]\n[comment 0] Sure?\n\n[Footer]\nDraft\n"
    )


async def test_tracked_changes_controls_and_text_boxes_are_read(read):
    document = docx.Document()
    paragraph = document.add_paragraph("Pay 10")
    paragraph.add_run("3").font.superscript = True
    paragraph._p.extend(
        [
            xml("del", "<w:r><w:delText>now</w:delText></w:r>"),
            xml("ins", run("later")),
            xml("sdt", f"<w:sdtContent>{run(', Ann')}</w:sdtContent>"),
            xml("r", f"<w:pict><w:txbxContent><w:p>{run('Aside')}</w:p></w:txbxContent></w:pict>"),
        ]
    )
    assert (await read("a.docx", saved(document.save)))[1] == (
        "Pay 10^(3)[deleted: now]later, Ann[text box: Aside]\n"
    )


async def test_clauses_have_their_numbers(read):
    document = docx.Document()
    levels = "".join(
        f'<w:lvl w:ilvl="{n}"><w:start w:val="{start}"/>'
        f'<w:numFmt w:val="{form}"/><w:lvlText w:val="{text}"/></w:lvl>'
        for n, (start, form, text) in enumerate([(4, "upperRoman", "%1."), (1, "lowerLetter", "%1(%2)")])
    )
    scheme, restart = '<w:abstractNumId w:val="70"/>', '<w:startOverride w:val="1"/>'
    document.part.numbering_part.element.extend(
        [
            xml("abstractNum", levels, 'w:abstractNumId="70"'),
            xml("num", scheme, 'w:numId="70"'),
            xml("num", f'{scheme}<w:lvlOverride w:ilvl="0">{restart}</w:lvlOverride>', 'w:numId="71"'),
        ]
    )
    for id, depth in [(70, 0), (70, 1), (70, 1), (70, 0), (70, 1), (71, 0), (71, 0)]:
        numbered = xml("numPr", f'<w:ilvl w:val="{depth}"/><w:numId w:val="{id}"/>')
        document.add_paragraph("x")._p.get_or_add_pPr().append(numbered)
    for style in ("List Bullet", "List Number", "List Number"):
        document.add_paragraph("y", style)

    _, text = await read("a.docx", saved(document.save))

    assert text == "IV. x\n  IV(a) x\n  IV(b) x\nV. x\n  V(a) x\nI. x\nII. x\n- y\n1. y\n2. y\n"
