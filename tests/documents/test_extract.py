"""Extraction from each kind of file, with embedded data, a schema of one's own, a model, and bad input."""

import asyncio
import csv
import datetime as dt
import io
import json
import random
import threading
import zipfile
from decimal import Decimal
from typing import Annotated

import pypdfium2
import pytest
from hypothesis import given, strategies as st
from PIL import Image
from pydantic import BaseModel, Field
from reportlab.pdfgen.canvas import Canvas

from benchmarks import documents_chinese as chinese, documents_foreign as foreign
from benchmarks.documents import same
from benchmarks.documents_drawing import Paper
from kaopu import ConfigError
from kaopu.documents import Invoice, Label, Limits, Span, Unreadable, extract, picture, to_csv
from kaopu.testing import ScriptedModel

TEXT = "Invoice No: A-17\nDate: 2025-03-09\nSubtotal   100.00\nVAT 20%    20.00\nTotal      EUR 120.00\n"

DIGITAL = """<?xml version="1.0" encoding="UTF-8"?>
<EInvoice><EInvoiceData>
<SellerInformation><SellerIdNum>91500102563638729E</SellerIdNum><SellerName>杭州样本科技有限公司</SellerName>
<SellerBankName>招商银行</SellerBankName><SellerBankAccNum>571900000010001</SellerBankAccNum></SellerInformation>
<BuyerInformation><BuyerName>上海示例贸易有限公司</BuyerName></BuyerInformation>
<BasicInformation><TotalAmWithoutTax>1000.00</TotalAmWithoutTax><TotalTaxAm>60.00</TotalTaxAm>
<TotalTax-includedAmount>1060.00</TotalTax-includedAmount>
<TotalTax-includedAmountInChinese>壹仟零陆拾圆整</TotalTax-includedAmountInChinese></BasicInformation>
<IssuItemInformation><ItemName>服务费</ItemName><Amount>1000.00</Amount></IssuItemInformation></EInvoiceData>
<TaxSupervisionInfo><InvoiceNumber>24312000000123456789</InvoiceNumber><IssueTime>2025-03-09 10:11:12</IssueTime>
</TaxSupervisionInfo></EInvoice>"""

UBL = """<{root} xmlns="urn:ubl" xmlns:b="urn:b"><b:ID>A-17</b:ID><b:IssueDate>2025-03-09</b:IssueDate>
<b:DocumentCurrencyCode>EUR</b:DocumentCurrencyCode><TaxTotal><b:TaxAmount>{tax}</b:TaxAmount></TaxTotal>
<LegalMonetaryTotal><b:TaxExclusiveAmount>{net}</b:TaxExclusiveAmount>
<b:TaxInclusiveAmount>{total}</b:TaxInclusiveAmount><b:PayableAmount>{total}</b:PayableAmount>
</LegalMonetaryTotal></{root}>"""


class Replayed:
    """OCR that reads the given lines in any picture."""

    def __init__(self, text=TEXT):
        self.text, self.calls = text, 0

    def read(self, image):
        self.calls += 1
        rows = enumerate(self.text.splitlines())
        return [
            Span.upright(line, (10, 30 * at, 10 + 10 * len(line), 30 * at + 20), 0.95) for at, line in rows
        ]


def values(result):
    return {name: field["value"] for name, field in result.to_json()["fields"].items() if field["value"]}


def flagged(result):
    return {name for name, field in result.fields.items() if field.needs_review}


def printed(text=TEXT, attached=None):
    paper = Paper(font="Courier")
    paper.lines(50, 100, text.splitlines(), 10)
    document, file = pypdfium2.PdfDocument(paper.pdf()), io.BytesIO()
    if attached:
        document.new_attachment("factur-x.xml").set_data(attached.encode())
    document.save(file)
    return file.getvalue()


