"""Paper for synthetic documents: drawn as a PDF, and then scanned or photographed badly."""

import io
import math
import random
from dataclasses import dataclass, field

import numpy as np
import pypdfium2
from PIL import Image, ImageChops, ImageFilter
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfgen.canvas import Canvas

pdfmetrics.registerFont(UnicodeCIDFont("STSong-Light"))

BLACK, BROWN, MAROON = (0, 0, 0), (0.61, 0.32, 0.14), (0.5, 0, 0)


class Paper:
    """Points, from the top left. `seals` are where a scan gets a seal: page, x, y and the name on it."""

    def __init__(self, width=595, height=842, font="STSong-Light"):
        self.width, self.height, self.font = width, height, font
        self.seals = []
        self._file = io.BytesIO()
        self.canvas = Canvas(self._file, (width, height), invariant=True)

    def text(self, x, y, text, size=9, align="left", colour=BLACK):
        self.canvas.setFont(self.font, size)
        self.canvas.setFillColorRGB(*colour)
        draw = {"left": "drawString", "right": "drawRightString", "centre": "drawCentredString"}[align]
        getattr(self.canvas, draw)(x, self.height - y, str(text))
        return x + pdfmetrics.stringWidth(str(text), self.font, size)

    def pair(self, x, y, label, value, size=9, colour=BLACK):
        self.text(self.text(x, y, label, size, colour=colour) + 2, y, value, size)

    def lines(self, x, y, texts, size=9, step=14, align="left"):
        for at, text in enumerate(texts):
            self.text(x, y + at * step, text, size, align)
        return y + len(texts) * step

    def row(self, y, columns, cells, size=9, colour=BLACK):
        """A column is an x; a negative one aligns its cell to the right."""
        for x, cell in zip(columns, cells, strict=True):
            self.text(abs(x), y, cell, size, "right" if x < 0 else "left", colour)

    def paragraph(self, x, y, text, letters=44, size=10.5):
        return self.lines(x, y, [text[at : at + letters] for at in range(0, len(text), letters)], size, 19)

    def box(self, left, top, right, bottom, colour=BLACK):
        self.canvas.setStrokeColorRGB(*colour)
        self.canvas.setLineWidth(0.6)
        self.canvas.rect(left, self.height - bottom, right - left, bottom - top)

    def seal(self, x, y, name):
        self.seals.append((self.canvas.getPageNumber() - 1, x, y, name))

    def pdf(self):
        self.canvas.save()
        return self._file.getvalue()


@dataclass
class Drawn:
    kind: str
    pdf: bytes
    truth: dict
    amounts: list = field(default_factory=list)  # of the line items
    seals: list = field(default_factory=list)


def render(pdf, dpi=150):
    return [page.render(scale=dpi / 72).to_pil().convert("RGB") for page in pypdfium2.PdfDocument(pdf)]


def _seal(name, dpi):
    paper = Paper(110, 110)
    red, canvas = (0.9, 0.12, 0.14), paper.canvas
    canvas.setStrokeColorRGB(*red)
    canvas.setLineWidth(2.5)
    canvas.circle(55, 55, 50)
    paper.text(55, 66, "★", 30, "centre", red)
    paper.text(55, 88, "专用章", 11, "centre", red)
    for at, letter in enumerate(name):
        canvas.saveState()
        canvas.translate(55, 55)
        canvas.rotate(110 - 220 * at / (len(name) - 1))
        canvas.setFont(paper.font, 12)
        canvas.drawCentredString(0, 36, letter)
        canvas.restoreState()
    return render(paper.pdf(), dpi)[0].filter(ImageFilter.MinFilter(3))


def photograph(drawn, seed, dpi=150):
    """Its seals, a tilt of up to 4°, some perspective, uneven light, blur and noise; one in three is turned.

    One page gives a JPEG, and several a PDF of pictures.
    """
    chance = random.Random(seed)
    pages = render(drawn.pdf, dpi)
    for page, x, y, name in drawn.seals:
        seal, layer = _seal(name, dpi), Image.new("RGB", pages[page].size, "white")
        layer.paste(seal, [round((side - 55 + chance.uniform(-8, 8)) * dpi / 72) for side in (x, y)])
        pages[page] = ImageChops.multiply(pages[page], layer)
    turn = chance.choice([0, 0, 0, 0, 0, 0, 90, 180, 270])
    for at, image in enumerate(pages):
        wide, high = image.size
        corners = [(0, 0), (0, high), (wide, high), (wide, 0)]
        quad = [side + chance.uniform(-0.008, 0.008) * wide for corner in corners for side in corner]
        image = image.transform(image.size, Image.QUAD, quad, Image.BICUBIC, fillcolor="white")
        image = image.rotate(chance.uniform(-4, 4), Image.BICUBIC, expand=True, fillcolor=(205, 205, 200))
        pixels = np.asarray(image.filter(ImageFilter.GaussianBlur(chance.uniform(0.3, 0.7))), float)
        light = 0.92 + 0.07 * np.cos(np.linspace(0, math.pi, image.width) + chance.random())
        pixels = pixels * light[None, :, None] + np.random.default_rng(seed).normal(
            0, 7, (*pixels.shape[:2], 1)
        )
        pages[at] = Image.fromarray(pixels.clip(0, 255).astype("uint8")).rotate(turn, expand=True)
    file = io.BytesIO()
    if len(pages) == 1:
        pages[0].save(file, "JPEG", quality=70)
    else:
        pages[0].save(file, "PDF", save_all=True, append_images=pages[1:], resolution=dpi)
    return file.getvalue()
