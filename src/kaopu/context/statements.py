"""Decides which clauses of a user's message state a constraint, and of what kind."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from kaopu.context.clauses import clauses, join, own_words, sentences
from kaopu.context.cues import blank, find, fold, skip
from kaopu.context.values import values
from kaopu.core.summary import PinKind

# A "change" matters only if it bears on an earlier pin. So does a "mention", which has no cue at all.
Stated = PinKind | Literal["change", "mention"]
Label = Stated | Literal["question", "errand", "none"]
_MARKS = " .,;:!?。…—-~\"')”"
_LONGEST_STATEMENT = 500
_SOFT = ("requirement", "preference", "rejection")


@dataclass(slots=True)
class Statement:
    """A clause that states something, with the clauses around it that complete it."""

    label: Stated
    text: str


def bare(clause: str) -> str:
    """A clause folded, without its openers and closing marks."""
    folded = fold(clause).strip(_MARKS)
    return folded[skip("opener", folded) :]


def label(clause: str, *, asked: bool = False, in_question: bool = False) -> Label:
    """What a bare clause does. `asked` means that it ends in a question mark."""
    if not clause:
        return "none"
    if polite := find("polite", clause):
        clause = clause[polite.end() :].strip() or clause[: polite.start()]
        if not polite.start() or find("directive", clause):
            return _stated(clause)
        return "question"
    errand = find("errand", clause)
    if asked or find("question", clause) or (in_question and find("supposing", clause)):
        if find("own_condition", clause):
            return "condition"
        if find("premise", clause):
            return "requirement"
        return "criterion" if errand and _bounded(clause) else "question"
    kind = _stated(clause)
    if errand and kind != "condition" and not (find("standing", clause) or find("insists", clause)):
        return "errand" if kind in ("none", "remark", "change") else "criterion"
    return kind


def _bounded(clause: str) -> bool:
    return bool((find("at_most", clause) or find("at_least", clause)) and values(clause, choices=False))


def _stated(clause: str) -> Label:
    plain = blank("stock", clause)
    if find("condition", plain):
        return "condition"
    measures = {value.measure for value in values(clause, choices=False)}
    # The past tense after "if" is not the past.
    passing = (
        find("passing", plain.partition(" if ")[0])
        and not find("standing", plain)
        and not find("insists", plain)
    )
    if measures & {"day", "time"} and (find("due", plain) or find("deadline", plain)):
        return "remark" if passing and not find("due", plain) and "time" not in measures else "deadline"
    if measures:
        if find("due", plain):
            return "deadline"
        if find("at_most", plain) or find("at_least", plain):
            return "remark" if passing else "limit"
        if "money" in measures and find("money", plain) and not passing:
            return "limit"
    kind: PinKind
    for kind in ("prohibition", "rejection", "requirement", "preference"):
        if find(kind, plain):
            past = passing and not find("authority", plain)
            return "remark" if past or find("trouble", plain) else kind
    if find("adverse", plain):
        return "remark" if passing or find("trouble", plain) else "rejection"
    if measures & {"day", "time"} and find("engaged", plain) and not passing:
        return "limit"
    if find("standing", plain) and not find("reminiscing", plain):
        return "requirement"
    if find("change", clause) or find("permit", clause) or find("release", clause):
        return "change"
    if passing:
        return "none"
    if measures and find("enough", plain):
        return "limit"
    if measures and find("able", plain):
        return "change"
    if find("thrift", plain):
        return "limit"
    if (
        find("negation", plain)
        or find("situation", plain)
        or ("money" in measures and not find("act", plain))
    ):
        return "remark"
    return "remark" if find("wish", clause) else "none"


def is_general(sentence: str) -> bool:
    """Whether a sentence tells how things are, rather than replying, asking or telling of the past."""
    folded = fold(sentence).strip(_MARKS)
    clause = bare(sentence)
    if len(clause.split()) < 3 and "," not in folded and (clause.isascii() or len(clause) < 4):
        return False
    first = fold(next((part for part in clauses(sentence) if bare(part)), sentence))
    replies = find("reply", clause) or find("pleasantry", first) or find("turned_down", folded)
    return not (
        replies or find("errand", clause) or (find("passing", clause) and not find("adverse", clause))
    )


def labelled(sentence: str) -> list[tuple[Label, str]]:
    """Each clause of a sentence with what it does."""
    parts = clauses(sentence)
    bares = [bare(part) for part in parts]
    in_question = sentence.rstrip("!！”\"')")[-1:] in ("?", "？")
    last = len(parts) - 1
    if last and find("tag", bares[last]) and not find("self", fold(sentence)):
        return [("question", sentence)]
    found: list[tuple[Label, str]] = []
    asking = False
    for index, (part, clause) in enumerate(zip(parts, bares, strict=True)):
        if index and not in_question and (relative := find("relative", clause)):
            clause = clause[relative.end() :].strip()
        # The question mark belongs to the last clause unless an earlier one has claimed it.
        kind = label(clause, asked=in_question and index == last and not asking, in_question=in_question)
        if asking and kind in ("remark", "change", "none"):
            kind = "question"
        asking = asking or kind == "question" or (in_question and bool(find("question", clause)))
        found.append((kind, part))
    if last and len(bares[last].split()) < 4 and _joins_up(found):
        # "Five hundred, tops": the cue and its value are in different clauses.
        kind = label(bare(sentence).replace(",", " "))
        return [(kind, sentence)] if kind in ("limit", "deadline") else found
    return found


def _joins_up(found: list[tuple[Label, str]]) -> bool:
    return len(found) == 2 and all(kind in ("none", "remark") for kind, _ in found)


def statements(text: str, *, mentions: bool = False) -> Iterator[Statement]:
    """The constraints and changes in a message, in order, and with `mentions` its other plain sentences."""
    last: Statement | None = None
    before = ""
    read = [(sentence, labelled(sentence)) for sentence in sentences(own_words(text))]
    errand = any(kind in ("errand", "criterion", "question") for _, parts in read for kind, _ in parts)
    soft = any(kind in _SOFT for _, parts in read for kind, _ in parts)
    chatty = soft and _is_chatty(fold(text[:1000]), len(read))
    for sentence, parts in read:
        parts = [(_beside_errand(*part), part[1]) for part in parts] if errand else parts
        parts = [(_in_small_talk(*part), part[1]) for part in parts] if chatty else parts
        found = _grouped(parts)
        weak = all(each.label == "remark" for each in found)
        if last and weak and len(last.text) < _LONGEST_STATEMENT and _carries_on(sentence):
            last.text = join([last.text, sentence])
            continue
        if found and before and _introduces(before, found[0].text):
            found[0].text = join([before, found[0].text])  # "Hostels? No way."
        if last:
            yield last
        yield from found[:-1]
        if mentions and all(kind == "none" for kind, _ in parts) and not _is_aside(bare(parts[-1][1])):
            yield Statement("mention", sentence)
        last, before = (found[-1], "") if found else (None, sentence)
    if last:
        yield last


def _is_aside(clause: str) -> bool:
    return any(find(cue, clause) for cue in ("passing", "pleasantry", "reply"))


def _beside_errand(kind: Label, part: str) -> Label:
    if kind not in ("limit", "deadline", "requirement", "preference"):
        return kind
    clause = bare(part)
    lasting = not find("soft", clause) or find("insists", clause) or find("standing", clause)
    return kind if lasting else "criterion"


def _is_chatty(folded: str, sentence_count: int) -> bool:
    return bool(find("chatty", folded)) and sentence_count >= (2 if "!" in folded else 3)


def _in_small_talk(kind: Label, part: str) -> Label:
    """There, "I love hiking" and "balance is key" are remarks. An order or a refusal still binds."""
    if kind not in _SOFT:
        return kind
    clause = bare(part)
    return kind if any(find(cue, clause) for cue in ("binding", "dislike", "rejection")) else "remark"


def _introduces(sentence: str, statement: str) -> bool:
    topic = len(sentence) < 25 and sentence[-1] in "?？" and not find("question", bare(sentence))
    return topic or (len(sentence) < 60 and bool(find("verdict", bare(statement))))


def _carries_on(sentence: str) -> bool:
    return sentence[-1] not in "?？" and bool(find("sequel", fold(sentence)))


def _grouped(parts: list[tuple[Label, str]]) -> list[Statement]:
    """A clause that states nothing joins its neighbour: it is a topic, a reason or the rest of a list."""
    found: list[Statement] = []
    lead, joinable = "", False
    supposed: Stated | None = None
    for kind, part in parts:
        if kind == "question" or kind == "errand":
            lead, joinable = "", False
        elif kind == "none" or find("supposing", bare(part)):
            if joinable:
                found[-1].text += part
            elif lead or bare(part):
                lead += part
                supposed = supposed if kind == "none" else kind
        elif joinable and _completes(found[-1], kind, part):
            found[-1].text += part
            if found[-1].label in ("remark", "change") and kind != "remark":
                found[-1].label = kind
        else:
            found.append(Statement(kind, lead + part))
            lead, joinable = "", True
    if lead and supposed:  # the only cue was in the "if"
        found.append(Statement(supposed, lead))
    for each in found:
        each.text = each.text.strip()
    return found


def _completes(statement: Statement, kind: Label, part: str) -> bool:
    """Whether two clauses are one statement, because one of them cannot stand alone."""
    return (
        kind == "remark"
        or statement.label == "remark"
        or is_hollow(part)
        or is_hollow(statement.text)
        or bool(find("contrast", bare(part)))
    )


def is_hollow(text: str) -> bool:
    """Whether a text names nothing: "no way", "这个不行"."""
    folded = fold(text)
    rest = blank("filler", blank("verdict", bare(text)))
    return not any(char.isalnum() for char in rest) and not (
        values(folded) or find("money", folded) or find("due", folded)
    )
