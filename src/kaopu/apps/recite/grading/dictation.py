"""听写: a list of words, each of which is right or wrong as a whole."""

from __future__ import annotations

import re
from collections import defaultdict

from rapidfuzz.distance import Levenshtein

from kaopu.apps.recite.grading import check, compare
from kaopu.apps.recite.grading.characters import HAN, fold, has_han, sounds_alike
from kaopu.apps.recite.grading.results import PASS_MARK, Grade, Line, Mistake, Span, Status
from kaopu.apps.recite.grading.tokens import tokenize
from kaopu.apps.recite.library.texts import TONED
from kaopu.apps.recite.wording import phrase
from kaopu.core.errors import InputError
from kaopu.core.phrases import Language

LESSON = r"第[一二三四五六七八九十\d]{1,3}(?:课|单元|周|组)|(?:unit|lesson|week) ?\d{1,3}"

_ITEM = re.compile(r"[^\n\r\t,，、;；。/|]+")
_PIECE = re.compile(r"\S+")
_LONGEST = 40  # characters of an answer that are compared
# What a list has beside its words.
_NOTES = re.compile(
    "|".join(
        [
            rf"^ *(?:{LESSON}|词语|生字|生词|单词) *[:：]",  # a label
            r"(?<!\S)\d{1,3}[.．)）]",  # a number
            r"[(（\[【][^()（）\[\]【】\n]{0,80}[)）\]】]",  # pinyin, a sound or a meaning, in brackets
            r"(?<=[a-z][ \t])/[^/\n ]{1,40}/",  # a sound, between strokes
            r"(?<=\s)(?:n|v|vt|vi|adj|adv|prep|conj|pron|num|art)\.",  # a part of speech
            rf"(?<=[{HAN}])(?:[ \t]*[a-zü]{{0,5}}[{TONED}][a-zü{TONED} ]*)",  # pinyin
        ]
    ),
    re.IGNORECASE | re.MULTILINE,
)
_GLOSSED = re.compile(rf"^([^{HAN}\n,，、;；]*[a-z][ \t:：=—-]*)([{HAN}].*)", re.IGNORECASE | re.MULTILINE)


def words_of(listed: str) -> list[Span]:
    """Where each word of a list stands. Numbers, pinyin, and an English word's meaning are not dictated."""
    bare = _without_notes(listed)
    glossless = _GLOSSED.sub(lambda line: line[1].rstrip(" \t:：=—-").ljust(len(line[0])), bare)
    return _divided(glossless, phrases=glossless != bare or len(_ITEM.findall(bare)) > 1)


def _without_notes(text: str) -> str:
    return _NOTES.sub(lambda note: " " * len(note[0]), text)


def _divided(text: str, *, phrases: bool) -> list[Span]:
    """With `phrases`, a space does not divide English, as in "ice cream"."""
    spans = []
    for item in _ITEM.finditer(text):
        pieces = [piece.span() for piece in _PIECE.finditer(text, *item.span())]
        whole = phrases and pieces and not has_han(item[0])
        spans += [(pieces[0][0], pieces[-1][1])] if whole else pieces
    return [(start, end) for start, end in spans if any(map(str.isalpha, text[start:end]))]


def grade_dictation(
    words: str, attempt: str, *, pass_mark: float = PASS_MARK, language: Language = "zh"
) -> Grade:
    """Accuracy is right words ÷ (words + extra words), in whatever order they were written.

    The kinds of error are `blank`, `homophone`, `lookalike`, `misspelt`, `wrong` and `extra`.
    """
    check(words, attempt, language)
    if not (spans := words_of(words)):
        raise InputError(phrase("no_reference", language))
    wanted = [words[start:end] for start, end in spans]
    written = _written(attempt, wanted)
    answers, extra = _paired(wanted, written)
    errors, lines = [], []
    for number, (word, answer, span) in enumerate(zip(wanted, answers, spans, strict=True), 1):
        lines.append(Line(word, int(right := _key(word) == _key(answer)), 1, right))
        if not right:
            found = compare(word, answer[:_LONGEST], spoken=False).grade(1).errors
            sound = bool(found) and all(error.sounds_alike for error in found)
            shape = bool(found) and all(error.looks_alike for error in found)
            position = phrase("at_item", language, number=number)
            kind = _kind(word, answer, sound, shape)
            errors.append(
                Mistake(kind, word, answer, position, sound, shape, (number, number), (1, len(word)), (span,))
            )
    status: Status = "graded" if any(written) else "empty"
    total, correct = len(wanted), len(wanted) - len(errors)
    if any(written) and not correct and total > 2 and all(e.kind in ("blank", "wrong") for e in errors):
        status = "unrelated"
    if extra:
        position, end = phrase("at_item", language, number=total + 1), spans[-1][1]
        errors.append(
            Mistake("extra", "", " ".join(extra), position, lines=(total, total), spans=((end, end),))
        )
    accuracy = correct / (total + len(extra))
    return Grade(
        accuracy, accuracy >= pass_mark, errors, lines, correct, total, len(extra), pass_mark, status
    )


