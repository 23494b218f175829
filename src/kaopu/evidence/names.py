"""Values that are words: people, places, organisations, other names, categories and short phrases."""

from __future__ import annotations

import re
from collections.abc import Iterator

from kaopu.documents.dates import SMALL, date_part
from kaopu.evidence.figures import with_role
from kaopu.evidence.question import Asked
from kaopu.evidence.reading import Reading, Word
from kaopu.evidence.value import Value
from kaopu.evidence.words import HAN, aliases, keys, listed, pattern, synonyms

_PARTICLES = {"van", "von", "de", "der", "da", "del", "la", "bin"}
_BETWEEN = re.compile(r" ?[ &'·-] ?")
_ACTS = re.compile(
    r" (?:is|was|has|will|heads|leads|runs|owns|manages|handles|approves|wrote|won|made|led|built|took|\w+ed)\b"
)
_LOCATED = re.compile(r"\b(?:in|at|near) (?:the )?$")
_CODE = re.compile(
    r"(?<![a-z\d.])(?:[a-z]{1,12}(?:[-_][a-z]{1,12}){0,3}[-_]?\d[a-z\d.-]{0,20}(?<![.-])|\d{1,4}(?:\.\d{1,4}){2,3})"
)
_PHRASE = re.compile(
    r"\"? ?(?:is|are|:|=|为|是|改为)[ \"“「`]*([^,.;:|()。\n\"”」`]{2,30})(?=[,.;|(。\n\"”」`]|$)"
)
_STREET = re.compile(
    r"\b\d{1,5} (?:[a-z]{1,20} ){1,3}"
    r"(?=(?:street|st|road|rd|avenue|ave|lane|drive|boulevard|blvd)\b)"
    r"|[\u4e00-\u9fff]{2}(?:路|街|大道) ?\d{1,5}(?= ?号)"
)
_ORDINALS = (
    "ground",
    "first",
    "second",
    "third",
    "fourth",
    "fifth",
    "sixth",
    "seventh",
    "eighth",
    "ninth",
    "tenth",
)
_FLOOR = re.compile(
    rf"(?:floor|level) (\d{{1,3}})|(\d{{1,3}})(?:st|nd|rd|th) floor"
    rf"|({'|'.join(_ORDINALS)}) floor|({SMALL}|\d{{3}}) ?[楼层]"
)
_ROOM = re.compile(r"\broom ([a-z]?\d{1,4}[a-z]?)\b|([a-z]?\d{1,4})号?(?:[会教办][议公]?)?(?:室|房间)")
_VERSION = re.compile(
    r"(?<![\d.$¥€£])\d{1,4}(?:\.\d{1,4}){1,3}|(?:(?<=[a-z\u4e00-\u9fff])|(?<=[a-z] ))\d{1,3}(?![\d.]\d)"
)
_RANGE = re.compile(r"[-~至到]|\b(?:to|through)\b")
_NOT_FILLER = re.compile(r"[A-Z]\.|(?:US|IT|New|Will|May)\b(?<!^Will)(?<!^May)")
_LEGAL_FORM = re.compile(
    r" (?:inc|ltd|llc|corp|corporation|co|company|team|department|dept)$|(?:有限)?公司$|部门?$"
)
_DOTTED = re.compile(r"[\u4e00-\u9fff]{1,4}(?:[·•][\u4e00-\u9fff]{1,4}(?=[·•]))*[·•][\u4e00-\u9fff]{2,3}")
_LABELLED = re.compile(r" ?: ?([\u4e00-\u9fff]{2,4})(?![\u4e00-\u9fff·•])")
_BY = re.compile(r"由([\u4e00-\u9fff]{2,4}?)(?:担任|出任)?$")
_LONGEST = 5


def find_names(reading: Reading, asked: Asked) -> list[Value]:
    """The values in `reading` of the kinds of word that were asked for, less those the question holds."""
    kinds = set(asked.kinds)
    found: list[Value] = []
    for category in kinds & aliases("categories").keys():
        found += _weekdays(reading, asked) if category == "weekday" else categories(reading, category)
    if kinds & {"person", "place", "organisation", "name"}:
        for run in (*_capitalised(reading, asked), *_chinese(reading, asked)):
            found += _typed(reading, run, asked)
    if "person" in kinds:
        for person in _set_off(reading, asked):
            found = [value for value in found if value.end <= person.start or value.start >= person.end]
            found.append(person)
    if kinds & {"place", "address"}:
        for address in _addresses(reading):
            found = [value for value in found if not address.start <= value.start <= address.end]
            found.append(address)
    if "version" in kinds:
        found += _versions(reading)
    if "name" in kinds:
        found += (Value("code", *code.span(), readings=(code[0],)) for code in _CODE.finditer(reading.plain))
        found += _phrases(reading, asked)
    question = asked.reading.plain
    return [
        with_role(value, reading.plain)
        for value in found
        if reading.plain[value.start : value.end] not in question
    ]


