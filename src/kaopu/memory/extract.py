"""Finds what a user says about themselves, by rule. When in doubt it finds nothing: the episode still has it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from kaopu.core.secrets import MASK
from kaopu.search import fold

from .chinese import ADVERB, CHINESE
from .english import CONTRACTIONS, ENGLISH
from .profile import Statement
from .rules import REPEATS, identity, key_of
from .wording import Rule, Wording

MAX_READ = 2_000  # characters; of a longer message, which is mostly pasted, only the first paragraph is read
MAX_CLAUSE = 240
MAX_VALUE = 160
HEDGED = 0.5
HABIT_NEEDS = 3

# Whom a clause with no subject of its own is about. "Unsaid" opens a sentence: "Allergic to nuts".
Subject = Literal["me", "unsaid", "other"]

_HAN = re.compile(r"[\u3400-\u9fff]")
_QUOTED = re.compile(
    r"```.*?(?:```|$)|(?:^|\n)[ \t]*>[^\n]*|\"[^\"]*\"|“[^“”]*”|「[^「」]*」|『[^『』]*』|`[^`]*`"
    r"|(?<!\w)['‘][^‘\n]{3,200}?['’](?!\w)",
    re.DOTALL,
)
_NAME_IN_QUOTES = re.compile(r".[^\W我]{1,20}.")
SENTENCE = re.compile(r"(?:[^.!?。！？\n]|\.(?=\S)|(?<=\b[DMS][rt])\.)+[.!?。！？]*")
_CONTRACTION = re.compile("|".join(rf"\b{c}\b" if c != "n't" else r"n't\b" for c in CONTRACTIONS))
_ADVERBS_AT_END = re.compile(rf"(?<=.){ADVERB}会?$")
# Only a capital or a greeting tells "I'm Sam" from "I'm tired", and 我是张伟 from 我是新手.
_INTRODUCTION = re.compile(
    r"(?:(?:Hi|Hello|Hey)(?: there)?\W+)?I(?:['’]m| am) ([A-Z][a-z]+(?: [A-Z][a-z]+)?)(?:[.,!]|$| and )"
    r"|(?:(?:你好|您好|嗨)\W*)?我是([李王张刘陈杨赵黄周吴徐孙胡朱何郭林罗郑梁谢宋唐韩冯邓曹彭曾肖董袁潘蒋蔡][^\W人的]{1,2})(?:[，。！,]|$)"
)
_THIRD_PERSON = re.compile(
    r"(?P<zh>该?用[户戶])|(?:the )?user(?P<own>['’]s)|(?:(?:the )?user )?(?P<adverb>now |no longer |also )?"
    r"(?P<verb>is(?= allergic| an? | not| no | veg)|has|does(?:n't)?|(?:live|like|love|hate|dislike"
    r"|prefer|enjoy|work|eat)s)\b",
    re.IGNORECASE,
)
_FIRST_PERSON = {"is": "am", "has": "have", "does": "do", "doesn't": "do not"}


@dataclass(frozen=True, slots=True)
class Clause:
    """A part of a sentence that is in the user's own voice. `plain` is folded, and has lost its lead-in."""

    text: str
    plain: str
    wording: Wording
    subject: Subject
    one_off: bool
    for_other: bool
    asks: bool
    sentence: str


def wording_of(text: str) -> Wording:
    return CHINESE if _HAN.search(text) else ENGLISH


def plainly(text: str) -> str:
    folded = " ".join(fold(text).replace("’", "'").split())
    return _CONTRACTION.sub(lambda found: CONTRACTIONS[found[0]], folded)


