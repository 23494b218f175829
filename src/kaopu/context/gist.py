"""What a constraint is about and what it says of it, so that two can be compared."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass
from functools import lru_cache

from kaopu.context.clauses import sentences
from kaopu.context.cues import blank, find, fold
from kaopu.context.statements import bare, labelled
from kaopu.context.values import CHOICES, Value, values

_WORD = re.compile(r"[\u3400-\u9fff]+|[^\W_\u3400-\u9fff]{2,}")
_ENDING = re.compile(r"(?<=\w{3})(?:ing|ed|ies|es|(?<!s)s|e|y)$")
_LIST_BEFORE = re.compile(r"(?:[、/和或跟与及]|或者|\b(?:and|or|nor)|\w,) ?$")
_LIST_AFTER = re.compile(r" ?(?:[、/和或跟与及]|,? (?:and|or|nor)\b|, \w+(?:,| or| and))")
_GAP = "…"
_SAME_SCALE = math.log(3)

Values = frozenset[tuple[str, float | str]]


def _term(word: str) -> str:
    # Chinese has no word breaks, so its terms match as substrings. The spaces keep other words whole.
    return word if "\u3400" <= word[0] <= "\u9fff" else f" {_ENDING.sub('', word)} "


def terms(folded: str, found: Iterable[Value] = ()) -> tuple[str, ...]:
    """The words of a text that say what it is about, leaving out the values `found`."""
    for value in found:
        folded = folded[: value.start] + "|" * (value.end - value.start) + folded[value.end :]
    return tuple(dict.fromkeys(_term(word) for word in _WORD.findall(blank("filler", folded))))


def _pairs(found: Iterable[Value]) -> Values:
    return frozenset((value.measure, value.value) for value in found)


def _within(some: Iterable[str], others: Iterable[str]) -> bool:
    text = "|".join(others)
    return all(term in text for term in some)


def known(term: str, others: Iterable[str], *, partly: bool = False) -> bool:
    """Whether a term is among others. `partly` takes any two characters of a Chinese one, and no lone one."""
    text = "|".join(others)
    if partly and term[0] != " ":
        return any(term[at : at + 2] in text for at in range(len(term) - 1))
    return term in text


@dataclass(frozen=True, slots=True)
class Gist:
    terms: tuple[str, ...]  # the subject
    context: tuple[str, ...]  # the subject, and the reasons and lists around it
    focus: tuple[str, ...]  # the subject in just the clause that has the value or the verdict
    explained: bool  # another clause gives a reason
    values: Values
    measures: frozenset[str]
    head: str  # "money" if it speaks of a budget, "day" if of a deadline
    bound: int  # 1 for an upper bound, -1 for a lower one
    negative: bool
    opinion: bool  # it is for or against its subject, and does not merely mention it
    wording: str  # the words that set the bound, or "headline" if it names the budget or deadline as such
    changes: bool
    alters: bool  # it says so with a verb: "change", "move", 改成
    swaps: bool  # "switch to", 换成
    permits: bool
    releases: bool
    renounces: bool  # "I don't want X any more"
    is_news: bool  # "now", "after all", 了
    adds: bool
    this_once: bool
    conditional: bool
    assigns: bool
    addresses: bool  # "call me …"
    former: tuple[tuple[str, ...], Values] | None  # X in "Y instead of X"

    @property
    def excludes(self) -> bool:
        """It rules its values out, so "not Monday" and "not Friday" can both hold."""
        return self.negative and not self.bound and not self.former

    def same_subject(self, old: Gist) -> bool:
        return _within(self.terms, old.terms) and _within(old.terms, self.terms)

    def same_topic(self, old: Gist) -> bool:
        return _within(self.terms[:1], old.context) or bool(old.terms and _within(old.terms, self.terms))

    def covers(self, old: Gist) -> bool:
        return _within(old.terms, self.context) and old.measures <= self.measures

    def is_about(self, old: Gist) -> bool:
        return _within(self.terms, old.terms)

    def stays_within(self, words: Iterable[str]) -> bool:
        """Its own clause brings up nothing else, as "short flights" does beside "flights"."""
        return _within(self.focus, words)

    def rules_on(self, old: Gist) -> bool:
        """It is about what `old` rules on, and not a part of that, nor a reason that was given for it."""
        # Chinese puts the subject first, and what follows it is the verdict's verb.
        subject = self.focus[:1] if self.focus[0][0] != " " else self.focus
        fits = _within(subject, old.terms) and _within(subject[-1:], old.focus or old.terms)
        bounded = any(not isinstance(value, str) for _, value in self.values - old.values)
        return fits and len("".join(subject)) > 1 and not bounded

    def brings_up(self, old: Gist) -> bool:
        return mention(self.context, old) or bool(old.values and old.values <= self.values)

    def rivals(self, old: Gist) -> bool:
        """It has another value that could stand in the place of one of `old`'s."""
        if self.values <= old.values or self.bound * old.bound < 0:
            return False
        if "money" in self.measures | old.measures:  # a bare figure is read as a sum, and may be anything
            figures = all(any(not isinstance(value, str) for _, value in each.values) for each in (self, old))
            sorts = self.contradicts(old) or "money" not in (self.head, old.head)
            return figures and sorts and self.distance(old) <= _SAME_SCALE
        return self.contradicts(old)

    def touches(self, old: Gist) -> bool:
        return any(_within([term[-2:] if term[0] != " " else term], old.context) for term in self.terms)

    def restates(self, old: Gist) -> bool:
        return (
            (self.values, self.negative, self.releases) == (old.values, old.negative, old.releases)
            and self.bound * old.bound >= 0
            and self.permits == old.permits
            and self.same_subject(old)
            and _within(self.context, old.context)
        )

    def contradicts(self, old: Gist) -> bool:
        """It gives another value of a sort that `old` has, and is not the other end of a range."""
        shared = self.measures & old.measures
        if "number" in self.measures and self.changes:
            shared |= {measure for measure, value in old.values if not isinstance(value, str)}
        if self.head == old.head == "day" and self.values and old.values:
            shared |= old.measures & {"day", "time", "days"}
        return bool(shared) and self.bound * old.bound >= 0 and not self.values <= old.values

    def names(self, old: Gist) -> bool:
        """All that it mentions is part of `old`."""
        if self.terms or self.values:
            of_head = not self.head or self.head in old.measures or self.head == old.head
            return of_head and _within(self.terms, old.context) and self.values <= old.values
        return bool(self.head) and (self.head == old.head or (self.head in old.measures and not old.terms))

    def names_as_former(self, old: Gist) -> bool:
        words, pairs = self.former or ((), frozenset())
        if pairs:
            numbers = {value for _, value in old.values}
            about = not self.terms or not old.terms or self.same_topic(old)
            return about and all(value in numbers for _, value in pairs)
        return bool(words) and not self.values - old.values and not old.negative and _within(words, old.terms)

    def reassigns(self, old: Gist) -> bool:
        """ "Change the font to Arial", after "use Times as the font"."""
        short = old.assigns and not old.values and 0 < len(old.terms) <= 3
        if not self.alters or len(self.terms) < 2:
            return False
        # "Switch to American spelling", after "British spelling throughout".
        other_sort = self.swaps and self.terms[-1] in old.terms[1:] and self.terms[0] not in old.terms
        return other_sort or (short and _within(self.terms[:1], old.terms))

    def distance(self, old: Gist) -> float:
        """How far apart the two are in order of magnitude."""
        sizes = [
            [math.log1p(value) for _, value in each.values if not isinstance(value, str)]
            for each in (self, old)
        ]
        return min((abs(one - other) for one in sizes[0] for other in sizes[1]), default=0)


