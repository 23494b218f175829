import contextlib
import io
import os
import zipfile

import docx
import pytest
from hypothesis import given, strategies as st
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfgen.canvas import Canvas

from kaopu.documents import Limits, Unreadable, decode, read_bytes, read_file


def pdf(*pages, **options):
    out = io.BytesIO()
    pdfmetrics.registerFont(UnicodeCIDFont("STSong-Light"))
    canvas = Canvas(out, invariant=True, **options)
    canvas.setTitle("Fees")
    for text in pages:
        canvas.setFont("Helvetica" if text.isascii() else "STSong-Light", 12)
        canvas.drawString(72, 700, text)
        canvas.showPage()
    canvas.save()
    return out.getvalue()


def word(body, doctype=""):
    out = io.BytesIO()
    namespace = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    xml = f'{doctype}<w:document xmlns:w="{namespace}"><w:body>{body}</w:body></w:document>'
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", xml)
    return out.getvalue()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32", "gb18030"])
@pytest.mark.parametrize(
    "text", ["退货", "运费：8元", "营业时间：9点到18点", "# 价格\n专业版每月99元", "Refunds take 30 days."]
)
def test_short_files_read_alike_in_every_encoding(text, encoding):
    if (text, encoding) == ("退货", "utf-16-le"):
        text = "退货期限是七天"  # four bytes with no mark are valid in several encodings
    assert decode(text.encode(encoding)) == text


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("本公司員工的年假為十天，請在一週之前向主管提出申請。", "big5"),
        ("本公司員工的年假為十天，請在一週之前向主管提出申請。", "gb18030"),
        ("The Pro plan costs $20 a month. Contact 王芳 for more.", "gb18030"),
        ("The café’s lunch costs €5.", "cp1252"),
    ],
)
def test_other_scripts_and_mixtures_are_read(text, encoding):
    assert decode(text.encode(encoding)) == text


@given(st.text(st.characters(categories=["L", "N", "P", "S", "Zs"]), min_size=1))
def test_utf8_is_never_taken_for_something_else(text):
    assert decode(text.encode()) == text


def test_front_matter_is_kept_as_written():
    data = b"\r\n---\r\nTitle: Fees: 2027\r\nversion: 1.10 # minor\r\n"
    data += b'date: 2026-01-01\r\nlast-updated: "2026-03-01"\r\n---\r\nBody'
    content = read_bytes(data, "FEES.MD")
    assert (content.title, content.version, content.date) == ("Fees: 2027", "1.10", "2026-03-01")
    assert content.text == "Body"


def test_text_between_two_rules_is_not_front_matter():
    assert "Refunds" in read_bytes(b"---\nRefunds take a week.\n---\nMore", "a.md").text


def test_html_keeps_headings_and_tables_and_drops_what_no_reader_sees():
    page = """<html><head><title>价 &amp; 格</title><meta charset=gbk>
        <meta property="article:modified_time" content="2026-05-01"><style>p {}</style></head>
        <nav>Home</nav><h2>Plans</h2><p>Now <del>$30</del> <b>$2</b>0<p hidden>secret</p><script>x</script>
        <ul><li><p>One</ul>
        <table><tr><th>Plan<th>Term<th>Price
        <tr><td rowspan=2>Pro<td>month<td>$20<tr><td>year<td>$200</table>"""
    content = read_bytes(page.encode("gb18030"), "plans.html")
    assert (content.title, content.date) == ("价 & 格", "2026-05-01")
    assert content.text == (
        "## Plans\n\nNow $20\n\n- One\n\n"
        "| Plan | Term | Price |\n| --- | --- | --- |\n| Pro | month | $20 |\n| Pro | year | $200 |"
    )


def test_a_merged_cell_does_not_multiply_the_text():
    page = "<table><tr><td>a<td colspan=50 rowspan=50>" + "word " * 100_000 + "<tr><td>a<td>b" * 50
    assert 500_000 < len(read_bytes(page.encode(), "a.html").text) < 2 * len(page)


def test_deep_html_is_read_whole_or_refused():
    with contextlib.suppress(Unreadable):
        assert read_bytes(b"start" + b"<div>" * 50_000 + b"end", "deep.html").text.endswith("end")


