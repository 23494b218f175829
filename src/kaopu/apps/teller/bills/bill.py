"""What a document asks to be paid, and how that compares with the user's payees and payments."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

from kaopu import Language, Phrases
from kaopu.apps.teller.bank import Payee
from kaopu.apps.teller.numbers import is_payable
from kaopu.apps.teller.wording import money

if TYPE_CHECKING:
    from kaopu.documents import Extraction

phrase = Phrases("kaopu.apps.teller.bills")

NO_BILL = ("credit_note", "nothing_due")


class Bill(BaseModel):
    """All that is kept of a document. `doubts` are by the name of the attribute."""

    digest: str
    kind: str
    number: str = ""
    payee: str = ""
    account: str = ""
    bank: str = ""
    amount: Decimal | None = None
    currency: str | None = None
    doubts: dict[str, list[str]] = {}
    warnings: list[str] = []

    @classmethod
    def of(cls, digest: str, read: Extraction[Any]) -> Bill:
        fields = {name: read.fields[own] for name, own in names_in(read).items()}
        values = {name: field.value for name, field in fields.items() if field.value is not None}
        for name in values.keys() & {"number", "payee", "bank"}:
            values[name] = "".join(filter(str.isprintable, values[name]))[:60]
        doubts = {name: list(field.doubts) for name, field in fields.items() if field.doubts}
        return cls(digest=digest, kind=read.kind, doubts=doubts, warnings=list(read.warnings), **values)

    @property
    def key(self) -> str:
        """What a second copy of it would share: its number, or else only its bytes."""
        return _plain(self.number) or self.digest

    def is_copy_of(self, other: Bill) -> bool:
        """Two issuers may use one number, but OCR may also misread a name."""
        same_payee = _plain(self.payee) == _plain(other.payee)
        return self.key == other.key and (same_payee or self.amount == other.amount)


def names_in(read: Extraction[Any]) -> dict[str, str]:
    """The document's field for each attribute of a bill."""
    names = {name: name for name in ("number", "payee", "account", "bank", "currency") if name in read.fields}
    return names | {"amount": "due" if "due" in read.fields else "total"}


@dataclass(frozen=True)
class Paid:
    day: str
    amount: Decimal
    currency: str


@dataclass(frozen=True)
class Standing:
    """A bill, with the user's saved payees by their names on the form, and their earlier payments of it."""

    id: str
    bill: Bill
    payees: Mapping[str, Payee]
    paid: Sequence[Paid]

    @property
    def refusal(self) -> str | None:
        return next((warning for warning in self.bill.warnings if warning in NO_BILL), None)

    @property
    def payee(self) -> str | None:
        """By name, and by account only among namesakes or with no name to go by."""
        named = [name for name, payee in self.payees.items() if self._names(payee)]
        owning = [name for name in named or self.payees if self.payees[name].number == self.bill.account]
        return next(iter(owning or (named if len(named) == 1 else ())), None)

    def _names(self, payee: Payee) -> bool:
        known = {_plain(name) for name in (payee.name, payee.holder, *payee.aliases)}
        return bool(_plain(self.bill.payee)) and _plain(self.bill.payee) in known

    def transfer(self, language: Language) -> dict[str, str]:
        """Values for the form. To pay it again, the user must type the amount."""
        bill = self.bill
        if self.refusal:
            return {}
        number = bill.number if re.fullmatch(r"[\w./#〔〕-]{1,40}", bill.number) else ""
        kind = bill.kind if bill.kind in ("contract", "declaration") else "invoice"
        values = {
            "payee": self.payee,
            "amount": f"{bill.amount:f}" if bill.amount and bill.amount > 0 and not self.paid else None,
            "currency": bill.currency,
            "memo": number and phrase(f"memo_{kind}", language, number=number),
        }
        return {name: value for name, value in values.items() if value}

    def new_payee(self) -> dict[str, str]:
        """Values for saving its payee. Never for one who is saved, whatever account the document gives them."""
        bill, known = self.bill, self.payee or any(map(self._names, self.payees.values()))
        if known or self.refusal or not (bill.payee and is_payable(bill.account, bill.payee)):
            return {}
        return {"name": bill.payee, "number": bill.account} | ({"bank": bill.bank} if bill.bank else {})

    def doubts(self) -> dict[str, list[str]]:
        """The document's own, but that the saved payee is the best check of an account."""
        doubts, saved = dict(self.bill.doubts), self.payees.get(self.payee or "")
        if saved and self.bill.account and self.bill.account != saved.number:
            doubts["account"] = ["differs", *doubts.get("account", ())]
        elif saved and self.bill.account:
            doubts["account"] = [doubt for doubt in doubts.get("account", ()) if doubt != "unconfirmed"]
            doubts["payee"] = [] if self._names(saved) else ["by_account"]
        return {name: codes for name, codes in doubts.items() if codes}

    def notes(
        self, language: Language, payee: Payee | None, sum: tuple[Decimal, str] | None = None
    ) -> list[str]:
        """What to know before paying this `sum` to this payee."""
        from kaopu.documents import explain

        bill = self.bill
        notes = [explain(warning, language) for warning in bill.warnings]
        notes += [
            phrase("paid", language, day=p.day, amount=money(p.amount, p.currency)) for p in self.paid[-3:]
        ]
        if payee and bill.account and bill.account != payee.number:
            notes.append(phrase("other_account", language, account=bill.account, tail=payee.tail))
        if sum and bill.amount is not None:
            asked = (bill.amount, bill.currency or sum[1])
            if sum != asked:
                notes.append(phrase("other_amount", language, amount=money(*asked)))
            elif doubts := [*bill.doubts.get("amount", ()), *bill.doubts.get("currency", ())]:
                notes.append(phrase("check_amount", language, why=explain(doubts[0], language)))
        return notes


def _plain(text: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", text).casefold())
