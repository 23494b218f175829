"""Whether a message holds a value, however either spells it."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from urllib.parse import unquote

from kaopu.core.messages import Message
from kaopu.core.values import as_text
from kaopu.runtime.untrusted import holds_whole
from kaopu.tools.identifiers import Leaf, names_a_contact

_PIECES = re.compile(r"[a-z]+|[0-9]+|[^\W_]")
_INTERNATIONAL = re.compile(r"\+|E\.?164|international|country|国际|区号", re.IGNORECASE)
_PLACE_KINDS = "省市区县镇号"
_LONGEST_READ = 2000  # characters of a message in which numbers written as words are looked for


def matcher(leaf: Leaf, about: str) -> Callable[[Message], bool]:
    """The test of whether a message holds this value. `about` is what the tool says of itself."""
    text = as_text(leaf.value)
    if not leaf.is_identifier:
        spellings = {text, *_figures(text)}
        return lambda message: (
            any(s in message.content and holds_whole(message.content, s) for s in spellings)
            or _says_number(message, text)
        )
    pieces = _PIECES.findall(_fold(text))
    spelled = "".join(pieces)
    # Where a tool asks for an international number, the model adds a country's code and drops a trunk zero.
    prefixes = (1, 2, 3) if text.startswith("+") and _INTERNATIONAL.search(about) else ()
    ways = [spelled, *(zero + spelled[n:] for n in prefixes for zero in ("", "0"))]
    is_phrase = names_a_contact(leaf.name) and "@" not in text and sum(not p.isdigit() for p in pieces) > 1

    def holds(message: Message) -> bool:
        folded, bare = _forms(message)
        if "@" in text:  # here every dot and hyphen counts
            return holds_whole(folded, _fold(text).strip()) or f",{_fold(text)}" in folded
        if spelled and any(way in bare and _stands_alone(way, folded) for way in ways):
            return True
        if is_phrase:
            return len(folded) <= 10 * _LONGEST_READ and _is_address_in(_fold(text), folded)
        return _says_number(message, text)

    return holds


def _stands_alone(spelled: str, text: str) -> bool:
    """Whether `text` has these letters and digits, however punctuated, and not as a part of a longer code."""
    body = r"[\W_]{0,3}".join(map(re.escape, spelled))
    before = r"(?<![a-z0-9])(?<![0-9][-_.])" if spelled[0].isascii() else ""
    if spelled.isdigit():  # a phone number may lose its country's code
        before = rf"(?:{before}|\+[0-9]{{1,3}}[ -]?(?=(?:\D?[0-9]){{7}}))"
    after = r"(?![a-z0-9]|[-_.][0-9])" if spelled[-1].isascii() else ""
    return re.search(before + body + after, text) is not None


def _forms(message: Message) -> tuple[str, str]:
    """A message's text with case and width folded, and the same with only its letters and digits."""
    if "folded" not in message.memo:
        folded = _fold(unquote(message.content).replace("\\n", " "))
        message.memo["folded"] = folded, re.sub(r"[\W_]+", "", folded)
    forms: tuple[str, str] = message.memo["folded"]
    return forms


def _fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def _figures(text: str) -> list[str]:
    """Other ways to write a number: 1200.5 as 1,200.50."""
    with suppress(InvalidOperation):
        if len(text) < 30 and (number := Decimal(text)).is_finite() and abs(number.adjusted()) < 30:
            exact = (f"{number.normalize():{style}f}" for style in ("", ","))
            cents = (
                f"{number:{style}.{n}f}" for style in ("", ",") for n in (1, 2) if round(number, n) == number
            )
            return [*exact, *cents]
    return []


def _says_number(message: Message, text: str) -> bool:
    """Whether the user gave this number in words, as in "forty-two" or 1万2."""
    if (
        message.role != "user"
        or len(message.content) > _LONGEST_READ
        or not re.fullmatch(r"[0-9]+(\.[0-9]+)?", text)
    ):
        return False
    if "numbers" not in message.memo:
        from kaopu.forms.amounts import find_amounts  # compiles a grammar

        found = find_amounts(message.content)
        message.memo["numbers"] = {m.amount.value for m in found if m.amount and not m.text.isdigit()}
    return Decimal(text) in message.memo["numbers"]


def _is_address_in(address: str, text: str) -> bool:
    """A model may spell out "Rd", or add "UK", 市 or a province. It may not change a word or a number."""
    pieces = _PIECES.findall(address if "省" in text else address.rpartition("省")[2])
    given = set(_PIECES.findall(text))
    short = [
        ".*".join(word) + ".*" for word in given if 1 < len(word) <= 4 and word.isascii() and word.isalpha()
    ]
    missing = [piece for piece in pieces if piece not in given and piece not in _PLACE_KINDS]
    return 2 * len(missing) <= len(pieces) and all(
        piece.isascii()
        and piece.isalpha()
        and (len(piece) <= 3 or any(re.fullmatch(s, piece) for s in short))
        for piece in missing
    )
