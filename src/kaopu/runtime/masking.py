"""Keeps account numbers, as well as credentials, out of logs and traces."""

from __future__ import annotations

import re

from kaopu.core.secrets import MASK, redact

# Eight or more digits, perhaps in groups, or an IBAN. A date, a decimal's fraction and a hex id are not.
_ACCOUNT = re.compile(
    r"(?<![A-Za-z\d])(?:[A-Z]{2}\d\d(?: ?[A-Z\d]{4}){2,7}(?: ?[A-Z\d]{1,3})?"
    r"|(?<!\d\.)(?!(?:19|20)\d\d-[01]\d-[0-3]\d(?!\d|-\d))[A-Z]{0,3}\d(?:[ -]?\d){7,40}[Xx]?)(?![A-Za-z\d])"
)
_TOKEN = re.compile(r"(?<![\w-])eyJ[\w-]+\.[\w-]+\.[\w-]+", re.ASCII)


def mask(text: str) -> str:
    """`text` with no secrets or tokens, and only the last four characters of each account number."""
    text = _TOKEN.sub(MASK, redact(text))
    return _ACCOUNT.sub(lambda found: "****" + re.sub("[ -]", "", found[0])[-4:], text)
