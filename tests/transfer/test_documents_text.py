"""Broken words, comments and footnotes: text that a reader sees, and a search must find."""

import zipfile

import pptx
import pytest
import xlsxwriter
import xlwt
from pdfs import write_pdf

from mdmem.documents.conversion import _decoded
from mdmem.documents.converter import convert
from mdmem.documents.hyphenation import join_broken_words

SCHEMAS = "http://schemas.openxmlformats.org"
RELATION = f"{SCHEMAS}/officeDocument/2006/relationships"
WORD = f'xmlns:w="{SCHEMAS}/wordprocessingml/2006/main"'
OTHERS = "\n\nWords broken across lines may also read: "


def text_of(file):
    return convert(str(file), file.suffix[1:])["text"]


def add_part(file, owner, kind, name, xml):
    """Add a part to an Office file, with the relationship from `owner` that leads to it."""
    parts = {}
    if file.exists():
        with zipfile.ZipFile(file) as archive:
            parts = {each: archive.read(each) for each in archive.namelist()}
    folder, _, base = owner.rpartition("/")
    listing = f"{folder}/_rels/{base}.rels".lstrip("/")
    empty = f'<Relationships xmlns="{SCHEMAS}/package/2006/relationships"></Relationships>'
    link = f'<Relationship Id="x{len(parts)}" Type="{kind}" Target="/{name}"/></Relationships>'
    parts[listing] = parts.get(listing, empty.encode()).replace(b"</Relationships>", link.encode())
    parts[name] = xml
    types = f'<Types xmlns="{SCHEMAS}/package/2006/content-types"/>'
    with zipfile.ZipFile(file, "w") as archive:
        for each, data in ({"[Content_Types].xml": types} | parts).items():
            archive.writestr(each, data)


def run(text):
    return f"<w:r><w:t>{text}</w:t></w:r>"


def write_docx(file, paragraph, **parts):
    main = "word/document.xml"
    body = f"<w:document {WORD}><w:body><w:p>{paragraph}</w:p></w:body></w:document>"
    add_part(file, "", f"{RELATION}/officeDocument", main, body)
    for kind, xml in parts.items():
        xml = f"<w:{kind} {WORD}>{xml}</w:{kind}>"
        add_part(file, main, f"{RELATION}/{kind}", f"word/{kind}.xml", xml)
    return file


def test_a_word_broken_across_a_pdfs_lines_is_found(solo, tmp_path):
    file = write_pdf(tmp_path / "a.pdf", ["The rules of procure-", "ment are well-", "known."])
    (path,) = solo.vault.ingest(file).created
    assert "procurement are well-known." in solo.read(path)
    assert path in solo.found('"rules of procurement"')


@pytest.mark.parametrize(
    ("broken", "joined"),
    [
        ("procure-\n\n\fment", "procurement"),
        ("PROCURE-\nMENT", "PROCUREMENT"),
        ("Beschaf\u00ad\nfung", "Beschaffung"),
        ("Zorbex, or Zor-\nbex", "Zorbex, or Zorbex"),
        ("re-cover, to re-\ncover", "re-cover, to re-cover"),
        ("Anglo-\nSaxon", "Anglo-Saxon"),
        ("state-of-\nthe-art", f"state-of-the-art{OTHERS}ofthe"),
        ("Kuber-\nnetes", f"Kubernetes{OTHERS}Kuber-netes"),
        ("lever-\nage", f"leverage{OTHERS}lever-age"),
        ("pre-\nand post-war", f"pre- and post-war{OTHERS}preand"),
        ("pages 3-\n4, a -\nb, Plan A-\n\nNext", "pages 3-\n4, a -\nb, Plan A-\n\nNext"),
    ],
)
def test_a_hyphen_stays_only_if_it_belongs_to_the_word(broken, joined):
    assert join_broken_words(broken) == joined


def test_a_word_broken_in_a_tables_cell_is_given_whole():
    text = "| procure- | 1 |\n| --- | --- |\n| ment | 2 |"
    assert join_broken_words(text) == f"{text}{OTHERS}procurement"


def test_a_soft_hyphen_does_not_split_a_word(tmp_path):
    paragraph = "<w:r><w:t>procure</w:t><w:softHyphen/><w:t>ment</w:t></w:r>"
    assert text_of(write_docx(tmp_path / "a.docx", paragraph)) == "procurement"


def test_a_docx_comment_comes_with_its_passage_and_author(tmp_path):
    marked = f'<w:commentRangeStart w:id="7"/>{run("May")}<w:commentRangeEnd w:id="7"/>'
    body = f"<w:p>{run('Too ')}{run('ear')}{run('ly.')}</w:p><w:p>{run('Ask Bo.')}</w:p>"
    comment = f'<w:comment w:id="7" w:author="Ada">{body}</w:comment>'
    file = write_docx(tmp_path / "a.docx", run("Due: ") + marked + run("."), comments=comment)
    assert text_of(file) == "Due: May.\n\n## Comments\n\n- On “May”, Ada: Too early. Ask Bo."


