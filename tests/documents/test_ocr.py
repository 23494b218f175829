"""The real engine, on a few small pictures."""

import io

import pytest
from PIL import Image, ImageChops, ImageDraw

from benchmarks.documents_drawing import Paper, render
from kaopu.documents import RapidOcr, extract

OCR = RapidOcr(threads=1)


def page():
    paper = Paper(260, 190, "Helvetica")
    paper.lines(20, 30, ["Invoice No: 690-A", "Account number: 6090006611"], 11, 20)
    for at, row in enumerate([("Subtotal", "600.00"), ("VAT 10%", "60.00"), ("Total", "660.00")]):
        paper.row(100 + 20 * at, [20, -240], row, 11)
    return render(paper.pdf(), 200)[0]


async def read(image, **options):
    image.save(file := io.BytesIO(), "JPEG", **options)
    return (await extract(file.getvalue(), ocr=OCR)).fields


@pytest.mark.parametrize(("angle", "corner"), [(94, (1, 0)), (183, (0, 0)), (265, (0, 1))])
async def test_a_turned_and_tilted_photo_reads_as_the_upright_one(angle, corner):
    fields = await read(page().rotate(angle, Image.BICUBIC, expand=True, fillcolor="white"))
    total = fields["total"]
    assert (fields["number"].value, total.value, total.needs_review) == ("690-A", 660, False)
    assert tuple(side > 0.5 for side in total.box[:2]) == corner


async def test_print_under_a_red_seal_is_read_but_an_account_is_still_not_trusted():
    image = page()
    seal = Image.new("RGB", image.size, "white")
    ImageDraw.Draw(seal).ellipse((350, 90, 530, 270), outline=(230, 30, 35), width=14)
    account = (await read(ImageChops.multiply(image, seal)))["account"]
    assert (account.value, account.needs_review) == ("6090006611", True)
