"""What a form needs from a user's words: exact amounts and numbers, in Chinese and English."""

from kaopu.forms.amounts import (
    Amount,
    AmountError,
    Mention,
    find_amounts,
    parse_amount,
    parse_number,
)

__all__ = ["Amount", "AmountError", "Mention", "find_amounts", "parse_amount", "parse_number"]
