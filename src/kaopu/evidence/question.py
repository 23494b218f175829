"""What a question asks for: the kind of value, and the words that a statement of it should have nearby."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from itertools import pairwise

from kaopu.evidence.reading import Reading, Word
from kaopu.evidence.words import HAN, key, listed, pattern, synonyms, table

_LONGEST = 600  # characters; of a longer message, the end is read
_MOST_TERMS = 24
_ASKING = re.compile(
    r"多少[钱天人个年]?|多[久长大高远重]|打?几[点天个号年折]?|哪[个里儿些家位年天]?|什么|谁|怎么样?|([\u4e00-\u9fff])[不没](?=\1)"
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
    def __init__(self, question: str) -> None:
        self.reading = reading = Reading(question.strip()[-_LONGEST:])
        rule = next(
            rule
            for rule in table()["questions"]
            if (rule["cue"] == ".?" or pattern(rule["cue"]).search(reading.plain))
            and not ("unless" in rule and pattern(rule["unless"]).search(reading.plain))
        )
        self.kinds: list[str] = rule["kinds"]
        self.open = "phrase" in self.kinds or "stance" in self.kinds  # no one value need answer it
        self.units: list[str] = rule.get("units", [])
        self.changes = not pattern(table()["fixed"]["cue"]).search(reading.plain)
        # Which end of a range of hours is meant, if just one is.
        ends = [
            end
            for name, end in (("opens", "from"), ("closes", "until"))
            if listed(name).search(reading.plain)
        ]
        both = "hours" in reading.plain or (ends == ["from"] and "when" in reading.plain)
        self.end = ends[0] if len(ends) == 1 and not both else None
        self.years = {day[0] for figure in reading.figures for day in figure.days if day[0]}
        # Question words are struck out first, or the segmenter joins them to their neighbours.
        rest = Reading(_ASKING.sub(lambda asking: " " * len(asking[0]), reading.text))
        words: list[Word] = []
        for word in rest.words:
            if word.filler or self._counts(word):
                continue
            if words and words[-1].end == word.start and len(words[-1].key) == len(word.key) == 1:
                word = Word(words[-1].start, word.end, words.pop().key + word.key, "n")  # 年 假
            words.append(word)
        shouted = all(word.tag == "capital" for word in reading.words)
        cased = {
            word
            for word in words
            if not reading.text[word.start + 1 : word.end].islower() and word.key.isascii()
        }
        found = {word.key: self._term(word, (word.proper or word in cased) and not shouted) for word in words}
        # In a longer message, the words of the clause that asks count for most.
        cue = pattern(rule["cue"]).search(reading.plain) if rule["cue"] != ".?" else None
        start, end = reading.clause(cue.start()) if cue else (0, len(reading.plain))
        asking = {
            word.key
            for word in words
            if start <= word.start < end and word.telling and not found[word.key].implied
        }
        for name, term in found.items():
            if (
                asking
                and not term.proper
                and not any(w.key == name and start <= w.start < end for w in words)
            ):
                found[name] = replace(term, weight=term.weight * 0.3)
        for word, after in pairwise(words):
            # A document on Judge Lee or Mount Everest need not say "Judge" or "Mount".
            if (
                word.end + 1 == after.start
                and word.key.isascii()
                and after.key.isalpha()
                and found[word.key].proper
                and found[after.key].proper
            ):
                found[word.key] = replace(found[word.key], weight=min(found[word.key].weight, 0.55))
        self.terms = list(found.values())[-_MOST_TERMS:]
        # The last word of each name, which a document on it must have.
        self.heads = [
            term
            for term, after in zip(self.terms, [*self.terms[1:], None], strict=False)
            if term.proper and not (after and after.proper) and term.key not in map(str, self.years)
        ]
        self.keys = {spelling for term in self.terms for spelling in term.spellings}

    def _counts(self, word: Word) -> bool:
        """The 年 of 2019年 is no word of its own."""
        return self.reading.is_figure(word.start) and bool(HAN.match(word.key)) and len(word.key) == 1

    def _term(self, word: Word, proper: bool) -> Term:
        spellings, implied = synonyms().get(word.key, (frozenset([word.key]), False))
        if self.reading.plain.endswith("in charge", 0, word.end):
            spellings, implied = synonyms()["head"][0] | {word.key}, False
        opens = word.start == 0 and word.tag == "capital"
        proper = word.key[0].isdigit() or (proper and not opens and len(spellings) == 1)
        if HAN.match(word.key) and len(word.key) > 2 and len(spellings) == 1:
            # A compound is also found by a telling half: 营业时间 by 营业, and so by 开放.
            for half in (word.key[:2], word.key[-2:]):
                if Word(0, 0, half, "").telling and (
                    half in synonyms() or half == word.key[:2] or len(word.key) > 3
                ):
                    more, implied = synonyms().get(half, (frozenset([half]), False))
                    spellings |= more
        light = not word.telling or (len(word.key) == 1 and bool(HAN.match(word.key)))
        written = self.reading.text[word.start : word.end]
        initials = None
        if re.fullmatch("[A-Z]{2,6}", written):
            initials = re.compile(
                r"\b" + " (?:(?:of|at|and|for|the|in) )?".join(f"{c}[a-z]{{1,20}}" for c in written)
            )
        weight = 0.3 if light else 0.7 if implied else 1.0
        return Term(word.key, self.reading.said(word), spellings, weight, proper, implied, initials)


def other_words(question: str) -> str:
    """Words that a document may use in place of the question's."""
    asked = Asked(question)
    words = (word for groups in table()["synonyms"].values() for group in groups for word in group.split())
    own = {term.key for term in asked.terms}
    return " ".join(dict.fromkeys(word for word in words if key(word) in asked.keys - own))


def keywords(question: str) -> str:
    """The question as a search query: its own telling words, and others for them."""
    return " ".join([*(term.text for term in Asked(question).terms), other_words(question)]).strip()
