"""Payees from a CSV, as people save one."""

from __future__ import annotations

import csv
import io
import re
import secrets
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from functools import partial
from itertools import islice

from pydantic import ValidationError

from kaopu import InputError, Refused
from kaopu.apps.teller import records
from kaopu.apps.teller.bank import Bank
from kaopu.apps.teller.numbers import has_check_digits, is_company_account
from kaopu.apps.teller.payees import NewPayee, screen
from kaopu.apps.teller.rules import Rules
from kaopu.documents.text import decode
from kaopu.forms.words import plain
from kaopu.store import Database

MAX_BYTES = 1_000_000
MAX_PAYEES = 1000
_TITLE_ROWS = 50
_PROBLEMS_SHOWN = 10

_HEADINGS = {
    "name": (
        r"(?:payee|recipient|contact|nick|full)?name|payee|recipient|(?:收款人|联系人)(?:姓名|名称)?|姓名|"
        r"名称|名字|昵称"
    ),
    "number": r"(?:bank)?(?:account|card)(?:number|no)?|number|iban|(?:收款人?|银行)?(?:账号|卡号|账户)",
    "bank": r"bank(?:name|branch)?|branch|开户(?:银?行|网点)(?:名称)?|(?:收款)?银行(?:名称)?",
    "holder": r"(?:account)?holder(?:name)?|accountname|(?:收款|开)?户名|账户名称?",
}


def read_payees(data: bytes) -> list[NewPayee]:
    """Every row, or an `InputError` that names the lines at fault. Other columns are ignored."""
    if len(data) > MAX_BYTES:
        raise InputError("The file is over 1 MB. Split it.")
    payees: dict[str, NewPayee] = {}
    problems: list[str] = []
    for line, row in _rows(decode(data)):
        if len(problems) == _PROBLEMS_SHOWN or len(payees) > MAX_PAYEES:
            break
        try:
            payee = _payee(row)
            if payees.setdefault(payee.number, payee) != payee:
                raise ValueError("an earlier line gives this number another name")
        except ValueError as error:
            problems.append(f"line {line}, {error}")
    if problems:
        raise InputError(f"Nothing was imported: {'; '.join(problems)}.")
    if not 0 < len(payees) <= MAX_PAYEES:
        raise InputError(
            f"The file must have 1 to {MAX_PAYEES} payees, and it has {'more' if payees else 0}."
        )
    return list(payees.values())


def _payee(row: dict[str, str]) -> NewPayee:
    name, holder, number = row.get("name"), row.get("holder"), row.get("number", "").strip("='\"")
    # A spreadsheet keeps 15 digits. One such number in ten passes its check digit by chance.
    rounded = re.search(r"(?i)\de\+?\d+$|^\d{15}0+$", number)
    if rounded and not (has_check_digits(number) and not re.fullmatch(r"\d{15}0{3,}", number)):
        raise ValueError(
            "a spreadsheet seems to have rounded the number. Enter it again as text, with spaces between its groups"
        )
    try:
        payee = NewPayee(name=name or holder or "", holder=holder or name or "", number=number)
        if not is_company_account(payee.number, payee.holder):
            return payee
        if not row.get("bank"):
            raise ValueError("a company's account needs its bank, in a column named bank (开户行)")
        return NewPayee(**payee.model_dump() | {"bank": row["bank"]})
    except ValidationError as error:
        fault = error.errors()[0]
        field, given = (fault["loc"][0], fault["input"]) if fault["loc"] else ("number", number)
        raise ValueError(
            f"the {field} {given[:40]!r}: {fault['msg'].removeprefix('Value error, ')}"
        ) from None


def _rows(text: str) -> Iterator[tuple[int, dict[str, str]]]:
    """The separator is the one that makes some line a header. What stands above that line is a title."""
    for separator in ",;\t|，":
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        try:
            header = next(
                (columns for row in islice(reader, _TITLE_ROWS) if (columns := _columns(row))), None
            )
            for row in reader if header else ():
                cells = {
                    name: " ".join(row[at].split()) for name, at in (header or {}).items() if at < len(row)
                }
                if any(cells.values()) and _columns(list(cells.values())) is None:
                    yield reader.line_num, cells
        except csv.Error as error:
            raise InputError(f"Line {reader.line_num} is not CSV: {error}.") from None
        if header:
            return
    raise InputError(
        "No line is a header. One needs the columns name and account (姓名, 账号), and may have holder (户名)."
    )


def _columns(row: list[str]) -> dict[str, int] | None:
    headings = [re.sub(r"[\W_]", "", plain(cell[:50])).lower() for cell in row[:200]]
    found = {
        name: [at for at, text in enumerate(headings) if re.fullmatch(words, text)]
        for name, words in _HEADINGS.items()
    }
    if not (found["number"] and (found["name"] or found["holder"])):
        return None
    if twice := [name for name, places in found.items() if len(places) > 1]:
        raise InputError(f"Two columns could be the {twice[0]}. Rename or remove one.")
    return {name: places[0] for name, places in found.items() if places}


async def save_payees(
    database: Database, bank: Bank, rules: Rules, user: str, payees: Iterable[NewPayee]
) -> dict[str, str]:
    """For an operator. Gives each number that was not saved, with the reason. It is safe to repeat."""
    passed_over = {}
    for payee in payees:
        try:
            decision = await screen(bank, rules, user, payee, "en")
        except Refused as refusal:
            passed_over[payee.number] = refusal.message
            continue
        key = f"import-{secrets.token_hex(8)}"
        await database.write(
            partial(records.keep, key=key, user=user, decision=decision, now=datetime.now(UTC)), scope=user
        )
        if decision.verdict == "allow":
            await bank.add_payee(user, payee.name, payee.holder, payee.number, payee.bank or "")
        else:
            passed_over[payee.number] = decision.explain()
    return passed_over
