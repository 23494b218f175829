"""What a question asks for: the kind of value, and the words that a statement of it should have nearby."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from itertools import pairwise, product
from typing import Any

from kaopu.evidence.reading import Reading, Span, Word
from kaopu.evidence.words import HAN, entries, key, keys, listed, pattern, related, synonyms, table

_LONGEST = 600  # characters; of a longer message, the end is read
_MOST_TERMS = 24
_LIGHT, _IMPLIED = 0.3, 0.7  # weights, against 1 for a telling word
_THIS = re.compile(r"(?:\bthis |这[个部家款次座本])$")
_NARROWED = re.compile(r"\b(?:on|for) ([a-z]{1,30})\W*$")
_COMPOUND = re.compile(r" ([a-z]{1,30}) (?:do|does|did|is|are|can|should|must)\b")
_PERIOD = re.compile("day|week|month|year")
_SMALL_WORD = " (?:(?:of|at|and|for|the|in) )?"
_ASKING = re.compile(
    r"[是为有]?多少[钱天人个年]?|是(?=多|几|哪|什么|谁)|多[久长大高远重]"
    r"|(?:周|星期|礼拜)几|打?几[点天个号年折本件张次]?|哪[个里儿些家位年天]?|什么|谁|怎么样?|([\u4e00-\u9fff])[不没](?=\1)"
)


@dataclass(frozen=True, slots=True)
class Term:
    """A word of the question. It is `implied` if a value's unit can stand for it, as $5 does for "cost"."""

    key: str
    text: str
    spellings: frozenset[str]
    weight: float
    proper: bool
    implied: bool
    initials: re.Pattern[str] | None  # finds the name that an acronym stands for


class Asked:
    """`kinds` and `units` are those of the values that can answer; no `units` means any."""

    def __init__(self, question: str) -> None:
        self.reading = reading = Reading(question.strip()[-_LONGEST:])
        rule, self.cue = _rule(reading)
        self.kinds: list[str] = rule["kinds"]
        self.units: list[str] = rule.get("units", [])
        self.open = "phrase" in self.kinds or "stance" in self.kinds  # no one value need answer it
        self.changes = not pattern(table()["fixed"]["cue"]).search(reading.plain)
        self.end = _end(reading.plain)
        self.bound = bool(listed("bound").search(reading.plain))
        self.years = {day[0] for figure in reading.figures for day in figure.days if day[0]}
        asking = (0, len(reading.plain)) if self.cue is None else reading.clause(self.cue)
        self.terms = _terms(reading, asking)[-_MOST_TERMS:]
        self.keys = {spelling for term in self.terms for spelling in term.spellings}
        # What the question is narrowed to, if that is an ordinary word: the rate "on savings".
        narrowing = _NARROWED.search(reading.plain)
        self.topic = next(
            (t for t in self.terms if narrowing and t.text == narrowing[1] and t.weight == 1), None
        )
        # The last word of each name, which a document on it must have.
        self.heads = [
            term
            for term, after in zip(self.terms, [*self.terms[1:], None], strict=False)
            if term.proper and not (after and after.proper) and term.key not in map(str, self.years)
        ]


def _rule(reading: Reading) -> tuple[dict[str, Any], int | None]:
    """The first rule that fits, and where its cue stands. The last has no cue, and fits everything.

    Of several sentences, the last that ends in a question mark is tried first.
    """
    *rules, otherwise = table()["questions"]
    asking = [start for start, end in reading.sentences if reading.plain.endswith("?", 0, end)]
    for start, rule in product(dict.fromkeys([*asking[-1:], 0]), rules):
        text = reading.plain[start:]
        cue = pattern(rule["cue"]).search(text)
        if cue and not ("unless" in rule and pattern(rule["unless"]).search(text)):
            return rule, start + cue.start()
    return otherwise, None


def _end(text: str) -> str | None:
    """Which end of a range of hours is meant, if just one is. "When is it open?" means both."""
    opens, closes = (bool(listed(name).search(text)) for name in ("opens", "closes"))
    if opens == closes or "hours" in text or (opens and "when" in text):
        return None
    return "from" if opens else "until"


def _words(reading: Reading) -> list[Word]:
    # Question words are struck out first, or the segmenter joins them to their neighbours.
    rest = Reading(_ASKING.sub(lambda asking: " " * len(asking[0]), reading.text))
    words: list[Word] = []
    for word in rest.words:
        if word.filler or (_is_character(word) and reading.is_figure(word.start)):  # the 年 of 2019年
            continue
        if words and words[-1].end == word.start and len(words[-1].key) == len(word.key) == 1:
            word = Word(words[-1].start, word.end, words.pop().key + word.key, "n")  # 年 假
        words.append(word)
    return words