def categories(reading: Reading, name: str, start: int = 0, end: int | None = None) -> Iterator[Value]:
    spellings = aliases("categories")[name]
    shape = pattern(" ".join(word.replace(" ", "_") for word in sorted(spellings, key=len, reverse=True)))
    for match in shape.finditer(reading.plain, start, len(reading.plain) if end is None else end):
        yield Value(name, *match.span(), readings=(spellings.get(match[0]) or spellings[match[0][:-1]],))


def _weekdays(reading: Reading, asked: Asked) -> Iterator[Value]:
    """A clause's days are one value. Beside opening hours, a day is when they apply and not the answer."""
    clauses: dict[tuple[int, int], list[Value]] = {}
    for day in categories(reading, "weekday"):
        clauses.setdefault(reading.clause(day.start), []).append(day)
    for clause, days in clauses.items():
        dated = reading.figures_in(*reading.sentence(clause[0])) and asked.kinds != ["weekday"]
        if not (dated or _RANGE.search(reading.plain, days[0].end, days[-1].start + 1)):
            yield Value("weekday", days[0].start, days[-1].end, readings=tuple(d.readings[0] for d in days))


def _addresses(reading: Reading) -> Iterator[Value]:
    for unit, shape in (("street", _STREET), ("floor", _FLOOR), ("room", _ROOM)):
        for match in shape.finditer(reading.plain):
            name = match[match.lastindex or 0].strip()
            if unit == "floor":
                name = str(_ORDINALS.index(name) if name in _ORDINALS else date_part(name))
            yield Value("address", *match.span(), unit=unit, readings=(name,))


def _versions(reading: Reading) -> Iterator[Value]:
    for match in _VERSION.finditer(reading.plain):
        if not any(f.unit or f.days for f in reading.figures_in(match.start() - 1, match.end())):
            yield Value("version", *match.span(), readings=(match[0],))


def _runs(reading: Reading) -> list[list[Word]]:
    """Capitalised words in a row, with their initials and particles: J. van Dyke."""
    runs: list[list[Word]] = []
    for word in reading.words:
        last = runs[-1][-1] if runs else None
        gap = reading.text[last.end : word.start] if last and word.start - last.end < 4 else ","
        joined = last and (_BETWEEN.fullmatch(gap) or (gap in (". ", ".") and last.end - last.start < 3))
        always = _NOT_FILLER.match(reading.text, word.start)
        if word.tag == "capital" and (always or not word.filler):
            if joined and reading.sentence(word.start)[0] != word.start:
                runs[-1].append(word)
            else:
                runs.append([word])
        elif joined and word.key in _PARTICLES:
            runs[-1].append(word)
    return runs


def _capitalised(reading: Reading, asked: Asked) -> Iterator[list[Word]]:
    for run in _runs(reading):
        sentence, name = reading.sentence(run[0].start), reading.plain[run[0].start : run[-1].end]
        opens = not reading.within(sentence[0], run[0].start)
        if reading.plain[run[-1].end : run[-1].end + 1] == ":" or reading.text[sentence[0]] == "#":
            continue  # a label or a heading, whose capitals say nothing
        if not _place(name):
            if opens and len(run) == 1 and (name.endswith("s") or not _ACTS.match(reading.plain, run[0].end)):
                continue  # any word has a capital at the start of a sentence
            if all(word.key in asked.keys | keys("common") for word in run) or reading.is_figure(
                run[0].start
            ):
                continue
        while run and (
            run[0].key in keys("title") or (run[0].key in synonyms() and (opens or len(run) == 1))
        ):
            run = run[1:]
        if 0 < len(run) <= _LONGEST:
            yield run


def _chinese(reading: Reading, asked: Asked) -> Iterator[list[Word]]:
    """The segmenter marks most names, but may cut one in two: 杨 东升, 市场 部, 张 经理."""
    words, at = reading.words, 0
    while at < len(words):
        word = words[at]
        after = words[at + 1] if at + 1 < len(words) and words[at + 1].start == word.end else None
        if not HAN.match(word.key) or word.filler or word.key in keys("common"):
            size = 0
        elif after and _one_name(word, after):
            size = 2
        else:
            unit = len(word.key) > 2 and word.key[-1] == "部"
            placed = word.tag in ("s", "j") and at > 0 and words[at - 1].key in asked.keys  # 首都河内
            size = int(len(word.key) > 1 and bool(word.proper or unit or placed or _place(word.key)))
        if size:
            yield words[at : at + size]
        at += size or 1