def mention(words: Sequence[str], old: Gist) -> bool:
    """Whether words include at least half of what a pin is about."""
    subject = [word for word in old.focus or old.terms if len(word) > 1 and not find("common", word.strip())]
    named = sum(known(word, words, partly=True) for word in subject)
    return bool(named) and 2 * named >= len(subject)


def _core(text: str) -> str:
    """The first clause that states something, with the topic that leads up to it."""
    parts = [part for sentence in sentences(text) for part in labelled(sentence)]
    if len(parts) == 1:
        return bare(text)
    kept: list[str] = []
    for kind, part in parts:
        clause = bare(part)
        stated = kind not in ("none", "question", "errand", "remark")
        if clause and (stated or not find("account", clause)):
            kept.append(clause)
        if stated and (values(clause) or terms(",".join(kept))):
            break
    return ",".join(kept) or bare(text)


def _focus(text: str) -> tuple[tuple[str, ...], bool]:
    """The subject of the clause that decides, with any topic before it, and whether a reason comes with it."""
    parts = [
        (kind, clause)
        for sentence in sentences(text)
        for kind, whole in labelled(sentence)
        for clause in map(bare, re.split(r":(?!\d)", whole))
        if clause
    ]

    def weight(at: int) -> tuple[bool, ...]:
        kind, clause = parts[at]
        valued, stated = bool(values(clause)), kind not in ("none", "question", "errand", "remark")
        return valued and stated, bool(find("permit", clause) or find("release", clause)), valued, stated

    if not parts:
        return (), False
    at = max(reversed(range(len(parts))), key=weight)
    topics = [clause for _, clause in parts[:at] if find("topic", clause) and not find("account", clause)]
    if at and find("pointer", parts[at][1]):  # what it is about was said just before
        topics = [parts[at - 1][1]]
    own = ",".join([*topics, blank("attribution", parts[at][1])])
    return terms(blank("light", own), values(own)), len(parts) > len(topics) + 1