def test_a_footnote_is_no_wikilink(tmp_path):
    paragraph = run("Due") + '<w:r><w:footnoteReference w:id="2"/></w:r>'
    note = f'<w:footnote w:id="2"><w:p>{run("In May.")}</w:p></w:footnote>'
    file = write_docx(tmp_path / "a.docx", paragraph, footnotes=note)
    assert text_of(file) == "Due\\[1\\]\n\n1. In May."


def test_a_pdf_comment_is_kept(tmp_path):
    note = "<< /Subtype /Text /Rect [0 0 9 9] /T (Ada) /Contents <FEFF005A006F00EB> >>"
    link = "<< /Subtype /Link /Rect [0 0 9 9] /Contents (Go there) >>"
    file = write_pdf(tmp_path / "a.pdf", ["Due in May."], note + link)
    assert text_of(file).endswith("## Comments\n\n- Page 1, Ada: Zoë")


def write_xlsx(file, note):
    with xlsxwriter.Workbook(file) as book:
        book.add_worksheet("Empty")
        book.add_worksheet("Plan").write_comment("B2", note, {"author": "Ada"})
    return file


def test_a_cells_note_is_kept_under_its_sheet(tmp_path):
    file = write_xlsx(tmp_path / "a.xlsx", "Ada:\nToo early.")
    assert text_of(file) == "## Plan\n\n### Comments\n\n- B2, Ada: Too early."


def test_a_cells_thread_replaces_its_copy_for_older_programs(tmp_path):
    file = write_xlsx(tmp_path / "a.xlsx", "A copy")
    kind = "http://schemas.microsoft.com/office/2017/10/relationships"
    people = '<personList><person id="p" displayName="Bo"/></personList>'
    thread = '<threadedComment ref="B2" personId="p"><text>Why?</text></threadedComment>'
    add_part(file, "xl/workbook.xml", f"{kind}/person", "xl/people.xml", people)
    sheet = "xl/worksheets/sheet2.xml"
    add_part(file, sheet, f"{kind}/threadedComment", "xl/t.xml", f"<all>{thread}</all>")
    assert text_of(file).endswith("### Comments\n\n- B2, Bo: Why?")


def test_a_slides_comment_and_its_reply_are_kept(tmp_path):
    deck, file = pptx.Presentation(), tmp_path / "a.pptx"
    deck.slides.add_slide(deck.slide_layouts[0]).shapes.title.text = "Plan"
    deck.save(file)
    kind = "http://schemas.microsoft.com/office/2018/10/relationships"
    people = '<authorLst><author id="a" name="Ada"/><author id="b" name="Bo"/></authorLst>'
    body = "<txBody><p><r><t>{}</t></r></p></txBody>".format
    reply = f'<replyLst><reply authorId="b">{body("Costs.")}</reply></replyLst>'
    thread = f'<cmLst><cm authorId="a">{reply}{body("Why?")}</cm></cmLst>'
    add_part(file, "ppt/presentation.xml", f"{kind}/authors", "ppt/authors.xml", people)
    add_part(file, "ppt/slides/slide1.xml", f"{kind}/comments", "ppt/thread.xml", thread)
    assert text_of(file).endswith("- Slide 1, Ada: Why?\n- Slide 1, Bo: Costs.")


def test_a_pdfs_scanned_pages_are_named(solo, tmp_path):
    scan = "q 612 0 0 792 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x\nEI Q"
    stamped = f"{scan} BT /F 9 Tf (Page 5) Tj ET"
    recognised = f"{scan} BT /F 9 Tf ({'Some words. ' * 9}) Tj ET"
    pages = [scan, "", scan, stamped, recognised]
    file = write_pdf(tmp_path / "a.pdf", ["Typed."], more_pages=pages)
    (warning,) = solo.vault.ingest(file).warnings
    assert "a.pdf has little or no text on pages 2, 4-5," in warning


def test_a_stray_byte_does_not_make_utf8_binary():
    line = "Der Bär aß → ✓ line\n"
    text, warning = _decoded(line.encode() * 50 + b"\xff" + line.encode())
    assert text == f"{line * 50}\ufffd{line}" and "line 51" in warning


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("10<sup>-6</sup> H<sub>2</sub>O 2<sup><i>n</i>+1</sup>", "10⁻⁶ H₂O 2^(n+1)"),
        ('1<sup>st</sup> in 1990<sup><a href="n">2</a></sup>', "1st in 1990[²](n)"),
        ("<table><tr><th>a|b<!-- c|d --></th></tr></table>", "| a\\|b |\n| --- |"),
        ('<ol><li value="7">a</li><li>b</li></ol>', "7. a\n8. b"),
        ('<ol type="I" reversed><li>a</li><li><p>b</p></li></ol>', "* II. a\n* I. b"),
    ],
)
def test_html_reads_as_it_is_shown(tmp_path, html, text):
    (tmp_path / "a.html").write_text(html)
    assert text_of(tmp_path / "a.html") == text


