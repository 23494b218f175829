"""Cuts a message into sentences and clauses, and leaves out what the user only pasted or quoted."""

from __future__ import annotations

import re
from collections.abc import Iterator

from kaopu.context.cues import find, fold

# A message longer than this is mostly material. Its middle counts only where it speaks as the user.
LONG_MESSAGE = 2400
_EDGE = 400
_MOST_SPOKEN = 600
# Text with no punctuation is cut at this length, which bounds the work of every later step.
_LONGEST_SENTENCE = 600

_FENCE = re.compile(r"```|~~~|\"\"\"")
_TAGGED = re.compile(r"<([a-z_]{3,20})(?: [^<>\n]{0,200})?>")
_QUOTATION = re.compile(r"“[^“”]{30,4000}”|「[^「」]{20,4000}」|(?<!\w)\"[^\"]{40,4000}\"|“[^“”a-z]{12,29}”")
_BREAK = re.compile(r"\n[ \t\r]*\n")
_COLON = re.compile(r":(?![\d/])")
_BULLET = re.compile(r"\s*(?:[-*•]\s|\d{1,2}(?:[.)]\s|[、）]))")
_SENTENCE_END = re.compile(
    r"[。！？]+[”’」）]?|[!?]+[\"')]?(?![\w=])|[!?]+(?=[^\x00-\x7f])"
    r"|(?<!\b[A-Za-z])(?<!\b[DM]r)(?<!\bMrs)(?<!\b[SM][ts])(?<!\bvs)"
    r"\.[\"')]?(?=\s|$|[A-Z][a-z]+ )|[\n\r\u2028\u2029]"
)
_CLAUSE_END = re.compile(
    r"[，；;]|(?:,(?!\d{3})|(?<!\d),)(?! [A-Z]{2}\b)|—+(?![\d—])| -+ (?!\d)|…+"
    r"|(?<=[\u3400-\u9fff]) (?=[\u3400-\u9fff])"
    r"| (?=(?:but|because|since|now that|so that) )"
    r"| (?=and (?:I|we|my|no|nothing|never|don'?t|do not|keep|make|it|the \w+ (?:is|must|has|should)|please"
    r"|always|only|avoid|under|at (?:most|least))\b)"
    r"|(?<=[\u3400-\u9fff]{3})(?=但是|而且|并且|另外)|(?<=[万千元块])(?=不要(?!超)|不准|必须)"
)


def own_words(text: str) -> str:
    """`text` without code, quotations, quoted mail and material that was handed over to be worked on."""
    pieces = _FENCE.split(text)
    unclosed = _BREAK.split(pieces[-1])[1:][-1:] if len(pieces) % 2 == 0 else []
    text = "\n".join(pieces[::2] + unclosed)
    if (tag := _TAGGED.search(text)) and (end := text.rfind(f"</{tag[1]}>")) > tag.start():
        text = text[: tag.start()] + "\n" + text[end + len(tag[1]) + 3 :]
    text = _QUOTATION.sub(_unless_named, text)
    if "\n" in text or ":" in text or "：" in text:
        text = "\n".join(_own_lines(text))
    if len(text) > 100:
        parts = list(sentences(text))
        legal = [bool(find("legal", fold(part))) for part in parts]
        if sum(legal) >= 3:
            first, last = legal.index(True), len(legal) - legal[::-1].index(True)
            parts = parts[:first] + parts[last:]
            text = "\n".join(parts)
        if len(text) > LONG_MESSAGE:
            spoken = list(_spoken(parts, len(text)))
            del spoken[_MOST_SPOKEN // 2 : -_MOST_SPOKEN // 2]
            text = "\n".join(spoken)
    return text


def _unless_named(quotation: re.Match[str]) -> str:
    """A quotation stays where it is the whole message, or the object of a rule: never say "…"."""
    if quotation.start() < 3 and len(quotation.string) - len(quotation[0]) < 3 and len(quotation[0]) < _EDGE:
        return quotation[0]
    before = fold(quotation.string[max(0, quotation.start() - 40) : quotation.start()])
    before = _SENTENCE_END.split(before)[-1]
    ruled = find("standing", before) or find("must", before) or find("prohibition", before)
    return quotation[0] if ruled and len(quotation[0]) < 200 else "\n"


def _own_lines(text: str) -> Iterator[str]:
    lines = text.split("\n")
    for index, line in enumerate(lines):
        start = fold(line[:300]).strip()
        if start.startswith(">"):
            continue
        colon = _COLON.search(fold(line[:300]))
        lead = fold(line[: colon.start()]) if colon else ""
        handed = colon and find("handover", lead[-60:]) and not find("own_terms", lead)
        if handed and colon and _is_material(lead, line[colon.end() :], len(lines) - index):
            yield line[: colon.start()]
        elif not find("mail", start):
            yield line
            continue
        # The user may speak again in a last paragraph of their own.
        *before, last = _BREAK.split("\n".join(lines[index:]).rstrip())
        if len(before) > 1 or (before and handed and "\n" in before[0].strip()):
            yield from (part for part in sentences(last[-_EDGE:]) if _speaks(fold(part)))
        return


def _is_material(lead: str, rest: str, lines_left: int) -> bool:
    """Tells "Summarise this: …" from "About the email: keep it short"."""
    return bool(find("errand", lead)) or len(rest) > 120 or (lines_left > 1 and not rest.strip())


def _speaks(folded: str) -> bool:
    return bool(find("self", folded) or find("directive", folded))


def _spoken(parts: list[str], length: int) -> Iterator[str]:
    position = 0
    for part in parts:
        if position < _EDGE or position + len(part) > length - _EDGE or _speaks(fold(part)):
            yield part
        position += len(part) + 1


def _cut(text: str, ends: re.Pattern[str]) -> Iterator[tuple[int, int]]:
    start = 0
    for end in ends.finditer(text):
        if end.end() > start:
            yield start, end.end()
            start = end.end()
    if start < len(text):
        yield start, len(text)


def sentences(text: str) -> Iterator[str]:
    """Each sentence, with its closing mark and without a list bullet."""
    for line in text.splitlines():
        line = line[bullet.end() :] if (bullet := _BULLET.match(line)) else line
        for start, end in _cut(line, _SENTENCE_END):
            for at in range(start, end, _LONGEST_SENTENCE):
                if sentence := line[at : min(end, at + _LONGEST_SENTENCE)].strip():
                    yield sentence


def clauses(sentence: str) -> list[str]:
    """The clauses of a sentence. Joined, they give it back."""
    return [sentence[start:end] for start, end in _cut(sentence, _CLAUSE_END)]


def join(parts: list[str]) -> str:
    """Pieces of one message on one line, spaced as their script is."""
    text = ""
    for part in parts:
        text += part if not text or text[-1] in "，。！？；、" else " " + part
    return text
