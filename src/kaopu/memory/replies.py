"""What a message states only together with an earlier turn: a yes, a bare answer, a correction."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from kaopu.core.secrets import MASK
from kaopu.search import content_terms

from .extract import MAX_READ, MAX_VALUE, SENTENCE, as_written, extract, plainly, values_of, wording_of
from .profile import Statement
from .rules import identity, key_of, mentions


def leans_on_last_turn(message: str) -> bool:
    """Whether a message is short enough to be a yes, a bare answer or a bare correction."""
    asks = len(message) > 16 and message.endswith(("?", "？"))
    return len(message.encode()) <= 60 and not asks


def extract_reply(message: str, said_before: str, asked: str) -> Sequence[Statement]:
    """What a short message states only together with the turn before: the user's words, and the assistant's."""
    wording, plain = wording_of(message), plainly(message)
    if plain.endswith("?") or MASK in plain:
        return []
    if fix := wording.correction.match(plain):
        earlier = [s for s in extract(said_before) if s.needs == 1]
        if (
            len(earlier) == 1
            and not key_of(earlier[0].key).many
            and (values := values_of(earlier[0].key, fix["v"], wording))
        ):
            new = as_written(replace(earlier[0], value=values[0]), message)
            return [replace(new, text=earlier[0].text.replace(earlier[0].value, new.value))]
    questions = [s.strip() for s in SENTENCE.findall(asked[-MAX_READ:]) if s.endswith(("?", "？"))]
    if len(questions) != 1:  # with two, nobody knows which was answered
        return []
    asker, question = wording_of(questions[0]), plainly(questions[0]).rstrip("?")
    text = f"{questions[0]} {message}"
    if wording.yes.match(plain):
        for pattern, words in asker.first_person.items():
            question = re.sub(pattern, words, question, count=1)
        if re.search(r" or |还是|\bany\b", question) or asker.other.search(question):
            return []
        return [as_written(s, text) for s in extract(question) if s.needs == 1]
    for key, pattern in asker.asks.items():
        bare = re.sub(r"^(?:in|an?|just|only|it is) |^[在住对]|过敏$", "", plain.rstrip(".!。"))
        short = (
            len(bare.split()) <= 3
            and (bare.isascii() or len(bare) <= 6)
            and not wording.question.search(bare)
        )
        if short and re.search(pattern, question) and not asker.other.search(question):
            return [as_written(Statement("", key, value), text) for value in values_of(key, bare, wording)]
    return []


def withdrawn(earlier: str, message: str, stated: Sequence[Statement]) -> Iterator[Statement]:
    """Denials of the wishes in `earlier` that `message` is about, where it has lifted a constraint from there.

    Without them, "Never use Acme" would be remembered into every prompt after "Acme is fine now". An allergy
    or any other fact ends only by a plain statement.
    """
    words = {term for term in content_terms(message) if len(term) > 1}
    wishes = [s for s in extract(earlier) if s.needs == 1 and key_of(s.key).type in ("preference", "habit")]
    for wish in wishes:
        key = key_of(wish.key)
        settled = any(
            s.key == wish.key and (not key.many or identity(s.value) == identity(wish.value)) for s in stated
        )
        phrase = wish.key in ("instruction", "habit")
        named = words & set(content_terms(wish.value)) if phrase else mentions(message, wish.value)
        all_it_said = len(wishes) == 1 and len(wish.text) >= len(earlier.strip()) - 1
        if not settled and (named or all_it_said):
            yield replace(wish, text=message[: 2 * MAX_VALUE], negated=not wish.negated)
