"""Ranks one user's memories. A turn of a dialogue is found by its surroundings as well as its own words."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kaopu.core.memory import Memory
from kaopu.search import Embedder, Index, VectorCache, content_terms, terms
from kaopu.search.index import read_query
from kaopu.search.lexical import Floats
from kaopu.search.scores import best_rows

from .relevance import Relevance
from .rules import DAY, key_of
from .times import period_in

SESSION_GAP = 3600.0  # seconds of silence after which a dialogue counts as a new one
WINDOW_TERMS = 16  # a query's weightiest terms are looked for in neighbours too; the rest only in the row
MAX_PARTS = 12  # of a query, embedded separately
LAST_LINE = 3  # a query of several lines is a dialogue, and the words of its latest count this many times

# Log-odds, fitted on part of LoCoMo (see benchmarks/memory.py) and rounded. Each signal runs from 0 to 1.
WORDS = {"own": 0.6, "window": 4.7, "asked": 1.5, "session": 1.7}
MEANING = {"own": 2.0, "asked": 1.6, "reply": 0.9, "session": 1.1}
REACH = (0.8, 0.6, 0.6, 0.4)  # what a word counts for one and two turns later, and one and two earlier
SPEAKER, PERIOD, DATED = 1.0, 5.0, 2.8
LENGTH, FIRST_PERSON, QUESTION = 0.9, 0.45, -0.35
# Not fitted: the data has no profile and no assistant.
PROFILE, ASSISTANT, NAME_WEIGHT = 1.5, -1.5, 0.1

_FIRST_PERSON = re.compile(r"\b(?:i|my|me|we|our)\b|我", re.IGNORECASE)
_ASKS_WHEN = re.compile(
    r"^\W*when\b|how long|(?:what|which) (?:year|month|day|date)|什么时候|哪[天年]|多久|几月", re.I
)
_TELLS_WHEN = re.compile(
    r"\b(?:\w{2,6}day|tonight|tomorrow|ago|recently|since|\d{4}|years?|months?|weeks?|weekend"
    r"|(?:last|next|this|past) (?:night|summer|winter|fall|spring|mon|tues?|wed|thur?s?|fri|sat|sun))\b"
    r"|[昨今明前后去][天年晚]|[上下这本]个?[周月]|星期|\d ?[年月日号]|最近",
    re.IGNORECASE,
)
_SENTENCE = re.compile(r"(?<=[。！？\n])|(?<=[.!?]) ")
_COLUMNS = {
    "before": np.intp,  # the turn before in the same dialogue; a row with none is its own neighbour
    "after": np.intp,
    "session": np.intp,  # its first row
    "speaker": np.intp,
    "at": np.float64,
    "prior": np.float32,
    "answers": np.float32,  # the turn before it asked something
    "dated": np.float32,
}


@dataclass(frozen=True, slots=True)
class Match:
    id: str
    cosine: float


def embedded(item: Memory) -> str:
    """The text that an item's vector is made from."""
    return f"{item.speaker}: {item.text}" if item.speaker else item.text


def _scaled(values: Floats) -> Floats:
    return values / (values.max(initial=0) or 1)