def _former(folded: str) -> str:
    """The old choice, where a change names it: "Java instead of Python", "从 500 改到 800"."""
    match = find("instead_of", folded)
    if not match or not match.lastgroup:
        return ""
    old = match[match.lastgroup]
    if match[0].startswith(("from", "从", "把")):  # unless something is altered, this is a range or a route
        return old if find("alter", folded) else ""
    # 把预算改成 3 万 names its subject there, not an old value.
    return old if values(old) or not values(folded.replace(old, "|", 1)) else ""


@lru_cache(maxsize=8192)
def gist(text: str, about: str = "") -> Gist:
    """Derived from a pin's words when needed, so that stored pins do not depend on these rules."""
    whole, core, topic = fold(text), _core(text), fold(about)
    former = None
    if replaced := _former(whole):
        named = values(replaced)
        former = (terms(replaced, named), _pairs(named))
        whole, core = whole.replace(replaced, "|", 1), core.replace(replaced, "|", 1)
    found, inherited = values(whole), values(topic)
    pairs = _pairs(found) | _pairs(inherited)
    plain = blank("must", blank("stock", core))
    quantified = any(measure not in CHOICES for measure, _ in pairs)
    lower = find("at_least", core) if quantified else None
    limit = lower or (find("at_most", core) or find("due", core) if quantified else None)
    bound = -1 if lower else 1 if limit else 0
    against = (
        find("prohibition", plain)
        or find("rejection", plain)
        or find("dislike", plain)
        or find("adverse", plain)
    )
    negative = bool(against or find("negation", plain)) and not bound and not former
    subject = terms(core, values(core)) + terms(topic, inherited)
    dated = {"day", "time"} & {measure for measure, _ in pairs}
    due = find("due", core + "," + topic) or (dated and not negative and find("deadline", core + "," + topic))
    releases = bool(find("release", core))
    focus, explained = _focus(text)
    return Gist(
        terms=subject,
        focus=focus + (_focus(about)[0] if about else ()),
        explained=explained,
        context=subject + terms(whole, found),
        values=pairs,
        measures=frozenset(measure for measure, _ in pairs),
        head="money" if find("money", core + "," + topic) else "day" if due else "",
        bound=bound,
        negative=negative,
        opinion=bool(against or find("preference", plain) or find("requirement", core)),
        wording="headline" if find("headline", whole) else limit[0] if limit else "",
        alters=bool(find("alter", whole)),
        swaps=bool(find("swap", core)),
        addresses=bool(find("address", core)),
        changes=bool(former or find("change", whole)),
        permits=bool(find("permit", core)) and (not against or bool(find("unbothered", core))),
        releases=releases,
        renounces=releases and bool(find("renounce", core)),
        is_news=bool(find("news", whole)),
        adds=bool(find("also", core)) and not find("change", core),
        this_once=bool(find("this_once", whole)) and not negative and not quantified,
        conditional=bool(find("conditional", whole)),
        assigns=bool(find("assigns", core)),
        former=former,
    )


def without(text: str, *, measures: Set[str] = frozenset(), member: Gist | None = None) -> str:
    """`text` with a gap for its values of some measures, or for what `member` names if that is in a list."""
    folded = fold(text)
    found = values(folded)
    if member:
        spans = [(value.start, value.end) for value in found if (value.measure, value.value) in member.values]
        for term in member.terms:
            pattern = rf"\b{re.escape(term.strip())}\w{{0,3}}\b" if term[0] == " " else re.escape(term)
            spans += [match.span() for match in re.finditer(pattern, folded)]
        listed = any(
            _LIST_BEFORE.search(folded[:start]) or _LIST_AFTER.match(folded, end) for start, end in spans
        )
        spans = spans if listed else []
    else:
        wanted = set(measures)
        if not any(value.measure in wanted for value in found):
            wanted = {value.measure for value in found if value.measure not in CHOICES}
        spans = [(value.start, value.end) for value in found if value.measure in wanted]
    cut = text
    for start, end in sorted(set(spans), reverse=True):
        cut = cut[:start] + _GAP + cut[end:]
    if member and not terms(fold(cut)):
        return text
    return cut.replace(f"{_GAP} {_GAP}", _GAP)
