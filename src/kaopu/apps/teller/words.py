"""The small things that a user says: a payee, an amount, a choice among options, a change of mind."""

from __future__ import annotations

import re
from collections.abc import Sequence

from kaopu.apps.teller.bank import Payee
from kaopu.forms import Amount, AmountError, parse_amount

# The full-width comma is kept, because 100，200 may be two amounts.
_PLAIN = (
    {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F) if chr(code) != "，"}
    | str.maketrans("給轉賬帳匯錢幫請煩謝備註號個這筆還餘額詢記錄歷聯繫馬現時實後兒嗎’",
                    "给转账账汇钱帮请烦谢备注号个这笔还余额询记录历联系马现时实后儿吗'")
)  # fmt: skip


def pattern(expression: str) -> re.Pattern[str]:
    """In the teller's patterns, case is ignored and `_` stands for an optional space."""
    return re.compile(expression.replace("_", " ?"), re.IGNORECASE)


def plain(text: str) -> str:
    """Half width, and simplified script for the teller's own vocabulary, character for character."""
    return text.translate(_PLAIN)


def tidy(text: str) -> str:
    return " ".join(text.split()).rstrip("。.!！~～ ")


TAIL = r"(?:尾号[是为]?|(?:ending|ends)(?: in| with)?)_"

_OWNED = pattern(r"^(?:我的?|my )_")
_WITH_TAIL = [
    pattern(rf"(?P<name>.*?)_[(,，]?_(?:the one )?(?:{TAIL})?(?P<tail>[0-9]{{4}})_\)?(?:的|的?那个)?"),
    pattern(rf"{TAIL}(?P<tail>[0-9]{{4}})_的?_(?P<name>.+)"),
]
_LAST_PAYEE = pattern(
    r"我?(?:上一?次|上回|最近一次|刚才)(?:转账|汇款|转过账?|转|收款)的?(?:那个人|那位|人)"
    r"|the (?:last (?:person|one)(?: that)? i (?:paid|sent money to|transferred to)|last payee"
    r"|(?:person|one) i (?:last paid|paid last(?: time)?))"
)
_ORDINALS = [
    "一 first",
    "二 second",
    "三 third",
    "四 fourth",
    "五 fifth",
    "六 sixth",
    "七 seventh",
    "八 eighth",
]
_CHOICE = pattern(
    r"(?:选|the |number |option |no\._|#)?_第?_(\w+?)(?:(?<=\d)(?:st|nd|rd|th))?_(?:个|位| one)?"
)
_CANCEL = pattern(
    r"(?:那|先)?(?:算了|取消(?:转账)?|不转了?|别转了?|不用了?|不要了?|不了|退出)吧?"
    r"(?:[,， ]_(?:不转了|取消|谢谢))?"
    r"|(?:no,? )?(?:cancel(?: it| that| the transfer)?|never_mind|forget it|stop|no(?: thanks)?|quit)"
)
_AGREE = pattern(r"(?:确认|确定|同意|是的?|好的?|对|转)吧?|y|yes(?: please)?|ok(?:ay)?|confirm|approve|do it")


def payees_called(words: str, payees: Sequence[Payee]) -> list[Payee]:
    """Those whom `words` name exactly: 李四, 我妈, 尾号 8842, 李四 (8842). A near miss is no match."""
    words = plain(tidy(words))
    readings = [(words, "")]
    readings += [(parts["name"], parts["tail"]) for form in _WITH_TAIL if (parts := form.fullmatch(words))]
    for name, tail in readings:
        wanted = {_key(name), _key(_OWNED.sub("", name))}
        if found := [
            payee
            for payee in payees
            if payee.tail.endswith(tail)
            and (wanted & {*map(_key, [payee.name, payee.holder, *payee.aliases])} if name else tail)
        ]:
            return found
    return []


def unique_name(payee: Payee, payees: Sequence[Payee]) -> str:
    """The shortest words for which `payees_called` gives this payee alone."""
    return payee.name if payees_called(payee.name, payees) == [payee] else f"{payee.name} ({payee.tail})"


def _key(name: str) -> str:
    return plain(name).casefold().replace(" ", "")


def means_last_payee(words: str) -> bool:
    return bool(_LAST_PAYEE.fullmatch(plain(words)))


def place_chosen(words: str, count: int) -> int | None:
    """The index that 第二个, "the second one" or "2" picks among `count` options."""
    if choice := _CHOICE.fullmatch(plain(tidy(words))):
        word = choice[1].lower()
        if word in ("最后一", "last"):
            return count - 1
        for index in range(count):
            if word in (str(index + 1), *" ".join(_ORDINALS[index : index + 1]).split()):
                return index
    return None


def agrees(words: str) -> bool:
    return bool(_AGREE.fullmatch(plain(tidy(words))))


def cancels(words: str) -> bool:
    return bool(_CANCEL.fullmatch(plain(tidy(words))))


def amount_said(words: str) -> Amount:
    """`parse_amount`, less what a sentence about paying leaves in doubt."""
    amount = parse_amount(words)
    if re.search(r"\d[ ，]\d|\S ?(?:[元块]|yuan) (?:and )?\d\d$", words):
        raise AmountError("These may be two amounts.", "ambiguous")
    if amount.unit == "分":
        raise AmountError("These may be points or minutes.")
    if not amount.unit and re.search(r"之|half$|quarters?$", words, re.IGNORECASE) and amount.value < 1:
        raise AmountError("This is a share of something.", "approximate")
    return amount


def is_amount(words: str) -> bool:
    """An inexact amount counts, because it will be asked about."""
    try:
        amount_said(words)
    except AmountError as error:
        return error.reason != "unreadable"
    return True
