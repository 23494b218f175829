"""Keeps passwords, codes, and card and identity numbers out of memory."""

from __future__ import annotations

import re
from functools import cache

from kaopu.core.secrets import MASK, redact_shapes
from kaopu.core.values import clean

_WORDS = r"pass(?:word|code|phrase|wd)s?|pwd|seed phrase|recovery phrase|security answer|maiden name"
_NUMBERS = (
    r"pin|cv[vc]2?|otp|ssn|social security|passport|iban|2fa|api key|token|private key"
    r"|(?:verification|security|one-time|sms|login|access|door|gate|alarm|unlock|auth\w*|backup"
    r"|recovery) code"
    r"|(?:card|account|id|identity|licen[cs]e|routing|insurance|tax) (?:number|no\b|#)"
)
_VALUE = r"[^\s\u3000-\u9fff\uff01\uff0c\uff1b\uff1f]{3,200}(?<![.,;])"
_WITH_DIGIT = rf"(?:\d(?:[ -]?\d){{2,30}}(?![A-Za-z])|(?=[!-~]{{0,40}}\d){_VALUE})"
# The first group of each is the label, which stays.
_LABELLED = (
    r"(\b(?:seed|recovery|pass) ?phrase(?: is|:) ?)[^.\n]{3,300}",
    rf"(\b(?:{_WORDS})\b[^.?!\n]{{0,30}}?(?:\b(?:is|was|to)\b(?: now| still)?:?|[:=]) ?)"
    rf"(?!(?:not|too|the|your|wrong|incorrect|invalid|expired|required|reset|correct)\b){_VALUE}",
    r"((?:密码|密碼|口令|密保答案|助记词)[^，。？！\n]{0,8}?(?:[是为為成:：=]) ?)(?!什么|多少|不是"
    r"|啥|错)[^\s，。；]{3,100}",
    rf"((?:密码|密碼|口令) ?){_VALUE}",
    rf"((?:(?<![a-z])(?:{_WORDS}|{_NUMBERS})(?![a-z])|[验驗][证證][码碼]|校验码|动态码|安全码"
    r"|密[码碼钥]|卡[号號]"
    rf"|[账帐]号|身份[证證]|护照|社保号|驾照)[^.。，?？!！\n\d]{{0,20}}?){_WITH_DIGIT}",
    r"(\bcode (?:is|was) )\d{4,8}\b",
)
_UNLABELLED = re.compile(
    r"(?<![\d.])(?:\d{6}(?:19|20)\d\d[01]\d[0-3]\d{4}[\dXx]|\d{4}(?:[ -]\d{4}){3}(?:[ -]\d{1,3})?|\d{4} \d{6} \d{5}"
    r"|\d{3}-\d\d-\d{4})(?!\d)"
    r"|(?<!\d)\d{4,8}(?= is (?:my|the|your) (?:\w+ )?(?:pin|code|passw)| ?是[我你您]?的?\w{0,4}"
    r"(?:密码|验证码))",
    re.IGNORECASE,
)
_LONG_NUMBER = re.compile(r"(?<![\d.])(?:\d{17}[Xx]|\d{15,19})(?!\d)")
_CARD_WORD = re.compile(
    r"(?<![a-z])(?:cards?|visa|mastercard|amex|unionpay|debit|credit|account|acct)(?![a-z])|卡|[账帐賬][户戶号號]|身份",
    re.IGNORECASE,
)
_CARD_PREFIX = re.compile(r"2[2-7]|[3-6]")
_NEARBY = 30  # characters
# Most text has neither of these, and is spared the rest.
_ANY_LABEL = re.compile(rf"pass|pwd|phrase|answer|maiden|code|口令|助记|[密码碼号號证證照]|{_NUMBERS}")
_FOUR_DIGITS = re.compile(r"\d{4}")


@cache
def _labelled() -> list[re.Pattern[str]]:
    return [re.compile(pattern, re.IGNORECASE) for pattern in _LABELLED]


def masked(text: str) -> str:
    """`text` as it may be stored."""
    text = redact_shapes(clean(text))
    if _ANY_LABEL.search(text.lower()):
        for pattern in _labelled():
            text = pattern.sub(rf"\1{MASK}", text)
    if not _FOUR_DIGITS.search(text):
        return text
    return _LONG_NUMBER.sub(lambda found: MASK if _is_card(found) else found[0], _UNLABELLED.sub(MASK, text))


def _is_card(found: re.Match[str]) -> bool:
    """Order and parcel numbers are as long as a card's, so length alone is not enough."""
    if _CARD_WORD.search(found.string, max(0, found.start() - _NEARBY), found.end() + _NEARBY):
        return True
    digits = [int(digit) for digit in found[0] if digit.isdecimal()]
    luhn = sum(sum(divmod(digit * (1 + place % 2), 10)) for place, digit in enumerate(reversed(digits)))
    prefix = f"{digits[0]}{digits[1]}"
    # Some UnionPay cards fail the Luhn check.
    return prefix == "62" or (luhn % 10 == 0 and bool(_CARD_PREFIX.match(prefix)))