def _key(word: str) -> str:
    """What must agree. Unlike in a recitation, "its" is not "it's"."""
    return "".join(tokenize(word).keys) + "'" * fold(word).count("'")


def _written(attempt: str, wanted: list[str]) -> list[str]:
    """The answers. With a row for each word, as the page sends them, a row is one answer and may be empty."""
    bare, keys = _without_notes(attempt), set(map(_key, wanted))
    rows = [row.strip() for row in bare.split("\n")]
    pieces = [bare[start:end] for start, end in _divided(bare, phrases=False)]
    if len(rows) == len(wanted) and len(pieces) - sum(word.count(" ") for word in wanted) <= len(wanted):
        crowded = any(len(row.split()) > 1 and not keys.isdisjoint(map(_key, row.split())) for row in rows)
        if not crowded and all(_ITEM.fullmatch(row) for row in rows if row):
            return [row if any(map(str.isalpha, row)) else "" for row in rows]
    if any(" " in word for word in wanted) and len(_ITEM.findall(bare)) > 1:
        return [bare[start:end] for start, end in _divided(bare, phrases=True)]
    return _regrouped(pieces, wanted, keys)


def _regrouped(pieces: list[str], wanted: list[str], keys: set[str]) -> list[str]:
    """Spaces where the list has none are closed up, and words that were run together are parted."""
    sizes = sorted({len(word) for word in wanted if has_han(word)}, reverse=True)
    answers, at = [], 0
    while at < len(pieces):
        count = next((n for n in (1, 2, 3, 4) if _key(" ".join(pieces[at : at + n])) in keys), 1)
        piece, at = " ".join(pieces[at : at + count]), at + count
        if not sizes or len(piece) <= sizes[0] + 1 or _key(piece) in keys or not has_han(piece):
            answers.append(piece)
            continue
        folded, start = fold(piece), 0
        while start < len(piece):  # what is no word of the list is as long as the word that is next
            usual = len(wanted[min(len(answers), len(wanted) - 1)])
            size = next((size for size in sizes if folded[start : start + size] in keys), usual)
            answers.append(piece[start : start + size])
            start += size
    return answers


def _kind(word: str, answer: str, sound: bool, shape: bool) -> str:
    if not answer:
        return "blank"
    if sound or shape:
        return "homophone" if sound else "lookalike"
    return "misspelt" if Levenshtein.normalized_similarity(word.lower(), answer.lower()) >= 0.5 else "wrong"


def _paired(wanted: list[str], written: list[str]) -> tuple[list[str], list[str]]:
    """What was written for each word, and what is left over."""
    answers, homes = [""] * len(wanted), [-1] * len(written)
    if len(written) == len(wanted):  # 再 in the place of 在 is wrong, though the list has 再 too
        homes = [at if _heard_as(*pair) else -1 for at, pair in enumerate(zip(wanted, written, strict=True))]
    places = defaultdict(list)
    for at in sorted(set(range(len(wanted))) - set(homes), reverse=True):
        places[_key(wanted[at])].append(at)
    for at, word in enumerate(written):
        if homes[at] < 0 and (open_places := places.get(_key(word))):
            homes[at] = open_places.pop()
        if homes[at] >= 0:
            answers[homes[at]] = word
    extra, last = [], -1
    for word, home in zip(written, homes, strict=True):
        if not word:
            last += 1
            continue
        if home < 0:  # it stands for one of the next few open words: the likest, or else the first
            near = [at for at in range(last + 1, min(len(wanted), last + 6)) if not answers[at]]
            home = max(near, key=lambda at: _likeness(wanted[at], word), default=-1)
        if home < 0:
            extra.append(word)
        else:
            answers[home], last = word, home
    return answers, extra


def _heard_as(word: str, answer: str) -> bool:
    one, other = tokenize(word).keys, tokenize(answer).keys
    return len(one) == len(other) and all(map(sounds_alike, one, other))


def _likeness(word: str, answer: str) -> float:
    if word.isascii():
        return Levenshtein.normalized_similarity(word.lower(), answer.lower(), score_cutoff=0.4)
    pairs = zip(fold(word), fold(answer[:_LONGEST]), strict=False)
    return sum(sounds_alike(*pair) for pair in pairs) + len(set(word) & set(answer))
