"""Invoices as data, by the paths in `embedded.toml`, and whether the printed page says the same."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any

from kaopu.documents.content import Unreadable
from kaopu.documents.fields import totals
from kaopu.documents.fields.checks import Findings
from kaopu.documents.fields.finder import Finder
from kaopu.documents.fields.labels import rules
from kaopu.documents.fields.locate import locate
from kaopu.documents.fields.owed import settle_due
from kaopu.documents.fields.values import Reading, compact, iso_day
from kaopu.documents.sheet import fold
from kaopu.forms import AmountError, parse_amount

_FIGURES = frozenset(
    ["net", "tax", "total", "paid", "due", "charge", "discount", "rounding", "quantity", "price", "amount"]
)
_CREDIT_NOTES = frozenset(
    ["81", "83", "261", "262", "296", "308", "381", "396", "420", "458", "532"]
)  # of UNTDID 1001
_DIRECT_DEBITS = ("49", "59")  # of UNTDID 4461
_SHOWN = ("marked_paid", "direct_debit", "not_a_bill")  # what a page may say though its data does not
_PAYMENT = ("total", "due", "account")


def read_embedded(roots: Sequence[Any]) -> Findings | None:
    """The first of the XML documents that is an invoice in a known format."""
    for root in roots:
        for format in rules("embedded").values():
            if root.tag.rpartition("}")[2] in format["roots"] and any(_all(root, format["fields"]["total"])):
                return _read(root, format)
    return None


def _elements(element: Any, paths: str) -> Iterator[Any]:
    for path in paths.split("|"):
        steps = "/".join(f"{{*}}{step}" for step in path.lstrip("/").split("/"))
        if found := element.findall(steps if path.startswith("/") else f".//{steps}"):
            yield from found
            if any((one.text or "").strip() or len(one) for one in found):
                return


def _all(element: Any, paths: str) -> list[str]:
    return [text for one in _elements(element, paths) if (text := " ".join((one.text or "").split()))]


def _fields(element: Any, paths: Mapping[str, str]) -> dict[str, Reading]:
    found = {}
    for name, path in paths.items():
        if (texts := _all(element, path)) and (value := _value(name, texts[0])) is not None:
            several = name == "account" and len(set(map(compact, texts))) > 1
            found[name] = Reading(value, source="embedded", doubts=("rival",) * several)
    return found


def _value(name: str, text: str) -> Any:
    if name in _FIGURES:
        if re.fullmatch(r"[+-]?(?:\d{1,15}(?:\.\d{0,20})?|\.\d{1,20})", text):
            return Decimal(text)
        if name in ("total", "due", "paid"):
            raise Unreadable(
                "damaged", f"the {name} in its XML, {text[:30]!r}, is not a number like 1234.50."
            )
        return None  # an exempt invoice has *** for its tax
    if name == "capitals":
        try:
            return parse_amount(re.sub(r"[(（]负数[)）]", "负", text)).value
        except AmountError:
            return None
    if name == "account":  # a Chinese one follows the name of its bank
        number = re.search(r"[a-z]{0,2}\d[a-z\d -]{5,50}", fold(text[:300]))
        return compact(number[0]) if number else None
    return iso_day(text) if name.endswith("date") else text


def _read(root: Any, format: dict[str, Any]) -> Findings:
    found = Findings(_fields(root, format["fields"]))
    found.lines = [_fields(line, format["line"]) for line in _elements(root, format["lines"])]
    if "currency" in format:
        found.put(currency=Reading(format["currency"], source="embedded"))
    elif (currency := found.fields.get("currency")) and re.fullmatch("[A-Z]{3}", currency.value):
        # The tax may be given a second time, in the currency of the seller's state.
        found.put(**_fields(root, {"tax": f"{format['fields']['tax']}[@currencyID='{currency.value}']"}))
    charge, discount, rounding = (
        found.amount(name) or Decimal(0) for name in ("charge", "discount", "rounding")
    )
    total, net, tax = (found.amount(name) or Decimal(0) for name in ("total", "net", "tax"))
    # Issuers differ on whether the total holds the rounding, or only the amount due does.
    inside = net + tax != total
    found.put(adjusted=Reading(charge - discount), extra=Reading(rounding if inside else Decimal(0)))
    totals.check_totals(found, found.fields.get("capitals"), set(), exact=True)
    settle_due(found, Decimal(0) if inside else rounding)
    code, means = (
        found.fields[name].value if name in found.fields else "" for name in ("type_code", "means")
    )
    if code in _CREDIT_NOTES or root.tag.endswith("CreditNote"):
        found.warnings.append("credit_note")
    if means in _DIRECT_DEBITS:
        found.warnings.append("direct_debit")
    return found


def compare_with_page(found: Findings, printed: Findings, page: Finder) -> None:
    """Gives each value its place. People approve what they see, so a sum that the page does not show is doubted."""
    for name, reading in list(found.fields.items()):
        seen = printed.fields.get(name)
        same = seen is not None and seen.value == reading.value
        place = seen.place if seen and same else locate(page, reading.value)
        found.fields[name] = replace(reading, place=place)
        if name in _PAYMENT and not same and (not place or (seen and seen.confirmed and not seen.doubts)):
            found.doubt("not_on_page", name)
    for line, shown in zip(found.lines, printed.lines, strict=False):
        for name in line.keys() & shown.keys():
            if line[name].value == shown[name].value:
                line[name] = replace(line[name], place=shown[name].place)
    found.warnings += [one for one in printed.warnings if one in _SHOWN and one not in found.warnings]
    found.put(**{name: printed.fields.get(name) for name in ("account", "bank") if name not in found.fields})