class Ranking:
    """The search index, and beside it who spoke when and after whom."""

    def __init__(self, embedder: Embedder | None, cache: VectorCache | None, owner: str) -> None:
        self.index = Index({"text": 1.0, "cues": 0.5}, embedder=embedder, cache=cache, owner=owner)
        self._embeds = embedder is not None
        self._columns: dict[str, NDArray[np.generic]] = {n: np.zeros(16, t) for n, t in _COLUMNS.items()}
        self._speakers: dict[str, int] = {}
        self._names: dict[str, set[int]] = {}
        self._last: dict[str | None, tuple[int, Memory]] = {}

    def add(self, item: Memory) -> None:
        cues = f"{item.key} {key_of(item.key).cues}" if item.key not in (None, "note") else ""
        row = self.index.add(item.id, {"text": item.text, "cues": cues}, embed=embedded(item))
        values = {"before": row, "after": row, "session": row, "at": item.at, "answers": 1.0}
        values |= {"prior": _prior(item), "dated": bool(_TELLS_WHEN.search(item.text)), "speaker": 0}
        if item.speaker:
            values["speaker"] = self._speaker(item.speaker)
            last, said = self._last.get(item.chat, (row, None))
            values["answers"] = 0.0
            if said and abs(item.at - said.at) <= SESSION_GAP:
                self._columns["after"][last] = row
                values |= {"before": last, "session": self._columns["session"][last]}
                values["answers"] = "?" in said.text or "？" in said.text
            self._last[item.chat] = row, item
        for name, value in values.items():
            if row == len(self._columns[name]):
                self._columns[name] = np.pad(self._columns[name], (0, row))
            self._columns[name][row] = value

    def _speaker(self, name: str) -> int:
        if name not in self._speakers:
            self._speakers[name] = len(self._speakers) + 1
            for term in content_terms(name):
                if len(term) > 1:
                    self._names.setdefault(term, set()).add(self._speakers[name])
        return self._speakers[name]

    def relevance(self, query: str) -> Relevance:
        return Relevance(query, self.index)

    async def search(self, query: str, now: float) -> Iterator[Match]:
        """Every row that matches at all, best first. Use it before the next `await`."""
        query = next(iter(read_query(query)), "")
        if not query or not len(self.index):
            return iter(())
        cosines = meaning = None
        if self._embeds:
            scores = await self.index.score(_parts(query))
            cosines, meaning = scores.semantic, scores.signals.get("semantic")
        size = len(self.index.ids)
        column: dict[str, NDArray[np.intp]] = {n: c[:size] for n, c in self._columns.items()}  # type: ignore[misc]
        weights, speakers = self._weigh(query)
        total, found = self._words(weights, column)
        if meaning is not None:
            meaning = _scaled(meaning)
            total += _in_context(meaning, column)
            found |= meaning > 0
        if period := period_in(query, now):
            nearness = _nearness(column["at"], *period)
            total += PERIOD * nearness
            found |= nearness == 1
        for speaker in speakers:
            total += SPEAKER * (column["speaker"] == speaker)
        if _ASKS_WHEN.search(query):
            total += DATED * column["dated"]
        total += column["prior"]
        return self._best((total - total.min() + 1) * found, cosines)

    def _best(self, total: Floats, cosines: Floats | None) -> Iterator[Match]:
        # Reversed, so that of equals the later row wins.
        last, given, count = len(total) - 1, 0, 32
        while rows := best_rows(total[::-1], count)[given:]:
            for row in rows:
                if id := self.index.ids[last - row]:
                    yield Match(id, 0.0 if cosines is None else float(cosines[last - row]))
            given, count = given + len(rows), count * 4

    def _weigh(self, query: str) -> tuple[dict[str, float], set[int]]:
        """A speaker's name says who spoke. In the text it is mostly someone else addressing them."""
        counts = Counter(terms(query))
        if len(lines := query.strip().splitlines()) > 1:
            counts.update(terms(lines[-1]) * (LAST_LINE - 1))
        weights: dict[str, float] = {}
        speakers: set[int] = set()
        for term in content_terms(query) or counts:
            speakers |= self._names.get(term, set())
            if self.index.lexicon.frequency(term):
                stress = NAME_WEIGHT if term in self._names else counts[term] ** 0.75
                weights[term] = stress * self.index.lexicon.idf(term)
        return weights, speakers

    def _words(
        self, weights: dict[str, float], column: dict[str, NDArray[np.intp]]
    ) -> tuple[Floats, NDArray[np.bool_]]:
        """Each term counts once, where it is strongest: in the row, in the turns around it, in the session."""
        lexicon, before, after = self.index.lexicon, column["before"], column["after"]
        ranked = sorted(weights, key=weights.__getitem__, reverse=True)
        own = lexicon.score({term: weights[term] for term in ranked[WINDOW_TERMS:]})
        window, sessions = own.copy(), np.zeros_like(own)
        np.maximum.at(sessions, column["session"], own)
        for term in ranked[:WINDOW_TERMS]:
            score = lexicon.score({term: weights[term]})
            own += score
            rows = np.flatnonzero(score > 0)
            held, best = score[rows], np.zeros_like(score)
            np.maximum.at(best, column["session"][rows], held)
            sessions += best
            later, earlier = after[rows], before[rows]
            for reach, near in zip(REACH, (later, after[later], earlier, before[earlier]), strict=True):
                np.maximum.at(score, near, reach * held)
            window += score
        own = _scaled(own)
        total = (
            WORDS["own"] * own
            + WORDS["window"] * _scaled(window)
            + WORDS["asked"] * own[before] * column["answers"]
            + WORDS["session"] * _scaled(sessions)[column["session"]]
        )
        return total.astype(np.float32), window > 0


def _in_context(meaning: Floats, column: dict[str, NDArray[np.intp]]) -> Floats:
    sessions = np.zeros_like(meaning)
    np.maximum.at(sessions, column["session"], meaning)
    total: Floats = (
        MEANING["own"] * meaning
        + MEANING["asked"] * meaning[column["before"]] * column["answers"]
        + MEANING["reply"] * meaning[column["after"]]
        + MEANING["session"] * sessions[column["session"]]
    ).astype(np.float32)
    return total


def _nearness(at: NDArray[np.generic], start: float, end: float) -> Floats:
    """1 within the period. People tell of a thing for a week or so after it, and less often ahead of it."""
    days = ((at.astype(np.float64) - start) / DAY).astype(np.float32)
    late = np.exp(-np.clip(days - (end - start) / DAY, 0, 140) / 7)
    return np.where(days < 0, 0.5 * np.exp(np.clip(days, -60, 0) / 3), late).astype(np.float32)


def _parts(query: str) -> dict[str, float]:
    """A small model reads only the start of a long text, so it is embedded in parts. The last counts for half."""
    lines = [line for line in query.splitlines() if line.strip()]
    if len(lines) == 1 and len(query) > 200:
        lines = [sentence for sentence in _SENTENCE.split(query) if sentence.strip()]
    size = math.ceil(len(lines) / MAX_PARTS)
    parts = ["\n".join(lines[start : start + size]) for start in range(0, len(lines), size)]
    return dict.fromkeys(parts, 1.0) | {parts[-1]: len(parts) + 1.0}


def _prior(item: Memory) -> float:
    """How likely a row is to be worth recalling, whatever is asked. Small talk is short, and asks."""
    if item.type != "episode":
        return PROFILE * item.confidence
    if not item.speaker:
        return 0.0
    return (
        LENGTH * math.log(min(max(len(item.text.encode()), 20), 400) / 110)
        + FIRST_PERSON * bool(_FIRST_PERSON.search(item.text))
        + QUESTION * item.text.rstrip().endswith(("?", "？"))
        + ASSISTANT * (item.source == "assistant")
    )
