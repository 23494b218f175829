"""Token counts: an estimate that needs no vocabulary, or a tokenizer that the user names."""

from __future__ import annotations

import math
import string
from collections.abc import Callable, Iterable, Mapping
from functools import partial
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
# Clusters that English seldom has mark hashes, base64 and other languages, which split into short tokens.
_SPELLING = _table({"c": b"bcdfgmpwBCDFGMPW", "z": b"jkqvxzJKQVXZ"})

# Tokens for each occurrence: a least-squares fit to the greatest of the Qwen, DeepSeek and o200k counts.
# None is negative, so a longer text never counts less than its beginning.
_ASCII_COSTS = {
    b"a": 0.03,
    b"A": 0.21,
    b"0": 1.31,
    b".": 0.3,
    b"n": 0.55,
    b"?": 1.0,
    b"  ": 0.08,
    b" a": 0.83,
    b" A": 0.78,
    b" 0": 0.33,
    b" .": 0.82,
    b".a": 0.24,
    b".A": 1.61,
    b"a.": 0.81,
    b"aA": 0.6,
    b"a" * 8: 0.17,
    b"a" * 16: 2.5,
}
_COSTS = {
    **_ASCII_COSTS,
    b"l": 1.29,
    b"g": 1.06,
    b"c": 0.5,
    b"r": 0.56,
    b"i": 1.1,
    b"v": 1.12,
    b"s": 1.2,
    b"j": 0.7,
    b"h": 0.78,
    b"k": 0.8,
    b"f": 0.45,
    b"e": 2.22,
}
_SPELLING_COSTS = {b"cc": 0.93, b"z": 0.82, b"zc": 3.24}
_UNCOMMON_HAN = 0.9
_FIRST_WORD = 0.5


def count_tokens(text: str) -> int:
    """An estimate that errs high for the Qwen, DeepSeek and OpenAI tokenizers. Nothing is downloaded."""
    if not text:
        return 0
    raw = text.encode("utf-8", "replace")
    shape, spelling = raw.translate(_SHAPE, _CONTINUATION), raw.translate(_SPELLING)
    total = _FIRST_WORD
    for pattern, cost in (_ASCII_COSTS if text.isascii() else _COSTS).items():
        total += cost * shape.count(pattern)
    for pattern, cost in _SPELLING_COSTS.items():
        total += cost * spelling.count(pattern)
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
        if hasattr(loaded, "compile"):  # tokenizers 1.0 and later
            encode = partial(loaded.compile().encode, padding=None, truncation=None)
        else:
            loaded.no_padding()
            loaded.no_truncation()
            encode = loaded.encode
    except Exception as error:
        raise ConfigError(
            f"Cannot load the tokenizer {str(tokenizer)!r} ({error}). "
            "Name a tokenizer.json, its folder or a Hugging Face model."
        ) from error
    return lambda text: len(encode(text.encode("utf-8", "replace").decode(), add_special_tokens=False))
