"""Token counts: an estimate that needs no vocabulary, or a tokenizer that the user names."""

from __future__ import annotations

import math
import string
from collections.abc import Callable, Iterable, Mapping
from operator import mul
from pathlib import Path

from kaopu.core.errors import ConfigError, require

Count = Callable[[str], int]
ELLIPSIS = "…"


def _table(classes: Mapping[str, Iterable[int]]) -> bytes:
    by_byte = {byte: ord(name) for name, members in classes.items() for byte in members}
    return bytes(by_byte.get(byte, ord("?")) for byte in range(256))


# The first byte of a UTF-8 character tells its script, so one `translate` gives a text's shape:
# "Pay 张三 50" becomes "Aaa hh 00".
_SHAPE = _table(
    {
        "a": string.ascii_lowercase.encode(),
        "A": string.ascii_uppercase.encode(),
        "0": string.digits.encode(),
        ".": string.punctuation.encode(),
        " ": b" ",
        "n": b"\n\r\t",
        "l": range(0xC2, 0xCE),  # accented Latin
        "g": range(0xCE, 0xD0),  # Greek
        "c": range(0xD0, 0xD4),  # Cyrillic
        "r": range(0xD4, 0xE0),  # Armenian, Hebrew, Arabic
        "i": [0xE0],  # Indic, Thai
        "v": [0xE1],  # Vietnamese, Georgian and smaller scripts
        "s": [0xE2],  # quotes, arrows, symbols
        "j": [0xE3],  # kana, CJK punctuation
        "h": range(0xE4, 0xEA),  # Han
        "k": range(0xEA, 0xEE),  # Hangul
        "f": range(0xEE, 0xF0),  # full-width forms
        "e": range(0xF0, 0xF8),  # emoji, rare Han
    }
)
_CONTINUATION = bytes(range(0x80, 0xC0))
# Long runs of consonants, and letters rare in English, mark base64 and the like, which split finely.
_SPELLING = _table({"c": b"bcdfghklmnprstvwxBCDFGHKLMNPRSTVWX", "z": b"jqzJQZ"})

# Tokens for each occurrence: a least-squares fit to the greatest of the Qwen, DeepSeek and o200k counts.
# None is negative, so a longer text never counts less than its beginning.
_ASCII_COSTS = {
    b"a": 0.03, b"A": 0.27, b"0": 1.27, b".": 0.3, b"n": 0.67, b"?": 1.0, b"  ": 0.08,
    b" a": 1.02, b" A": 0.74, b" 0": 0.55, b" .": 0.8, b".a": 0.31, b".A": 1.69, b"a.": 0.82,
    b"aA": 0.72, b"0a": 0.52, b"a" * 16: 1.96,
}  # fmt: skip
_COSTS = _ASCII_COSTS | {
    b"l": 1.34, b"g": 1.09, b"c": 0.5, b"r": 0.56, b"i": 1.1, b"v": 1.15, b"s": 1.2,
    b"j": 0.7, b"h": 0.79, b"k": 0.8, b"f": 0.56, b"e": 2.25,
}  # fmt: skip
_SPELLING_COSTS = {b"cccc": 1.32, b"ccccc": 4.3, b"z": 1.19}
_UNCOMMON_HAN = 0.9
_FIRST_WORD = 0.5


def count_tokens(text: str) -> int:
    """An estimate that errs high for the Qwen, DeepSeek and OpenAI tokenizers. Nothing is downloaded."""
    if not text:
        return 0
    raw = text.encode("utf-8", "replace")
    shape, spelling = raw.translate(_SHAPE, _CONTINUATION), raw.translate(_SPELLING)
    costs = _ASCII_COSTS if text.isascii() else _COSTS
    total: float = _FIRST_WORD + sum(map(mul, costs.values(), map(shape.count, costs)))
    total += sum(map(mul, _SPELLING_COSTS.values(), map(spelling.count, _SPELLING_COSTS)))
    if han := shape.count(b"h"):
        # GB 2312 holds the everyday simplified characters. Traditional and rare ones cost twice as much.
        common = (len(text.encode("gb2312", "ignore")) + len(text.encode("ascii", "ignore"))) // 2
        total += _UNCOMMON_HAN * min(han, len(text) - common)
    return math.ceil(total)


def clip(text: str, max_tokens: int, count: Count = count_tokens) -> str:
    """`text` if it fits, or else as much of its beginning as fits with an ellipsis after it."""
    # Doubling first keeps the work in proportion to what is kept, however long the text is.
    high = max(64, 8 * max_tokens)
    while count(text[:high]) <= max_tokens:
        if high >= len(text):
            return text
        high *= 2
    low, high = 0, min(high, len(text))
    while high - low > 1:
        middle = (low + high) // 2
        if count(text[:middle] + ELLIPSIS) <= max_tokens:
            low = middle
        else:
            high = middle
    return text[:low] + ELLIPSIS if low else ""


def token_counter(tokenizer: Count | str | Path | None = None) -> Count:
    """A counting function from a callable, a `tokenizer.json` or its folder, or a Hugging Face name.

    `None` gives the estimate. Only a Hugging Face name downloads anything.
    """
    if tokenizer is None:
        return count_tokens
    if callable(tokenizer):
        return tokenizer
    library = require("tokenizers", "tokenizers")
    path = Path(tokenizer).expanduser()
    try:
        if isinstance(tokenizer, Path) or path.suffix == ".json" or path.exists():
            loaded = library.Tokenizer.from_file(str(path / "tokenizer.json" if path.is_dir() else path))
        else:
            loaded = library.Tokenizer.from_pretrained(tokenizer)
        # A model's file may pad or truncate to its input size, which would falsify the count.
        loaded.no_padding()
        loaded.no_truncation()
        encode = loaded.encode
    except Exception as error:
        raise ConfigError(
            f"Cannot load the tokenizer {str(tokenizer)!r} ({error}). "
            "Name a tokenizer.json, its folder or a Hugging Face model."
        ) from error
    return lambda text: len(encode(text.encode("utf-8", "replace").decode(), add_special_tokens=False))
