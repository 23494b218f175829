"""Account numbers: cards and IBANs, which have check digits, and companies' accounts, which have none."""

from __future__ import annotations

import re

from stdnum import luhn
from stdnum.iso7064 import mod_97_10

# A number of this shape is held to its check digit, whoever it is said to belong to.
_CARD = re.compile("[3-69][0-9]{15}|62[0-9]{15,17}|9[0-9]{16,18}")
_ORGANISATION = re.compile(
    r"(?:公司|集团|[厂店院所局馆社站场部处会行]|中心|学校|[大中小]学|幼儿园|工作室|政府|大厦|专户)(?:[(（]\w+[)）])?$"
    r"|\b(?:co|company|corp|corporation|inc|limited|llc|llp|ltd|plc|gmbh|university|hospital)\.?$",
    re.IGNORECASE,
)


def compact(number: str) -> str:
    return re.sub(r"[\s-]", "", number).upper()


def has_check_digits(number: str) -> bool:
    """Whether it is a card number or an IBAN, and they hold."""
    if re.fullmatch("[0-9]{16,19}", number):
        return bool(luhn.is_valid(number))
    is_iban = re.fullmatch("[A-Z]{2}[0-9]{2}[A-Z0-9]{11,30}", number)
    return bool(is_iban and mod_97_10.is_valid(number[4:] + number[:4]))


def is_company_account(number: str, holder: str) -> bool:
    """A 对公账户. A person must give a number that can be checked, so the name must be an organisation's."""
    digits = re.fullmatch("[0-9]{8,32}", number) and not _CARD.fullmatch(number)
    return bool(digits and len(holder) >= 4 and _ORGANISATION.search(holder))


def is_payable(number: str, holder: str) -> bool:
    return has_check_digits(number) or is_company_account(number, holder)
