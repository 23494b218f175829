"""Reading the words of skills and requests: what is the job, what is detail, and what is ruled out."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

from kaopu.search import content_terms, fold, terms

MAX_WORDING = 1_000  # characters of a request that is recognised word for word
MAX_DEPTH = 12  # of a schema that is read for its words

_NAME_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W_A-Za-z]+")
_NESTED = ("items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf")
DETAILS = re.compile(
    r"\b(?:today|tonight|tomorrow|yesterday|now|next|last|day|week(?:end)?|month|year|morning|afternoon|evening"
    r"|(?:mon|tues|wednes|thurs|fri|satur|sun)day|\d+(?:am|pm|st|nd|rd|th)?)s?\b"
    r"|大?[今明后昨前][天日年晚早]|[上下本这]个?(?:周|星期|礼拜|月)[一二三四五六日天末]?"
    r"|(?:周|星期|礼拜)[一二三四五六日天末]|[上中下]午|[早晚]上|现在|(?<![a-z\d])\d+[点号月日]?"
)
_ASKING = frozenset(
    terms("want need like help tell show give get know provide find look let information some any thanks")
    + terms("想 要 看看 查询 查一下 有没有 能 可以 知道 告诉 需要")
)
_PROPER_NAME = re.compile(r"\b(?:in|at|to|from|for|with|near|of)(?: [A-Z][a-z]+\b){1,3}")


def subject(request: str) -> list[str]:
    """A request's terms, less the dates, numbers and names that it can change without changing the job."""
    found = content_terms(DETAILS.sub(" ", fold(_PROPER_NAME.sub(" ", request))))
    return [term for term in found if term not in _ASKING]


def wording_key(request: str) -> str:
    """Equal for two requests that differ only in case, width, script, inflection or punctuation."""
    return " ".join(terms(request)) if len(request) <= MAX_WORDING else ""


def spoken(name: str) -> str:
    """An identifier as words: "getAirQuality" is "get air quality"."""
    return " ".join(_NAME_PART.findall(name)).lower()


def schema_words(schema: object, depth: int = 0) -> Iterator[str]:
    """The property names, descriptions and allowed values of a JSON Schema, nested ones too."""
    if depth > MAX_DEPTH:
        return
    if isinstance(schema, list | tuple):
        for part in schema:
            yield from schema_words(part, depth + 1)
    if not isinstance(schema, Mapping):
        return
    if isinstance(description := schema.get("description"), str):
        yield description
    if isinstance(values := schema.get("enum"), list | tuple):
        yield ", ".join(value for value in values if isinstance(value, str))
    for group in ("properties", "$defs", "definitions"):
        if isinstance(parts := schema.get(group), Mapping):
            for name, part in parts.items():
                yield spoken(str(name))
                yield from schema_words(part, depth + 1)
    for keyword in _NESTED:
        if keyword in schema:
            yield from schema_words(schema[keyword], depth + 1)


# Each opens a clause. Anywhere else ("查询不支持的机型", "禁用账号") the words are part of the job itself.
_AGAINST = re.compile(
    r"(?:(?:but|and|note:?|it(?: is|'s)?|this(?: tool| skill| function)?(?: is)?) {1,3}){0,2}(?:"
    r"(?:not|never) (?:(?:suitable|intended|meant|used|to be used|designed) )?for\b"
    r"|(?:do not|don['’]t|never|should not be|must not be) (?:used?|call(?:ed)?|trigger)"
    r"(?: (?:this (?:tool|skill|function)|this|it))?(?: (?:for|when|if|to|on)\b| ?:)"
    r"|(?:does not|doesn['’]t|cannot|can['’]t) (?:handle|cover|support|include)\b"
    r"|when not to use\b|(?:avoid|skip) (?:for|when)\b|excludes\b"
    r")\s{0,3}:?"
    r"|(?:但是?|注意[:：]?|[本此该](?:工具|技能|功能)){0,2}(?:"
    r"不(?:适用|适合)(?:场景|范围|用于|于)?|(?:不要|不能|不可|不得|请勿|禁止|不|勿)用(?:于|来)"
    r"|不(?:支持|包括|包含|处理|负责)|(?:禁用|禁用场景|反例|排除)(?=\s?[:：])"
    r")\s{0,3}[:：]?",
    re.IGNORECASE,
)
_FOR = re.compile(
    r"(?:(?:only )?use (?:this |it )?(?:only )?(?:for|when|to)\b|only for\b|when to use\b"
    r"|[仅只]?(?:适用|用于)|使用场景)",
    re.IGNORECASE,
)
# "For refunds, use refund_order instead", "退款请用 refund_order", "空气质量不适用"
_ELSEWHERE = re.compile(
    r"\b(?:use|call|see)\s(?!this\b|it\b)[^.;。；]{1,80}\binstead\b(?! of)|(?:请改用|请改调|应改用)[^，。；]{0,80}"
    r"|(?:请使?用|请调用|改用)\s?[`「]?[a-z]{1,40}[_-][\w-]{1,60}[`」]?|(?:不适用|除外)(?=[\s.。)）;；]{0,3}$)",
    re.IGNORECASE,
)
_SENTENCE_END = re.compile(r"(?<=[。！？\n)）])|(?<=[.!?]\s)(?<!e\.g\.\s)(?<!i\.e\.\s)")
_CLAUSE_END = re.compile(r"(?<=[,，;；(（—])|(?<=\s-\s)|(?=\bbut\s)")
_ITEM_END = re.compile(r"[,，;；、(（)）]|\s(?:or|nor)\s|或者?")
_TRIM = " \t\r\n-*•#_.。:：!！—"


def split_description(description: str) -> tuple[str, list[str]]:
    """A description less what it says the skill is not for, and those things one by one."""
    kept: list[str] = []
    against: list[str] = []
    listing = False  # under a line such as "Not for:"
    for sentence in _SENTENCE_END.split(description):
        listing = listing and (not sentence.strip() or sentence.lstrip()[0] in "-*•0123456789")
        clauses = _CLAUSE_END.split(sentence)
        negative = listing
        redirected = _redirected(clauses)
        for at, clause in enumerate(clauses):
            bare = clause.strip(_TRIM) + ":" * clause.rstrip().endswith((":", "："))
            if marker := _AGAINST.match(bare):
                negative, bare = True, bare[marker.end() :]
                listing = not bare.strip(_TRIM)
            elif _FOR.match(bare):
                negative = listing = False
            if negative or at in redirected:
                against += _ITEM_END.split(_ELSEWHERE.sub("", bare))
            else:
                kept.append(clause)
    items = [item.strip(_TRIM) for item in against]
    return "".join(kept).strip(), [item for item in items if item]


def _redirected(clauses: list[str]) -> set[int]:
    """The clauses that send a kind of request to another skill."""
    found = {at for at, clause in enumerate(clauses) if _ELSEWHERE.search(clause)}
    openers = ("for ", "to ", "if ", "when ", "如", "若", "要")
    return found | {at - 1 for at in found if at and clauses[at - 1].lstrip().lower().startswith(openers)}