def test_a_docx_keeps_superscripts_fields_and_equations(tmp_path):
    raised = '<w:vertAlign w:val="superscript"/>'
    style = f'<w:style w:type="character" w:styleId="Up"><w:rPr>{raised}</w:rPr></w:style>'
    power = "<w:r><w:t>10</w:t></w:r><w:r><w:rPr>{}</w:rPr><w:t>6</w:t></w:r>".format
    field = f'<w:fldSimple w:instr="REF x">{run(" of ")}</w:fldSimple>'
    equation = (
        f'<m:oMath xmlns:m="{SCHEMAS}/officeDocument/2006/math"><m:r><m:t>x</m:t></m:r></m:oMath>'
    )
    paragraph = power(raised) + field + power('<w:rStyle w:val="Up"/>') + equation
    assert text_of(write_docx(tmp_path / "a.docx", paragraph, styles=style)) == "10⁶ of 10⁶$x$"


@pytest.mark.parametrize(
    ("drawn", "wanted"),
    [
        ("(10) Tj /F 8 Tf 4 Ts (-6) Tj /F 12 Tf 0 Ts ( m) Tj", "10⁻⁶ m"),
        ("(H) Tj /F 8 Tf 8.7 -2 Td (2) Tj /F 12 Tf 4.5 2 Td (O) Tj", "H₂O"),
        ("(2) Tj /F 8 Tf 4 Ts (n+1) Tj", "2^(n+1)"),
        ("(S) Tj /F 9 Tf (MALL 12) Tj", "SMALL 12"),
        ("(Title 1) Tj /F 8 Tf 0 -14 Td (2 lines) Tj", "Title 1 2 lines"),
    ],
)
def test_a_pdf_keeps_superscripts_and_makes_none_up(tmp_path, drawn, wanted):
    file = write_pdf(tmp_path / "a.pdf", [], more_pages=[f"BT /F 12 Tf 72 700 Td {drawn} ET"])
    assert " ".join(text_of(file).split()) == wanted


def test_an_old_workbook_keeps_superscripts(tmp_path):
    book = xlwt.Workbook()
    raised, lowered = (xlwt.easyfont(f"escapement {each}script") for each in ("super", "sub"))
    pieces = ["10", ("6", raised), (" CO", xlwt.Font()), ("2", lowered)]
    book.add_sheet("Air").write_rich_text(0, 0, pieces)
    book.save(tmp_path / "a.xls")
    assert "10⁶ CO₂" in text_of(tmp_path / "a.xls")


def test_a_slide_and_a_cell_keep_superscripts(tmp_path):
    deck = pptx.Presentation()
    title = deck.slides.add_slide(deck.slide_layouts[0]).shapes.title
    title.text = "10"
    power = title.text_frame.paragraphs[0].add_run()
    power.text = "6"
    power.font._element.set("baseline", "30000")
    deck.save(tmp_path / "a.pptx")
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        book.add_worksheet().write_rich_string("A1", "10", book.add_format({"font_script": 1}), "6")
    assert "10⁶" in text_of(tmp_path / "a.pptx") and "10⁶" in text_of(tmp_path / "a.xlsx")


def test_a_docx_keeps_its_numbers(tmp_path):
    level = (
        '<w:lvl w:ilvl="{}"><w:start w:val="1"/><w:numFmt w:val="{}"/>'
        '<w:lvlText w:val="{}"/></w:lvl>'
    ).format
    levels = level(0, "decimal", "%1.") + level(1, "lowerLetter", "%1(%2)")
    scheme = '<w:abstractNumId w:val="0"/>'
    seven = '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="7"/></w:lvlOverride>'
    numbering = (
        f'<w:abstractNum w:abstractNumId="0">{levels}</w:abstractNum>'
        f'<w:num w:numId="1">{scheme}</w:num><w:num w:numId="2">{scheme}{seven}</w:num>'
    )
    item = '<w:pPr><w:numPr><w:ilvl w:val="{}"/><w:numId w:val="{}"/></w:numPr></w:pPr>'.format
    style = f'<w:style w:type="paragraph" w:styleId="Heading1">{item(0, 2)}</w:style>'
    heading = '<w:pPr><w:pStyle w:val="Heading1"/></w:pPr>'
    kinds = [item(0, 1), item(1, 1), "", item(0, 1), item(1, 1), "", item(0, 2), heading]
    body = "</w:p><w:p>".join(each + run("x") for each in kinds)
    file = write_docx(tmp_path / "a.docx", body, numbering=numbering, styles=style)
    lines = [line for line in text_of(file).split("\n") if line]
    assert lines == ["1. x", "   * 1(a) x", "x", "2. x", "   * 2(a) x", "x", "7. x", "# 8. x"]