def clauses(message: str) -> Iterator[Clause]:
    """The clauses of a message, less what is quoted, reported, supposed or pretended."""
    if len(message) > MAX_READ:
        message = message[: MAX_READ // 2].partition("\n")[0]
    message = _QUOTED.sub(lambda q: q[0] if _NAME_IN_QUOTES.fullmatch(q[0]) else "\n", message)
    about_other = False
    sentences = [(text.strip(), plainly(text)) for text in SENTENCE.findall(message)]
    if any(wording_of(text).pretend.search(plain) for text, plain in sentences):
        return
    for sentence, whole in sentences:
        wording = wording_of(sentence)
        if wording.tag.search(whole):
            continue
        last = wording.others_follow.search(whole)
        for_other, one_off = bool(wording.for_other.search(whole)), False
        parts = _split(sentence, wording)
        subject: Subject = "other" if about_other else "unsaid"
        for number, text in enumerate(parts, 1):
            plain = plainly(text)
            if last and wording.others_follow.search(f"{plain}:"):
                return
            plain = _skip(wording.lead, plain).rstrip(" .!?。,")
            if not (plain := _trim(plain, wording) if wording is CHINESE else plain):
                continue
            if wording.unreal.search(plain.removesuffix(" if that helps")):
                about_other = True
                break
            timed = bool(wording.one_off.search(plain))
            asks = bool(wording.question.search(plain)) or (number == len(parts) and whole.endswith("?"))
            yield Clause(text, plain, wording, subject, one_off or timed, for_other, asks, sentence)
            one_off |= timed and not wording.mine.match(plain)
            if number < len(parts) and _stated(wording.former.sub("", plain), wording, subject):
                subject, about_other = "me", False
            elif wording.other.search(plain):
                subject, about_other = "other", True
            else:
                subject = "unsaid" if wording.mine.match(plain) else "other"
        if last:
            return


def _split(sentence: str, wording: Wording) -> list[str]:
    # "Yes, I am" is split, and so is "Hi, vegan here"; "nuts, eggs and milk" is not.
    lower = sentence.lower().replace("’", "'").rstrip(".!?")
    cuts = [*wording.split.finditer(lower)] if len(sentence.lower()) == len(sentence) else []
    starts, ends = [0, *(cut.end() for cut in cuts)], [*(cut.start() for cut in cuts), len(sentence)]
    parts = (sentence[start:end].strip(" 。.!！") for start, end in zip(starts, ends, strict=True))
    return [part for part in parts if part]


def _skip(pattern: re.Pattern[str], text: str) -> str:
    found = pattern.match(text)
    return text[found.end() :] if found else text


def _trim(text: str, wording: Wording) -> str:
    return wording.tail.sub("", text[:MAX_CLAUSE]) if len(text) <= MAX_CLAUSE else text


def _stated(plain: str, wording: Wording, subject: Subject) -> list[Statement]:
    """What one folded clause says. The statements have no text yet."""
    if len(plain) > MAX_CLAUSE:
        return []
    predicates = []
    if me := wording.me.match(plain):
        predicates = [(me["time"] or "") + plain[me.end() :]]
    elif not wording.other.match(plain) and (
        subject == "me" or (subject == "unsaid" and wording.fragment.match(plain))
    ):
        predicates = [plain] if wording is CHINESE else [plain, f"am {plain.removesuffix(' here')}"]
    found: dict[str, list[Statement]] = {}
    for rule in wording.rules:
        for text in [plain] if rule.whole else predicates:
            if (
                rule.key not in found
                and (match := rule.regex.match(text))
                and (made := _make(rule, match, wording))
            ):
                found[rule.key] = made
    # Rules run from the particular to the general. Only a job comes in one breath with something else.
    keys = list(found) if "job" in found and found.keys() <= {"job", "employer", "age"} else list(found)[:1]
    return [statement for key in keys for statement in found[key]]


def _make(rule: Rule, match: re.Match[str], wording: Wording) -> list[Statement]:
    groups = match.groupdict()
    key = f"{rule.key}.{groups['of'].replace(' ', '_')}" if groups.get("of") else rule.key
    negated = rule.negated != bool(groups.get("no"))
    values = values_of(key, groups["v"], wording)
    return [Statement("", key, value, negated) for value in values if not re.search(rule.unless, value)]


def values_of(key: str, value: str, wording: Wording) -> list[str]:
    value = _trim(value, wording)
    if key == "allergy" and wording is CHINESE:
        value = _ADVERBS_AT_END.sub("", value)
    values = [value]
    if not key_of(key).many:
        values = [_trim(wording.end_of_single.sub("", value), wording)]
    elif key in ("allergy", "likes"):
        parts = wording.list.split(value.removeprefix("both "))
        short = all(len(part.split()) <= 3 and len(part.encode()) <= 24 for part in parts)
        values = parts if short or key == "allergy" else values
    free = key in ("instruction", "plan", "state", "children")
    values = [value.strip(" \"'“”「」") for value in values]
    return [
        v
        for v in values
        if 0 < len(v) <= MAX_VALUE and MASK not in v and (free or not wording.vague.match(v))
    ]


def as_written(statement: Statement, text: str) -> Statement:
    """With its text, and with the value in the user's own case and script where that can be found."""
    folded, value = fold(text), statement.value
    if len(folded) == len(text) and (start := folded.find(value)) >= 0:
        value = text[start : start + len(value)]
    return replace(statement, text=text, value=value)


def extract(message: str) -> list[Statement]:
    """What the user states about themselves, and the wishes in their requests that would count if they recurred."""
    found: list[Statement] = []
    former: list[Statement] = []
    own = list(clauses(message))
    if own and (hello := _INTRODUCTION.match(message)):
        name = hello[1] or hello[2]
        if hello[2] or _stated(f"call me {name.lower()}", ENGLISH, "me"):
            found += (
                [] if _stated(own[0].plain, own[0].wording, "me") else [Statement(own[0].text, "name", name)]
            )
    for clause in own:
        wording, plain = clause.wording, clause.plain
        made: list[Statement] = []
        if former and wording.ceased.match(plain):
            found += [replace(as_written(s, clause.sentence), negated=True) for s in former if not s.negated]
            continue
        if not clause.asks:
            if wording.former.search(plain):
                former = _stated(wording.former.sub("", plain), wording, clause.subject)
                continue
            sure = wording.hedge.sub("", plain).replace("i might be", "i am").replace("i may be", "i am")
            made = _stated(sure, wording, clause.subject)
            if clause.one_off:
                made = [s for s in made if key_of(s.key).type in ("passing", "plan") or s.key == "allergy"]
            if sure != plain:
                made = [replace(s, confidence=HEDGED, needs=REPEATS) for s in made]
            if (
                not made
                and (note := wording.note.match(plainly(clause.text)))
                and not wording.other.match(note["v"])
            ):
                made = [Statement("", "note", value) for value in [note["v"]] if MASK not in value]
        if not made and not clause.for_other:
            made = _habits(plain, wording)
        found += [as_written(statement, clause.text) for statement in made]
    return list({(s.key, identity(s.value)): s for s in found}.values())


def extract_given(text: str, key: str | None) -> list[Statement]:
    """The fields in a text that a program hands over, where "The user likes tea" means "I like tea"."""
    if third := _THIRD_PERSON.match(text):
        verb = (third["verb"] or "").lower()
        verb = _FIRST_PERSON.get(verb, verb.removesuffix("s"))
        text = ("我" if third["zh"] else "my" if third["own"] else f"I {third['adverb'] or ''}{verb}") + text[
            third.end() :
        ]
    found = [s for s in extract(text) if s.source == "user" and key in (None, s.key)]
    # A caller who names a single-valued key means to set it, whatever the text denies.
    return [s for s in found if key is None or key_of(key).many or not s.negated]


def _habits(plain: str, wording: Wording) -> list[Statement]:
    found = ((rule, rule.regex.search(plain)) for rule in wording.habits)
    return [
        Statement("", rule.key, match["v"], rule.negated, "recurring", 0.8, "habit", HABIT_NEEDS)
        for rule, match in found
        if match
        and (
            rule.negated or not re.search(r"(?:不要?|别|not|no|without) ?(?:an? )?$", plain[: match.start()])
        )
    ]
