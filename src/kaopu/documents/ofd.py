"""OFD (GB/T 33190), China's fixed-layout format: its words with their places, and its attachments."""

from __future__ import annotations

import math
import posixpath
import zipfile
from collections.abc import Iterator
from functools import cache
from itertools import chain, islice, repeat
from typing import Any

from kaopu.documents.content import Limits, Unreadable
from kaopu.documents.sheet import Sheet, Span, is_wide
from kaopu.documents.xml import parse_xml

_A4 = "0 0 210 297"


def read_ofd(archive: zipfile.ZipFile, limits: Limits) -> tuple[list[Sheet], list[bytes]]:
    """The pages, and the attached XML files."""
    members = {name.lower().replace("\\", "/").lstrip("/"): name for name in archive.namelist()}
    if "encryptions.xml" in members:
        raise Unreadable("encrypted", "it is encrypted. Save a copy without the password.")

    def path(folder: str, location: str) -> str:
        return posixpath.normpath(posixpath.join(folder, location.strip())).lower().lstrip("/")

    @cache
    def part(name: str) -> tuple[Any, list[Span]]:
        root = parse_xml(archive.read(members[name]))
        return root, list(_words(root, limits))

    main = path("", part("ofd.xml")[0].findtext(".//{*}DocRoot") or "")
    folder, document = posixpath.dirname(main), part(main)[0]
    templates = {one.get("ID"): one.get("BaseLoc", "") for one in document.iterfind(".//{*}TemplatePage")}
    pages = document.findall("{*}Pages/{*}Page")
    limits.count_pages(len(pages))
    sheets, characters = [], 0
    for number, entry in enumerate(pages, 1):
        page, spans = part(path(folder, entry.get("BaseLoc", "")))
        for used in {template.get("TemplateID") for template in page.iterfind("{*}Template")}:
            spans = spans + part(path(folder, templates[used]))[1]
        characters += sum(len(span.text) for span in spans)
        limits.count_characters(characters)
        area = page.findtext(".//{*}PhysicalBox") or document.findtext(".//{*}PhysicalBox") or _A4
        width, height = (max(side, 1) for side in _numbers(area)[2:])
        sheets.append(Sheet(number, width, height, "text", spans))
    attached = [name for key, name in members.items() if "attach" in key and key.endswith(".xml")]
    return sheets, [archive.read(name) for name in attached[:20]]


def _numbers(text: str) -> list[float]:
    numbers = [float(word) for word in text.split()]
    if not all(map(math.isfinite, numbers)):
        raise ValueError("a coordinate is not a number")
    return numbers


def _steps(text: str) -> Iterator[float]:
    """`g 3 1.5` stands for 1.5 three times."""
    words = iter(text.split())
    for word in words:
        count, step = (int(next(words, "0")), next(words, "0")) if word == "g" else (1, word)
        yield from repeat(_numbers(step)[0], min(count, 10**7))


def _words(root: Any, limits: Limits) -> Iterator[Span]:
    characters = 0
    for item in root.iter("{*}TextObject"):
        left, top = _numbers(item.get("Boundary", "0 0"))[:2]
        a, b, c, d, e, f = _numbers(item.get("CTM", "1 0 0 1 0 0"))
        size = _numbers(item.get("Size", "3"))[0]
        high = size * math.hypot(c, d)
        for code in item.iterfind("{*}TextCode"):
            text = code.text or ""
            characters += len(text)
            limits.count_characters(characters)
            x, y = _numbers(f"{code.get('X', 0)} {code.get('Y', 0)}")
            across = chain(_steps(code.get("DeltaX", "")), repeat(0.0 if code.get("DeltaY") else None))
            down = chain(_steps(code.get("DeltaY", "")), repeat(0.0))
            word, box = "", [0.0] * 4
            for letter, dx, dy in zip(text, across, islice(down, len(text)), strict=False):
                wide = 1 if is_wide(letter) else 0.5
                at, base = left + a * x + c * y + e, top + b * x + d * y + f
                if word and (
                    letter.isspace() or abs(at - box[2]) > 0.4 * high or abs(base - box[3]) > high / 2
                ):
                    yield Span.upright(word, (box[0], box[1], box[2], box[3]))
                    word = ""
                if not letter.isspace():
                    box = box if word else [at, base - 0.9 * high, at, base + 0.15 * high]
                    word, box[2] = word + letter, at + wide * high
                x, y = x + (wide * size if dx is None else dx), y + dy
            if word:
                yield Span.upright(word, (box[0], box[1], box[2], box[3]))
