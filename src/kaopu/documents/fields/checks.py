"""Checks in code. Only these confirm a sum or an account: how sure OCR was of it never does."""

from __future__ import annotations

import datetime as dt
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from decimal import Decimal

from kaopu.core.errors import require
from kaopu.documents.fields.result import Check
from kaopu.documents.fields.tables import Line
from kaopu.documents.fields.values import Reading, is_card, is_iban

CENT = Decimal("0.01")

_CLEAR = 0.98  # Luhn passes one misreading in ten that drops a digit, so a card must also be read clearly


@dataclass(slots=True)
class Findings:
    """What has been read of a document so far. `fields` may hold more than its schema asks for."""

    fields: dict[str, Reading] = field(default_factory=dict)
    lines: list[Line] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def put(self, **readings: Reading | None) -> None:
        self.fields |= {name: reading for name, reading in readings.items() if reading}

    def amount(self, name: str) -> Decimal | None:
        value: Decimal | None = self.fields[name].value if name in self.fields else None
        return value

    def check(self, name: str, passed: bool, *fields: str) -> None:
        """Records a check, which confirms the fields or puts them in doubt."""
        names = tuple(one for one in fields if one in self.fields)
        self.checks.append(Check(name, passed, names))
        if passed:
            self.fields |= {one: replace(self.fields[one], confirmed=True) for one in names}
        else:
            self.doubt(name, *names)

    def doubt(self, doubt: str, *fields: str) -> None:
        self.fields |= {name: self.fields[name].doubt(doubt) for name in fields if name in self.fields}


def sum_of(lines: Iterable[Line], column: str = "amount") -> Decimal | None:
    values = [line[column].value for line in lines if column in line]
    return sum(values, Decimal(0)) if values else None


def multiplies(line: Line) -> bool:
    """Whether quantity times price is the amount, allowing for a price that was rounded for print."""
    if not {"quantity", "price", "amount"} <= line.keys():
        return False
    quantity, price, amount = (line[name].value for name in ("quantity", "price", "amount"))
    rounding = (
        abs(quantity) * Decimal(10) ** price.as_tuple().exponent / 2 if price.as_tuple().exponent < -2 else 0
    )
    return bool(abs(quantity * price - amount) <= min(rounding, Decimal("0.05")) + CENT / 2)


def check_lines(found: Findings, *, added_up: bool) -> None:
    """`added_up` says that the amounts sum to a figure printed elsewhere."""
    taxed = found.amount("tax") is not None and sum_of(found.lines, "tax") == found.amount("tax")
    for line in found.lines:
        product = multiplies(line)
        for name, confirmed in (("amount", product or added_up), ("price", product), ("tax", taxed)):
            if confirmed and name in line:
                line[name] = replace(line[name], confirmed=True)


def check_capitals(found: Findings, name: str, capitals: Reading | None) -> None:
    """With no digits to compare, the capitals are the value, and something else must confirm it."""
    if capitals and name in found.fields:
        found.check("capitals", capitals.value == found.amount(name), name)
    elif capitals:
        found.fields[name] = capitals


def check_account(found: Findings, name: str) -> None:
    account = found.fields.get(name)
    if not account:
        return
    if re.match(r"[A-Z]{2}\d\d", account.value):
        found.check("check_digits", is_iban(account.value), name)
    elif is_card(account.value):
        passed = require("stdnum.luhn", "documents").is_valid(account.value)
        if not passed or not account.place or account.place.confidence >= _CLEAR:
            found.check("check_digits", passed, name)


def check_tax_id(found: Findings, name: str) -> None:
    """China's unified social credit code, or a VAT number that starts with its country."""
    if not (reading := found.fields.get(name)):
        return
    if re.fullmatch(r"[\dA-Z]{2}\d{6}[\dA-Z]{10}", reading.value):
        if reading.place and reading.place.row.sheet.source == "ocr":  # the code has no O and no I
            reading = found.fields[name] = replace(
                reading, value=reading.value.replace("O", "0").replace("I", "1")
            )
        found.check("check_digits", require("stdnum.cn.uscc", "documents").is_valid(reading.value), name)
    elif reading.value[:2].lower() in (vat := require("stdnum.eu.vat", "documents")).MEMBER_STATES:
        found.check("check_digits", vat.is_valid(reading.value), name)


def check_dates(found: Findings, today: dt.date, *order: str) -> None:
    """The document is dated in this century and not in the future, and the dates in `order` do not go back."""
    if date := found.fields.get("date"):
        found.check("dates", dt.date(2000, 1, 1) <= date.value <= today + dt.timedelta(days=31), "date")
    if len(dates := [found.fields[name].value for name in order if name in found.fields]) > 1:
        found.check("dates", dates == sorted(dates), *order)