def saved(image, kind="PNG", **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def zipped(members):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def ofd(text=TEXT, pages=1, **more):
    objects = "".join(
        f'<TextObject Boundary="10 {10 + 6 * at} 90 5" Size="4"><TextCode X="0" Y="4" DeltaX="g 60 2">{line}'
        "</TextCode></TextObject>"
        for at, line in enumerate(text.splitlines())
    )
    listed = '<Page BaseLoc="Page.xml"/>' * pages
    members = {
        "OFD.xml": "<OFD><DocBody><DocRoot>/Doc_0/Document.xml</DocRoot></DocBody></OFD>",
        "Doc_0/Document.xml": f"<Document><Pages>{listed}</Pages></Document>",
        "Doc_0/Page.xml": f"<Page>{objects}</Page>",
    }
    return zipped(members | more)


def blank_pdf(pages=1, **options):
    canvas = Canvas(file := io.BytesIO(), **options)
    for _ in range(pages):
        canvas.showPage()
    canvas.save()
    return file.getvalue()


@pytest.mark.parametrize("layout", [*chinese.LAYOUTS, *chinese.LATER, *foreign.LAYOUTS, *foreign.LATER])
async def test_a_drawn_document_gives_every_field(layout):
    for seed in range(3):
        drawn = layout(random.Random(seed))
        result = await extract(drawn.pdf)
        assert result.kind == drawn.kind
        assert not [
            name for name, truth in drawn.truth.items() if not same(name, result.fields[name].value, truth)
        ]
        assert [line["amount"].value for line in result.lines] == drawn.amounts


@pytest.mark.parametrize("embedded", [True, False])
async def test_the_public_samples_give_their_truth(data, embedded):
    folder = data / "apps" / "invoices"
    for row in map(json.loads, (folder / "truth.jsonl").read_text("utf-8").splitlines()):
        result = await extract(folder / row["files"][0], embedded=embedded)
        names = (row["truth"].keys() & result.fields.keys()) - {"type_code"}
        assert not [name for name in names if not same(name, result.fields[name].value, row["truth"][name])]
        assert result.kind == "invoice"  # a self-billed one is called Gutschrift, but is no credit note


@pytest.mark.parametrize(
    "file", [TEXT.encode("utf-16"), printed(), ofd(), saved(Image.new("L", (400, 200)), "WEBP")], ids=range(4)
)
async def test_every_format_gives_the_same_fields(file):
    result = await extract(file, name="misnamed.bin", ocr=Replayed())
    sums = {"net": "100.00", "tax": "20.00", "total": "120.00", "due": "120.00"}
    assert values(result) == {"number": "A-17", "date": "2025-03-09", "currency": "EUR", **sums}
    assert not result.needs_review
    assert result.to_model() == Invoice(**values(result))


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
@pytest.mark.parametrize("slant", [0, 90])
async def test_a_box_covers_its_value_however_the_page_is_turned(rotation, slant):
    paper = Paper(500, 600, "Courier")
    if slant:
        paper.canvas.translate(600, 0)
        paper.canvas.rotate(slant)
    paper.lines(50, 200, TEXT.splitlines()[:-1], 10)
    paper.pair(50, 256, "Total EUR ", "", 10)
    paper.text(150, 256, "120.00", 10, colour=(1, 0, 0))
    document = pypdfium2.PdfDocument(paper.pdf())
    document[0].set_rotation(rotation)
    document.save(file := io.BytesIO())
    total = (await extract(file.getvalue())).fields["total"]
    image = Image.open(io.BytesIO(picture(file.getvalue())))
    red = image.convert("YCbCr").getchannel("Cr").point(lambda level: level > 150).getbbox()
    assert (total.value, total.needs_review) == (120, False)
    assert total.box == pytest.approx(
        [side / size for side, size in zip(red, image.size * 2, strict=True)], abs=0.015
    )


async def test_only_the_pages_without_text_go_to_ocr():
    document = pypdfium2.PdfDocument(printed(TEXT.split("Subtotal")[0]))
    document.import_pages(pypdfium2.PdfDocument(saved(Image.new("RGB", (400, 200)), "PDF")))
    document.save(file := io.BytesIO())
    ocr = Replayed(TEXT[TEXT.index("Subtotal") :])
    fields = (await extract(file.getvalue(), ocr=ocr)).fields
    assert [(fields[name].page, fields[name].source) for name in ("number", "total")] == [
        (1, "text"),
        (2, "ocr"),
    ]
    assert ocr.calls == 1


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gb18030", "utf-16"])
async def test_the_xml_of_a_fully_digital_invoice(encoding):
    result = await extract(DIGITAL.encode(encoding))
    found = values(result)
    assert (found["number"], found["date"], found["due"]) == ("24312000000123456789", "2025-03-09", "1060.00")
    assert (found["payee"], found["account"]) == ("杭州样本科技有限公司", "571900000010001")
    assert result.fields["account"].doubts == ("unconfirmed",)
    assert not flagged(result) & {"total", "due", "tax"}


async def test_embedded_data_is_checked_too():
    result = await extract(DIGITAL.replace("壹仟零陆拾", "壹仟陆佰").encode())
    assert result.fields["due"].doubts == ("capitals",)


async def test_embedded_data_comes_first_and_gets_its_place_from_the_page():
    result = await extract(printed(attached=UBL.format(root="Invoice", net=100, tax=20, total=120)))
    total = result.fields["total"]
    assert (total.value, total.source, total.page, total.needs_review) == (120, "embedded", 1, False)


async def test_embedded_data_that_the_page_does_not_show_is_doubted():
    file = printed(attached=UBL.format(root="Invoice", net=1000, tax=200, total=1200))
    assert (await extract(file)).fields["due"].doubts == ("not_on_page",)
    assert (await extract(file, embedded=False)).fields["due"].value == 120


async def test_a_credit_note_in_data_is_no_bill():
    result = await extract(UBL.format(root="CreditNote", net=100, tax=20, total=120).encode())
    assert (result.kind, result.fields["due"].doubts) == ("credit_note", ("credit_note",))


@given(st.randoms(use_true_random=False), st.sampled_from([*"0123456789.,", ""]))
def test_no_single_misread_character_gives_a_wrong_sum_or_account_unflagged(chance, misread):
    text = (
        "Invoice No: A\nItem    Qty   Price     Amount\nDesk    2     617.25    1,234.50\n"
        "Subtotal      1,234.50\nVAT 20%       246.90\nTotal         1,481.40\nDeposit       400.00\n"
        "Balance due   1,081.40\nIBAN: DE89 3704 0044 0532 0130 00"
    )
    at = chance.choice([at for at, letter in enumerate(text) if letter in "0123456789.,"])
    result = asyncio.run(extract((text[:at] + misread + text[at + 1 :]).encode()))
    truth = {"total": "1481.40", "due": "1081.40", "tax": "246.90", "account": "DE89370400440532013000"}
    trusted = {name: result.fields[name].value for name in truth.keys() - flagged(result)}
    assert all(value is None or same(name, value, truth[name]) for name, value in trusted.items())


@pytest.mark.parametrize(("amount", "doubted"), [("90.00", False), ("9.00", True)])
async def test_lines_are_confirmed_by_a_printed_sum_and_never_by_their_own(amount, doubted):
    text = f"Invoice No: A\nItem    Amount\nDesk    {amount}\nLamp    10.00\nVAT     20.00\nTotal   120.00"
    assert [line["amount"].needs_review for line in (await extract(text.encode())).lines] == [doubted] * 2


class Parcel(BaseModel):
    contents: str
    weight: Decimal
    charge: Decimal


class Carrier(BaseModel):
    name: str


class Waybill(BaseModel):
    number: Annotated[str, Label("运单号", "Waybill")]
    invoice_date: dt.date
    carrier: Carrier
    pieces: int = Field(le=10)
    total_charge: Decimal
    signed_by: str | None = None
    parcels: list[Parcel]


WAYBILL = """运单号：SF1029384756      Rechnungsdatum: 09.03.2025
Carrier: Brenox Freight      Pieces: 2
Contents      Weight    Charge
Books         12.5      40.00
Lamps         3         15.50
Total charge            55.50
Handed over to Kim at the gate. Reference 99120."""


async def test_a_schema_of_ones_own_is_filled_by_its_names_and_labels():
    result = await extract(WAYBILL.encode(), Waybill)
    parcels = [
        Parcel(contents="Books", weight="12.5", charge=40),
        Parcel(contents="Lamps", weight=3, charge="15.5"),
    ]
    assert result.to_model() == Waybill(
        number="SF1029384756",
        invoice_date="2025-03-09",
        carrier=Carrier(name="Brenox Freight"),
        pieces=2,
        total_charge="55.50",
        parcels=parcels,
    )
    assert not result.needs_review


async def test_a_schemas_constraints_and_sums_are_held_to():
    text = WAYBILL.replace("Pieces: 2", "Pieces: 20").replace("55.50", "65.50").replace("运单号", "别的")
    fields = (await extract(text.encode(), Waybill)).fields
    assert [fields[name].doubts for name in ("number", "pieces", "total_charge")] == [
        ("missing",), ("invalid",), ("unconfirmed",),
    ]  # fmt: skip


async def test_a_known_schema_can_be_extended():
    class Ordered(Invoice):
        cost_centre: str | None = None

    result = await extract(f"{TEXT}Cost centre: Sales".encode(), Ordered)
    assert (result.to_model().cost_centre, result.fields["total"].needs_review) == ("Sales", False)
    with pytest.raises(ConfigError, match="BaseModel"):
        await extract(TEXT.encode(), dict)


async def test_a_model_may_only_point_at_what_the_page_says():
    text = f"{TEXT}Send it to Brenox, 12 3456 7890. Goods worth 1,250.00 stay ours."
    proposed = {
        "seller": "brenox",
        "buyer": "Mallory",
        "account": "3456 789",
        "paid": "250.00",
        "total": "1,250.00",
    }
    result = await extract(text.encode(), model=ScriptedModel([json.dumps(proposed)]))
    seller = result.fields["seller"]
    assert (seller.value, seller.source, seller.doubts, seller.page) == ("Brenox", "model", ("model",), 1)
    assert [result.fields[name].value for name in ("buyer", "account", "paid", "total")] == [
        None,
        None,
        None,
        120,
    ]


async def test_a_model_that_fails_loses_nothing():
    result = await extract(TEXT.encode(), model=ScriptedModel(["I would rather not."]))
    assert (result.fields["total"].value, result.warnings) == (120, ["model_failed"])


BAD = {
    "empty": (b"", "empty", "empty"),
    "blank": (blank_pdf(), "empty", "no text"),
    "password": (blank_pdf(encrypt="secret"), "encrypted", "password"),
    "cut pdf": (printed()[:200], "damaged", "PDF is damaged"),
    "cut png": (saved(Image.effect_noise((200, 200), 50))[:500], "damaged", "image is damaged"),
    "cut ofd": (ofd()[:-40], "damaged", "damaged"),
    "ofd without its page": (ofd(**{"Doc_0/Page.xml": "<Page"}), "damaged", "XML is damaged"),
    "encrypted ofd": (ofd(**{"Encryptions.xml": "<E/>"}), "encrypted", "password"),
    "cut xml": (DIGITAL[:200].encode(), "damaged", "XML is damaged"),
    "other xml": (b"<note>hello</note>", "unknown", "not an invoice"),
    "comma in xml": (DIGITAL.replace(">1060.00", ">1.060,00").encode(), "damaged", "1.060,00"),
    "other archive": (zipped({"a.txt": "a"}), "unknown", "archive"),
    "binary": (bytes(range(256)) * 9, "unknown", "format is not known"),
    "heic": (b"\0\0\0\x18ftypheic" + bytes(40), "unknown", "JPEG"),
    "pages": (blank_pdf(201), "too_large", "201 pages"),
    "ofd pages": (ofd(pages=201), "too_large", "201 pages"),
    "pixels": (saved(Image.new("1", (10_001, 10_000))), "too_large", "100 megapixels"),
    "characters": (b"word " * 200_001, "too_large", "characters"),
    "bytes": (b"%PDF-" + bytes(25 * 2**20), "too_large", "25 MB"),
}


@pytest.mark.parametrize("case", BAD)
async def test_a_bad_file_is_refused_with_its_cause(case):
    file, cause, words = BAD[case]
    with pytest.raises(Unreadable, match=f"upload: .*{words}") as refusal:
        await extract(file, name="upload", ocr=Replayed())
    assert refusal.value.cause == cause


async def test_an_archive_is_refused_by_what_it_would_unpack_to():
    with pytest.raises(Unreadable, match="unpacks to over 1 MB"):
        await extract(ofd(filler=bytes(2**21)), limits=Limits(unpacked=2**20))


async def test_xml_loads_no_entity(tmp_path):
    (secret := tmp_path / "secret.txt").write_text("hidden")
    doctype = f'<!DOCTYPE EInvoice [<!ENTITY x SYSTEM "{secret.as_uri()}">]><EInvoice>'
    with pytest.raises(Unreadable, match="entities"):
        await extract(DIGITAL.replace("<EInvoice>", doctype).replace("招商银行", "&x;").encode())


@given(
    st.lists(
        st.sampled_from(
            [
                *WAYBILL.split(),
                *TEXT.split(),
                *["合同", "甲方", "合计", "壹佰圆", "报关单", "(", ")", ":", "-", "0"],
                "\t",
                "\n",
            ]
        )
    )
)
def test_no_jumble_of_labels_and_figures_crashes_it(words):
    assert asyncio.run(extract(" ".join(["x", *words]).encode())).to_json()["fields"]


async def test_ocr_holds_up_neither_the_event_loop_nor_other_pdfs():
    started, go_on = threading.Event(), threading.Event()

    class Slow(Replayed):
        def read(self, image):
            started.set()
            go_on.wait()
            return super().read(image)

    scan = asyncio.create_task(extract(saved(Image.new("RGB", (400, 200)), "PDF"), ocr=Slow()))
    try:
        await asyncio.to_thread(started.wait)
        assert (await extract(printed())).fields["total"].value == 120
    finally:
        go_on.set()
    assert (await scan).fields["total"].value == 120


async def test_csv_keeps_text_as_text():
    text = "Invoice No: 00123\nSeller: =HYPERLINK(A1)\nNet amount  -100.00\nVAT  -20.00\nTotal  -120.00"
    rows = list(
        csv.DictReader(io.StringIO(to_csv([("+a.txt", await extract(text.encode())), ("b", "damaged")])))
    )
    assert [rows[0][name] for name in ("file", "number", "seller", "total")] == [
        "'+a.txt", "'00123", "'=HYPERLINK(A1)", "-120.00",
    ]  # fmt: skip
    assert "credit_note" in rows[0]["needs_review"]
    assert rows[1]["error"] == "damaged"


async def test_tax_that_is_given_in_two_currencies_is_read_in_the_invoices_own():
    taxes = "".join(
        f'<TaxTotal><TaxAmount currencyID="{code}">{tax}</TaxAmount></TaxTotal>'
        for code, tax in (("EUR", 22), ("SEK", 250))
    )
    sums = "<TaxExclusiveAmount>1000</TaxExclusiveAmount><TaxInclusiveAmount>1250</TaxInclusiveAmount>"
    body = f"<DocumentCurrencyCode>SEK</DocumentCurrencyCode>{taxes}<LegalMonetaryTotal>{sums}</LegalMonetaryTotal>"
    fields = (await extract(f"<Invoice>{body}</Invoice>".encode())).fields
    assert (fields["tax"].value, fields["due"].needs_review) == (250, False)
