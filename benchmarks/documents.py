"""How many fields `extract` gets right, and whether a wrong sum or account ever goes unflagged.

    python -m benchmarks.documents --data DATA/apps/invoices [--ocr] [--time]
    python -m benchmarks.documents [--ocr] [--count N] [--seed N] [--only LAYOUT...] [--time]

The first reads public samples; the second draws synthetic documents. `--ocr` reads them as pictures.
"""

import argparse
import asyncio
import hashlib
import io
import json
import random
import statistics
import time
import unicodedata
from collections import Counter, defaultdict
from decimal import Decimal
from pathlib import Path

from benchmarks import documents_chinese as chinese, documents_foreign as foreign
from benchmarks.documents_drawing import photograph, render
from kaopu.documents import RapidOcr, Span, extract

SUMS = ("total", "due", "tax")
GUARDED = (*SUMS, "account")
KEY = ("number", "date", "currency", "total", "due")


class Remembered:
    """OCR whose results are kept in a folder, for work on the rules that follow it."""

    def __init__(self, ocr, folder):
        self.ocr, self.folder = ocr, folder
        folder.mkdir(parents=True, exist_ok=True)

    def read(self, image):
        file = self.folder / hashlib.sha256(image.tobytes()).hexdigest()[:24]
        if not file.exists():
            file.write_text(json.dumps([[s.text, s.corners, s.confidence] for s in self.ocr.read(image)]))
        return [Span(*span) for span in json.loads(file.read_text())]


def same(name, value, truth):
    if value is None or name in SUMS:
        return value == Decimal(truth) if name in SUMS else False
    found, wanted = ("".join(unicodedata.normalize("NFKC", str(one)).split()) for one in (value, truth))
    return found == wanted


def score(tally, label, result, truth, amounts=None, kind=None):
    for name, wanted in truth.items():
        field = result.fields.get(name)
        right = bool(field) and same(name, field.value, wanted)
        silent = (
            not right
            and name in GUARDED
            and bool(field)
            and field.value is not None
            and not field.needs_review
        )
        tally.update(fields=1, right=right, silent=silent)
        if name in SUMS and right:
            tally.update(sums=1, flagged=field.needs_review)
        if not right:
            print(
                f"  {label} {name}: {field and field.value!r} for {wanted!r}",
                "UNFLAGGED" * silent,
                field and field.doubts,
            )
    if kind:
        tally.update(documents=1, kinds=result.kind == kind)
    if amounts:
        read = [line["amount"] for line in result.lines]
        tally.update(
            lines=len(amounts), lines_right=(Counter(a.value for a in read) & Counter(amounts)).total()
        )
        tally.update(silent=sum(a.value not in (*amounts, None) and not a.needs_review for a in read))
        if [one.value for one in read] != amounts:
            print(f"  {label} lines: {[str(one.value) for one in read]} for {list(map(str, amounts))}")


def samples(folder, ocr):
    """Yields the group, a label, the bytes, options for `extract`, the truth, line amounts and the kind."""
    for row in map(json.loads, (folder / "truth.jsonl").read_text("utf-8").splitlines()):
        truth = dict(row["truth"])
        if account := truth.pop("iban", None) or truth.pop("seller_bank_account", "").lstrip("建设银行"):
            truth["account"] = account
        printed = {
            name: value for name, value in truth.items() if name in (*KEY, *GUARDED) and name != "account"
        }
        others = {name: value for name, value in truth.items() if name not in (*printed, "type_code")}
        for name in row["files"]:
            data = (folder / name).read_bytes()
            if ocr and name.endswith(".pdf"):
                first, *rest = render(data, 150)
                first.save(
                    file := io.BytesIO(), "PDF", save_all=True, append_images=rest, resolution=150, quality=90
                )
                data = file.getvalue()
            if name.endswith(".ofd" if ocr else ".png"):
                continue
            if not ocr and not name.startswith("invoice2data"):
                yield "embedded", name, data, {}, truth, None, None
            for group, wanted in (("key fields", printed), ("parties, account", others)):
                yield (
                    f"{'pictures' if ocr else 'text'}: {group}",
                    name,
                    data,
                    {"embedded": False},
                    wanted,
                    None,
                    None,
                )


def drawings(options):
    for layout in (*chinese.LAYOUTS, *chinese.LATER, *foreign.LAYOUTS, *foreign.LATER):
        if not options.only or layout.__name__ in options.only:
            for seed in range(options.seed, options.seed + options.count):
                drawn = layout(random.Random(label := f"{layout.__name__} {seed}"))
                data = (
                    photograph(drawn, random.Random(label).getrandbits(32), options.dpi)
                    if options.ocr
                    else drawn.pdf
                )
                yield layout.__name__, label, data, {}, drawn.truth, drawn.amounts, drawn.kind


async def timings(cases, options):
    """A text PDF's milliseconds a page; or a picture's time over that of RapidOCR called bare on the same file."""
    files = list({label: data for _, label, data, *_ in cases}.values())
    if options.ocr:
        from rapidocr import RapidOCR

        bare, files = RapidOCR(params={"Global.log_level": "error"}), [f for f in files if f[:4] != b"%PDF"]
        bare(files[0])
    await extract(files[0], embedded=False)
    figures = []
    for data in files:
        start = time.perf_counter()
        pages = len((await extract(data, embedded=False)).sheets)
        took, start = time.perf_counter() - start, time.perf_counter()
        if options.ocr:
            bare(data)
        figures.append(took / (time.perf_counter() - start) if options.ocr else 1000 * took / pages)
    unit = "times the bare call" if options.ocr else "ms a page"
    print(f"{len(files)} files: median {statistics.median(figures):.2f}, worst {max(figures):.2f} {unit}")


async def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--ocr", action="store_true")
    parser.add_argument("--time", action="store_true", help="measure speed instead, on a quiet machine")
    parser.add_argument("--count", type=int, default=3, help="documents of each layout")
    parser.add_argument("--dpi", type=int, default=150, help="lower it until OCR makes mistakes")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", nargs="*")
    parser.add_argument("--cache", type=Path, help="keep OCR's output in this folder")
    parser.add_argument("--threads", type=int, default=-1)
    options = parser.parse_args()
    cases = samples(options.data, options.ocr) if options.data else drawings(options)
    if options.time:
        return await timings(cases, options)
    ocr = Remembered(RapidOcr(options.threads), options.cache) if options.cache else RapidOcr(options.threads)
    tallies, last = defaultdict(Counter), (None, None)
    for group, label, data, settings, *expected in cases:
        if last[0] != (data, settings):
            last = ((data, settings), await extract(data, ocr=ocr, **settings))
        score(tallies[group], label, last[1], *expected)
    if not options.data:
        tallies["all"] = sum(tallies.values(), Counter())
    print(f"\n{'':28}fields right  line amounts  kind    right sums flagged  wrong and unflagged")
    for group, t in tallies.items():
        shares = [
            f"{t[a]}/{t[b]}"
            for a, b in (
                ("right", "fields"),
                ("lines_right", "lines"),
                ("kinds", "documents"),
                ("flagged", "sums"),
            )
        ]
        print(f"{group:28}{shares[0]:14}{shares[1]:14}{shares[2]:8}{shares[3]:20}{t['silent']}")
    return None


if __name__ == "__main__":
    asyncio.run(main())
