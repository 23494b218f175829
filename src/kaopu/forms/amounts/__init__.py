"""Amounts of money and numbers, read exactly or refused."""

from kaopu.forms.amounts.digits import AmountError
from kaopu.forms.amounts.find import Mention, find_amounts
from kaopu.forms.amounts.parse import Amount, parse_amount, parse_number

__all__ = ["Amount", "AmountError", "Mention", "find_amounts", "parse_amount", "parse_number"]