def _set_off(reading: Reading, asked: Asked) -> Iterator[Value]:
    """Chinese names that the segmenter does not know, found by the marks around them."""
    spans = [match.span() for match in _DOTTED.finditer(reading.plain)]
    roles = [
        spelling
        for term in asked.terms
        if not term.proper and term.weight > 0.5
        for spelling in term.spellings
    ]
    for start, end in reading.find(roles):
        if labelled := _LABELLED.match(reading.plain, end) or _BY.search(
            reading.plain, max(start - 10, 0), start
        ):
            spans.append(labelled.span(1))
    for start, end in spans:
        if _DOTTED.fullmatch(reading.plain, start, end):  # it may have taken in the words beside it
            words = [w for w in reading.within(start, end) if not w.filler and w.tag[0] not in "vpd"]
            first = [w for w in words if "·" not in reading.plain[start : w.start] and w.tag[:2] == "nr"]
            start = next((word.start for word in first or words), start)
            end = words[-1].end if words and words[-1].tag[:2] == "nr" else end
        name = reading.plain[start:end]
        ordinary = any(word.key in keys("light") for word in reading.within(start, end))
        if not (ordinary or listed("organisation", after="$").search(name)):
            yield Value("person", start, end, readings=(listed("title", after="$").sub("", name) or name,))


def _one_name(word: Word, after: Word) -> bool:
    if after.key in keys("organisation"):
        return word.tag[0] in "nvj"
    if after.filler or not HAN.match(after.key) or after.end - word.start > 4 or word.tag[0] != "n":
        return False
    if listed("surname").fullmatch(word.key):
        return after.key in keys("title") or after.key not in synonyms()
    return word.tag[:2] == "nr" and (after.tag[:2] == "nr" or (len(after.key) == 1 and after.tag[0] in "nxg"))


def _place(name: str) -> tuple[str, tuple[str, ...]] | None:
    """The level and all the names of a well-known place."""
    name = name.removesuffix("市").removesuffix("省")
    for level, known in aliases("places").items():
        if name in known:
            return level, tuple(alias for alias, usual in known.items() if usual == known[name])
    return None


def _typed(reading: Reading, run: list[Word], asked: Asked) -> Iterator[Value]:
    start, end, tag = run[0].start, run[-1].end, run[0].tag
    name = (" " if tag == "capital" else "").join(map(reading.said, run))
    place = _place(name)
    if place or name[-1] in "市省县区":
        kinds = ["place"]
    elif listed("organisation", after="$").search(name):
        kinds, name = ["organisation"], _LEGAL_FORM.sub("", name) or name
    elif tag == "capital":
        located = _LOCATED.search(reading.plain, max(start - 10, 0), start)
        located = located if asked.kinds[0] != "organisation" else None  # held at Barclays
        kinds = ["place"] if located else ["person", "organisation", "place"]
        kinds = kinds if asked.reading.plain.isascii() or len(run) > 1 else []
    elif listed("surname").match(name) and len(name) <= 4 and (tag != "ns" or len(run) > 1):
        kinds = [] if name[-1] in keys("classifier") else ["person"]
        name = listed("title", after="$").sub("", name)
    elif tag in ("ns", "s", "j", "nt"):
        kinds = ["organisation" if tag == "nt" else "place"]
    else:
        kinds = ["person", "place"] if len(name) > 2 and tag != "nz" else []
    if kinds == ["place"] and asked.kinds[0] == "person" and not (place and place[0] == "country"):
        return  # a country may win a cup, but the city was its host
    if kind := next((kind for kind in [*kinds, "name"] if kind in asked.kinds), None):
        level, names = place or ("place", (name,))
        # Under an open question a place is no rival to a person, where it is plain which each is.
        unit = level if kind == "place" else kinds[0] if kind == "name" and len(kinds) == 1 else ""
        yield Value(kind, start, end, unit, readings=names)


def _phrases(reading: Reading, asked: Asked) -> Iterator[Value]:
    """A few words said to be the very thing asked for: "The dress code is casual"."""
    focus = [term for term in asked.terms if not term.proper][-1:]
    for _, end in reading.find(spelling for term in focus for spelling in term.spellings):
        if match := _PHRASE.match(reading.plain, end):
            words = [word for word in reading.within(*match.span(1)) if not word.filler]
            figured = any(match.start(1) <= figure.start < match.end(1) for figure in reading.figures)
            if 0 < len(words) <= 3 and not figured:
                name = ("" if HAN.match(words[0].key) else " ").join(word.key for word in words)
                yield Value("phrase", words[0].start, words[-1].end, readings=(name,))
