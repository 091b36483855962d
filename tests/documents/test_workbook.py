import csv
from datetime import date, datetime, time, timedelta

from openpyxl.comments import Comment
from openpyxl.utils.datetime import MAC_EPOCH

from bot.documents import Unreadable, refusals
from tests.documents.samples import repacked, saved, sheet, workbook

SHOWN = [
    (0.1 + 0.2, "General", "0.3"),
    (0.00000012, "General", "0.00000012"),
    (4006381333931, "General", "4006381333931"),
    ("007", "General", "007"),
    (True, "General", "TRUE"),
    ("#DIV/0!", "General", "#DIV/0!"),
    (0.125, "0%", "12.5%"),
    (0.07, "0.00%", "7.00%"),
    (7, '0"%"', "7%"),
    (1234.5, '"$"#,##0.00', "$1,234.50"),
    (-1234.567, "#,##0.00\\ [$€-407];[Red]\\-#,##0.00\\ [$€-407]", "-1,234.567 €"),
    (-5, '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)', "-$5.00"),
    (3, '0.0" days"', "3.0 days"),
    (3, 'General" kg"', "3 kg"),
    (2134, "00000", "02134"),
    (21341234, "00000\\-0000", "02134-1234"),
    (2500000, '0.0,,"M"', "2500000"),
    (-4, '0" DR";0" CR"', "-4"),
    (1.5, "# ?/?", "1.5"),
    (12345, "0.00E+00", "12345"),
    (date(2026, 2, 1), "dd/mm/yyyy", "2026-02-01"),
    (datetime.fromisoformat("2026-02-01T09:30"), "m/d/yy", "2026-02-01T09:30:00"),
    (time(9, 30), "h:mm AM/PM", "09:30:00"),
    (timedelta(hours=37, minutes=5), "[h]:mm", "37:05:00"),
    (20260201, "yyyy-mm-dd", "20260201"),
    ("=SUM(A1:A2)", "0.00", "=SUM(A1:A2)"),
]


async def test_values_look_as_they_do_on_screen_but_are_never_rounded(read):
    book = workbook([value for value, _, _ in SHOWN])
    for cell, (_, code, _) in zip(book.active[1], SHOWN, strict=True):
        cell.number_format = code
    _, text = await read("a.xlsx", saved(book.save))
    assert next(csv.reader(text.splitlines()[1:])) == [shown for _, _, shown in SHOWN]


async def test_every_sheet_is_there_with_what_csv_cannot_hold(read):
    book = workbook(["Title"], [], ["id", None, "due"], [1, "a,\nb", date(2026, 2, 1)])
    book.epoch, first = MAC_EPOCH, book.active
    first.merge_cells("A1:C1")
    first.row_dimensions[3].hidden = first.row_dimensions[4].hidden = first.column_dimensions["B"].hidden = (
        True
    )
    first["A4"].comment, first["A4"].hyperlink = Comment("Check", "Ann"), "https://example.com/1"
    second = book.create_sheet("Old")
    second.sheet_state, second["B1048576"] = "hidden", "last"

    description, text = await read("a.xlsx", saved(book.save))

    assert description == "XLSX, 4 filled rows with any headers, 2 sheets: Sheet, Old"
    assert text == (
        '[Sheet: Sheet]\nTitle\n\nid,,due\n1,"a,\nb",2026-02-01\n[Hidden columns: B to B]\n[Merged: A1:C1]\n'
        "[Link in A4: https://example.com/1]\n[Hidden rows: 3 to 4]\n[Comment on A4: Check]\n\n"
        "[Sheet: Old (hidden)]\n[Rows 1 to 1048575 are empty]\n,last\n\n"
    )


FORMULAS = """<row r="1">
<c r="A1"><f t="shared" si="0" ref="A1:B1">A9*2</f><v>4</v></c><c r="B1"><f t="shared" si="0"/></c>
<c r="C1" t="str"><f>""</f><v></v></c><c r="D1"><f>1-1</f><v>0</v></c>
<c t="inlineStr"><is><r><t>東</t></r><r><t>京_x0009__x005F_x0041_</t></r>
<rPh><t>トウ</t></rPh></is></c></row>"""


async def test_a_formula_shows_its_value_if_one_was_calculated(read):
    book = workbook()
    assert (await read("a.xlsx", sheet(FORMULAS, book)))[1].splitlines()[1].startswith("4,=B9*2,,=1-1,")
    book.calculation.fullCalcOnLoad = False
    assert (await read("a.xlsx", sheet(FORMULAS, book)))[1].splitlines()[1] == "4,=B9*2,,0,東京\t_x0041_"


async def test_shared_strings_are_looked_up(read):
    strings = (
        b'<sst xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"><si/><si><t>b</t></si></sst>'
    )
    link = b'<Relationship Id="s" Type="x/sharedStrings" Target="/xl/theme/theme1.xml"/></Relationships>'
    changes = {
        "xl/theme/theme1.xml": lambda _: strings,
        "xl/_rels/workbook.xml.rels": lambda xml: xml.replace(b"</Relationships>", link),
    }
    content = repacked(sheet('<row><c t="s"><v>0</v></c><c t="s"><v>1</v></c></row>'), changes)
    assert (await read("a.xlsx", content))[1] == "[Sheet: Sheet]\n,b\n\n"


async def test_a_missing_sheet_is_not_passed_over(attach):
    (book := workbook([1])).create_sheet("Second")
    content = repacked(saved(book.save), {"xl/worksheets/sheet2.xml": None})
    assert await attach("a.xlsx", content) == Unreadable(refusals.DAMAGED)