def _is_character(word: Word) -> bool:
    return len(word.key) == 1 and bool(HAN.match(word.key))


def _terms(reading: Reading, asking: Span) -> list[Term]:
    """The question's words, each weighted by how surely an answer repeats it."""
    words = _words(reading)
    terms = {word.key: _term(reading, word) for word in words}

    def weigh(name: str, weight: float) -> None:
        terms[name] = replace(terms[name], weight=weight)

    for word, after in pairwise(words):
        if word.end + 1 == after.start and word.key.isascii() and terms[word.key].proper:
            if terms[after.key].proper and after.key.isalpha():
                weigh(word.key, min(terms[word.key].weight, 0.55))  # the Mount of Mount Everest
            elif after.key in keys("classifier"):
                weigh(after.key, _LIGHT)  # the plan of Pro plan
    # "Which carrier do you ship with?" is answered by DHL, with no word of carriers.
    for word in words:
        if sort := _sort_asked_for(reading, word):
            others = any(other.telling and other.key != sort.key for other in words)
            if others and sort.key in terms and not terms[sort.key].proper:
                weigh(sort.key, _LIGHT)
    # In a longer message, the words of the clause that asks count for most.
    inside = {word.key: word for word in words if asking[0] <= word.start < asking[1]}
    if any(word.telling and not terms[name].implied for name, word in inside.items()):
        for name in terms.keys() - inside.keys():
            weigh(name, terms[name].weight * (1 if terms[name].proper else _LIGHT))
    # With nothing else to go by, "office" is the subject of "When does the office close?".
    if not any(term.weight > 0.5 and not term.implied for term in terms.values()):
        for name in [name for name, term in terms.items() if not term.implied]:
            weigh(name, 0.5)
    return list(terms.values())


def _sort_asked_for(reading: Reading, word: Word) -> Word | None:
    """If `word` follows "which", the noun that it opens: the "methods" of "which payment methods do"."""
    if not listed("which", after=" ?$").search(reading.plain, max(word.start - 6, 0), word.start):
        return None
    compound = _COMPOUND.match(reading.plain, word.end)
    return reading.within(*compound.span(1))[0] if compound else word


def _term(reading: Reading, word: Word) -> Term:
    spellings, implied = _spellings(reading, word)
    written = reading.text[word.start : word.end]
    # The sum in "Can I send $500?" is no name, and no answer need repeat it.
    measure = any(figure.unit and figure.start <= word.start < figure.end for figure in reading.figures)
    named = (word.proper and not (word.start == 0 and word.tag == "capital")) or written[1:] != written[
        1:
    ].lower()
    shouted = all(other.tag == "capital" for other in reading.words)
    proper = not measure and (word.key[0].isdigit() or (named and not shouted and word.key not in synonyms()))
    counted = reading.plain.endswith("how many ", 0, word.start) and not _PERIOD.fullmatch(word.key)
    pointed = _THIS.search(reading.plain, 0, word.start) and not proper  # a document calls it by its name
    light = (measure or bool(pointed) or not word.telling or _is_character(word)) and not counted
    initials = None
    if re.fullmatch("[A-Z]{2,6}", written):
        initials = re.compile(r"\b" + _SMALL_WORD.join(f"{letter}[a-z]{{1,20}}" for letter in written))
    weight = _LIGHT if light else _IMPLIED if implied else 1.0
    return Term(word.key, reading.said(word), spellings, weight, proper, implied, initials)


def _spellings(reading: Reading, word: Word) -> tuple[frozenset[str], bool]:
    if word.key in synonyms():
        return synonyms()[word.key]
    if word.key[:2] in synonyms() and HAN.match(word.key) and word.key[2:] in keys("filler"):  # 最多能
        return synonyms()[word.key[:2]]
    # A compound is also found by a telling half: 营业时间 by 营业, and so by 开放.
    halves = (word.key[:2], word.key[-2:]) if HAN.match(word.key) and len(word.key) > 2 else ()
    found = [
        synonyms().get(half, (frozenset([half]), False)) for half in halves if Word(0, 0, half, "").telling
    ]
    return frozenset([word.key]).union(*(more for more, _ in found)), bool(found) and all(
        by for _, by in found
    )


def other_words(question: str) -> str:
    """Words that a document may use in place of the question's."""
    asked = Asked(question)
    others = asked.keys.union(*(related(term.key) for term in asked.terms))
    words = (word for groups in table()["synonyms"].values() for group in groups for word in entries(group))
    own = {term.key for term in asked.terms}
    return " ".join(dict.fromkeys(word for word in words if key(word) in others - own))


def keywords(question: str) -> str:
    """The question as a search query: its own telling words, and others for them."""
    return " ".join([*(term.text for term in Asked(question).terms), other_words(question)]).strip()