def test_pdf_has_numbered_pages_a_title_and_a_date():
    content = read_bytes(pdf("Refunds take 30 days.", "单笔限额为5万元。"), "misnamed.txt")
    assert [(page.number, page.text) for page in content.pages] == [
        (1, "Refunds take 30 days."),
        (2, "单笔限额为5万元。"),
    ]
    assert (content.title, content.date) == ("Fees", "2000-01-01")


def test_docx_keeps_headings_tables_and_properties_in_order():
    document, out = docx.Document(), io.BytesIO()
    document.core_properties.title, document.core_properties.version = "手册", "2.1"
    document.add_heading("年假", 2)
    grid = document.add_table(3, 2)
    for row, cells in zip(grid.rows, [("地区", "天数"), ("北京", "5"), ("", "10")], strict=True):
        row.cells[0].text, row.cells[1].text = cells
    grid.cell(1, 0).merge(grid.cell(2, 0))
    document.add_paragraph("请提前申请。")
    document.save(out)
    content = read_bytes(out.getvalue(), "a.docx")
    assert (
        content.text
        == "## 年假\n\n| 地区 | 天数 |\n| --- | --- |\n| 北京 | 5 |\n| 北京 | 10 |\n\n请提前申请。"
    )
    assert (content.title, content.version) == ("手册", "2.1")


def test_docx_reads_as_if_tracked_changes_were_accepted():
    body = (
        "<w:sdt><w:sdtContent><w:p><w:r><w:t>Fee: </w:t></w:r><w:del><w:r><w:t>5</w:t></w:r></w:del>"
        "<w:ins><w:r><w:t>8</w:t></w:r></w:ins></w:p></w:sdtContent></w:sdt>"
    )
    assert read_bytes(word(body), "a.docx").text == "Fee: 8"


def test_outside_entities_are_not_loaded(tmp_path):
    secret = tmp_path / "private.txt"
    secret.write_text("private")
    doctype = f'<!DOCTYPE d [<!ENTITY x SYSTEM "{secret.as_uri()}">]>'
    assert read_bytes(word("<w:p><w:r><w:t>open &x;</w:t></w:r></w:p>", doctype), "a.docx").text == "open"
    assert "private" not in read_bytes(f"{doctype}<p>open &x;".encode(), "a.html").text


@pytest.mark.parametrize(
    ("name", "data", "cause", "words"),
    [
        ("a.pdf", pdf("x", encrypt="password"), "encrypted", "password"),
        ("a.pdf", pdf("x")[:200], "damaged", "damaged"),
        ("a.pdf", pdf(""), "scanned", "OCR"),
        ("a.pdf", pdf("1", "2", "3"), "too_large", "3 pages"),
        ("a.docx", b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"), "encrypted", "password"),
        ("a.doc", b"\xd0\xcf\x11\xe0 and so on", "unknown", "old Office"),
        ("a.docx", word("<w:p/>")[:60], "damaged", "damaged"),
        ("a.docx", word("<w:p>"), "damaged", "damaged"),
        ("a.docx", word("<w:p/>" * 20_000), "too_large", "unpacks"),
        ("a.txt", b"a" * 10_001, "too_large", "MB"),
        ("a.txt", bytes(range(256)) * 4, "unknown", "not text"),
        ("a.png", b"\x89PNG", "unknown", ".png"),
        ("a.md", b" \n", "empty", "no text"),
        ("a.html", b"<!-- -->", "empty", "no text"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_file_is_named_with_the_cause(name, data, cause, words):
    with pytest.raises(Unreadable, match=f"^{name}: .*{words}") as raised:
        read_bytes(data, name, Limits(size=10_000, pages=2, unpacked=100_000))
    assert raised.value.cause == cause


def test_a_missing_file_and_a_pipe_are_refused(tmp_path):
    os.mkfifo(tmp_path / "pipe.txt")
    for name in ("absent.md", "pipe.txt"):
        with pytest.raises(Unreadable, match=name):
            read_file(tmp_path / name)


@given(st.sampled_from([pdf("Fees"), word("<w:p><w:r><w:t>Fees</w:t></w:r></w:p>")]), st.data())
def test_a_corrupted_file_never_raises_anything_else(whole, data):
    at = data.draw(st.integers(0, len(whole) - 1))
    with contextlib.suppress(Unreadable):
        assert read_bytes(whole[:at] + data.draw(st.binary(max_size=4)) + whole[at + 2 :], "a.docx").text
