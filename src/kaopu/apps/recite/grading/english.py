"""English words that are divided or shortened in another way."""

from __future__ import annotations

import re

# Tokens have no apostrophes.
_CONTRACTIONS = [
    (re.compile(long), short)
    for long, short in (
        (r"\bwill not\b", "wont"),
        (r"\bcan ?not\b", "cant"),
        (r" not\b", "nt"),
        (r" (?:is|has|us)\b", "s"),
        (r" are\b", "re"),
        (r" am\b", "m"),
        (r" (?:will|shall)\b", "ll"),
        (r" have\b", "ve"),
        (r" (?:had|would)\b", "d"),
    )
]


def same_words(text: list[str], said: list[str], spoken: bool) -> bool:
    """Whether only spacing differs, as in "ice cream" and "icecream", or in speech, "I am" and "I'm"."""
    if not (text and said and text[0].isascii()):
        return False
    one, other = " ".join(text), " ".join(said)
    for long, short in _CONTRACTIONS if spoken else ():
        one, other = long.sub(short, one), long.sub(short, other)
    return one.replace(" ", "") == other.replace(" ", "")
