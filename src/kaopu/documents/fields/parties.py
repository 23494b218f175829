"""Who is who: names, tax ids and accounts, each under the heading of its party."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import replace
from itertools import chain

from kaopu.documents.fields.finder import Finder
from kaopu.documents.fields.labels import Hit, says
from kaopu.documents.fields.values import Reading, compact, is_card, is_iban
from kaopu.documents.sheet import Place, fold

_COMPANY = re.compile(
    r"公司|[厂店行社所院]$|中心$|株式会社|\b(?:gmbh|ag|kg|ug|ohg|e\.k|ltd|limited|llc|llp|inc|corp|corporation|co|plc|pty"
    r"|s\.?a\.?r\.?l|s\.?a\.?s|s\.?a|s\.?l|s\.?r\.?[l1i]|s\.?p\.?a|b\.?v|n\.?v|lda|ltda|ab|a/s|aps|oy|sp\. z|s\.r\.o)\b"
)
_TITLE = re.compile(
    r"invoice|rechnung|gutschrift|factu|fattura|fa?k?tura|credit note|avoir|发票|求书|page|seite|@|www\."
)
_SEAL = re.compile(
    r"[(（]?(?:盖章|公章|签章|签字|以下简称|下称|hereinafter).*|\s*[(（](?:the )?[\"“].*", re.IGNORECASE
)
_CODE = re.compile(r"[(（]?[0-9A-Z]{10,18}[)）]?\s*")
_CELL_START = re.compile(r"(?:^|\t)$")
_DEFINITION = re.compile(
    r"(?:^|between |\band |[\t:,与和])(?P<name>(?:(?!between | and )[^\t:,与和]){2,80}?(?:, (?:inc|ltd|llc)\.?)?)"
    r"(?:, an? [^()]{0,100})? ?\((?:the |hereinafter[a-z ]{0,24}|以下简称|以下称|下称|(?=[\"“]))[\"“:]{0,2}$"
)
_TOTALS = ("total", "sum", "due", "net")


class Parties:
    """The parties of one document. `keys` are the labels that can head a party's details."""

    def __init__(self, page: Finder, keys: Collection[str]) -> None:
        self._page, self._keys = page, (*keys, "bystander")
        self._names = [hit for hit in page.hits("name")[:100] if hit.closed and self._stands_alone(hit)]
        self._told: list[tuple[Hit, str]] = []

    def assume_order(self, *order: str) -> None:
        """On an official form the names come in a fixed order, even where the headings were not read."""
        names = [hit for hit in self._names if hit.colon and hit.row.sheet is self._names[0].row.sheet]
        if len(names) == len(order):
            names.sort(key=lambda hit: hit.place.left + 20 * hit.row.top)
            known = [self.owners(hit.place) & set(order) for hit in names]
            if known[0] != known[1] and (order[1] in known[0] or order[0] in known[1]):
                order = order[::-1]
            self._told = list(zip(names, order, strict=True))

    def owners(self, place: Place) -> set[str]:
        heading = self._page.heading(place, self._keys, _TOTALS)
        if not (heading and heading.row is place.row):
            above = [
                (hit.row.index, hit.place.left, key)
                for hit, key in self._told
                if hit.row.sheet is place.row.sheet and 0 <= place.row.index - hit.row.index <= 7
                if -5 < (place.left - hit.place.left) / place.row.height < 14
            ]
            if above:
                return {max(above)[2]}
        if not heading:
            return set()
        # 甲方（买方） is one heading with two keys.
        same = [
            h
            for h in self._page.in_row[heading.row.index]
            if h.place.start < heading.after and heading.place.start < h.after
        ]
        return {key for hit in same for key in hit.keys if key in self._keys}

    def _stands_alone(self, hit: Hit) -> bool:
        """Not the end of another label, such as 工程名称 or "Project name", unless that one names a party."""
        before = hit.row.plain[max(hit.place.start - 2, 0) : hit.place.start]
        if not re.search(r"[a-z] $|[^\W\d]$", before):
            return True
        others = (h for h in self._page.in_row[hit.row.index] if 0 <= hit.place.start - h.place.end <= 1)
        return any(key in h.keys for h in others for key in self._keys)

    def name(self, key: str) -> Reading | None:
        """Beside the party's heading; else at a "Name" under it; else just under it; else where it is defined."""
        page = self._page
        everywhere = page.hits(key, loose=True)[:100]
        closed = [
            hit for hit in everywhere if hit.closed or _CODE.fullmatch(hit.rest.text.split("\t")[0].strip())
        ]
        hits = [hit for hit in closed if hit.strong or self._in_brackets(hit)]
        # "To" and "From" are a heading only at the start of a cell, and only if there is no better one.
        hits = [hit for hit in hits if _CELL_START.search(hit.row.plain, 0, hit.place.start) or not hit.brief]
        hits.sort(key=lambda hit: hit.brief)
        named = (page.value(hit, page.read.texts) for hit in self._names if key in self.owners(hit.place))
        headed = [page.value(hit, page.read.texts) for hit in hits]
        beside = [one for hit, one in zip(hits, headed, strict=True) if one and hit.colon and not one.rank]
        # What stands beside a label may be only a registration code.
        under = (next(page.read.texts(cell), None) for hit in hits if (cell := page.under(hit)))
        # With no colon, what is to the right may be another column's text.
        around = sorted(
            filter(None, chain(headed, under)), key=lambda one: not _COMPANY.search(fold(one.value))
        )
        candidates = chain(beside, named, around, map(_defined, everywhere))
        return next(filter(None, map(_name, candidates)), None)

    def _in_brackets(self, hit: Hit) -> bool:
        return hit.row.plain[hit.place.start - 1 : hit.place.start] == "("

    def letterhead(self, *taken: Reading | None) -> Reading | None:
        """A name that no label introduces: the first that looks like a firm's, or else the first words."""
        page = self._page
        names = [one.value for one in taken if one]
        cells = [
            cell
            for row in page.rows[:25]
            for cell in row.cells()
            if row.sheet.number == 1 and row.index not in page.tables and not page.label_at(cell)
            if not _TITLE.search(cell.plain)
            and ":" not in cell.plain
            and re.search(r"[^\W\d]{2}", cell.plain)
            if not any(name in cell.text for name in names) and not self.owners(cell) & {"buyer", "bystander"}
        ]
        firms = [cell for cell in cells if _COMPANY.search(cell.plain) and not _COMPANY.fullmatch(cell.plain)]
        first = [
            cell
            for cell in cells[:1]
            if not taken[1:] and cell.row.index < 4 and not re.search(r"\d", cell.text)
        ]
        for cell in sorted(
            firms[:1] + first, key=lambda cell: -cell.row.height * (1.15 if cell in firms else 1)
        )[:1]:
            cell = cell.part(0, len(re.split(r" [·•|–-] |, (?=\d|\w+ \d)", cell.text)[0]))
            return Reading(
                cell.text, cell, doubts=() if firms and not taken[1:] and taken[0] else ("guessed",)
            )
        return None

    def tax_id(self, key: str, *, or_nobodys: bool = False) -> Reading | None:
        found = [(self.owners(hit.place), r) for hit, r in self._labelled("tax_id")]
        mine = [reading for owners, reading in found if key in owners]
        return next(iter(mine or [reading for owners, reading in found if or_nobodys and not owners]), None)

    def _labelled(self, key: str) -> list[tuple[Hit, Reading]]:
        page = self._page
        reader = page.read.tax_ids if key == "tax_id" else page.read.accounts
        hits = page.hits(key, loose=True)[:200]
        return [(hit, reading) for hit in hits if (reading := page.value(hit, reader, near=40))]

    def account(self, payees: Collection[str], payers: Collection[str]) -> Reading | None:
        """The account to pay into. The payer's own is never it, and a choice among several is doubted."""
        page = self._page
        found = [(hit.place, reading) for hit, reading in self._labelled("account")]
        found += [(r.place, r) for row in page.rows for r in page.read.ibans(page.whole(row)) if r.place][
            :200
        ]
        found = [(label, self._wrapped_iban(label) or reading) for label, reading in found]
        debited = {reading.value for _, reading in self._labelled("debited")}
        ranked = []
        for label, reading in found:
            owners = self.owners(label)
            theirs = bool(owners & set(payers)) and not owners & set(payees)
            iban = is_iban(reading.value)
            # An IBAN in a letter's footer is the sender's, however near the address of its reader is.
            heading = page.heading(label, payers) if theirs else None
            if reading.value in debited or (theirs and not iban) or (heading and heading.row is label.row):
                continue
            # A card that no heading claims is as likely to be the one that paid.
            unsure = theirs or (is_card(reading.value) and not owners and "收款" not in label.plain)
            rank = 3 if theirs else 0 if "payee" in owners else 1 if iban or owners & set(payees) else 2
            doubts = ["whose"] * unsure + ["rival"] * says("former_account", label.row.plain)
            ranked.append(replace(self._joined(reading), rank=2 * rank - iban).doubt(*doubts))
        if not ranked:
            return None
        best = min(ranked, key=lambda reading: reading.rank)
        others = [one for one in ranked if one.value.lstrip("0") not in best.value and one.rank < 5]
        return best.doubt("rival") if others else best

    def _wrapped_iban(self, label: Place) -> Reading | None:
        """One that a narrow column broke in two. Its check digits show that the halves belong together."""
        start = next(iter(label.row.cells(label.end)), None)
        half = (
            re.search(r"[a-z]{2}\d\d[a-z\d ]{0,36}$", start.plain)
            if start and label.plain == "iban"
            else None
        )
        if not start or not half or is_iban(half[0]):
            return None
        rests = (cell.plain for row in self._page.following(label.row, 1) for cell in row.cells())
        whole = next(filter(is_iban, (half[0] + rest for rest in rests)), None)
        return Reading(compact(whole), start.part(half.start())) if whole else None

    def _joined(self, account: Reading) -> Reading:
        """A long number may run on in the next row, so that even its right check digit is luck."""
        place = account.place
        if place and not is_iban(account.value) and not place.row.plain[place.end : place.end + 1].strip():
            for row in self._page.following(place.row, 1):
                if any(
                    re.fullmatch(r"\d{1,12}", cell.plain) and cell.left < place.right for cell in row.cells()
                ):
                    return account.doubt("ambiguous")
        return account


def _defined(hit: Hit) -> Reading | None:
    """The name that a contract gives this role to: Brenox Ltd (the "Supplier")."""
    if not (match := _DEFINITION.search(hit.row.plain, max(hit.place.start - 240, 0), hit.place.start)):
        return None
    place = Place(hit.row, *match.span("name"))
    return Reading(place.text, place)


def _name(reading: Reading | None) -> Reading | None:
    if not reading or not reading.place:
        return None
    code = _CODE.match(reading.value)
    start = code.end() if code and re.search(r"\d{6}", code[0]) else 0
    text = _SEAL.sub("", reading.value[start:]).strip(" ,，_")
    text = re.sub(r"\s*[(（][0-9A-Z]{10,18}[)）]?$", "", text)
    if not re.search(r"[^\W\d]{2}", text) or len(text) > 120:
        return None
    spaced = re.sub(r"(?<=[\u3400-\u9fff]) (?=[\u3400-\u9fff])", "", text)
    return replace(reading, value=spaced, place=reading.place.part(start, start + len(text)), rank=0)
