"""Requests that lean on the turn before: "and tomorrow?", "那明天呢"."""

from __future__ import annotations

import re
from collections.abc import Sequence

from kaopu.search import content_terms, fold

from .candidates import ENOUGH, Candidate, Ranking
from .ranking import Ranker
from .wording import DETAILS, subject

MAX_CHARACTERS = 100  # a longer message says what it wants
CARRY = 0.6  # the most that earlier turns add, as a share of the lead: a new subject still wins

_CUE = re.compile(
    r"^\W*(?:(?:ok|okay|thanks|no|yes|actually|好的?|谢谢|嗯|不对?)\W+)?(?:"
    r"(?:and|or|then|now|also|same|what about|how about|what if|make (?:it|that)|i meant)\b"
    r"|那|还有|再|换|改成|改为|改到|如果|要是|继续|然后)"
    r"|(?:呢|\b(?:instead|again|too|as well|then))\W*$"
    r"|\b(?:the (?:same|other|first|second|third|last|next) one|that one|another one|one more)\b"
    r"|第[一二三四五\d]个|[上下]一个|刚才"
)
_FILLERS = re.compile(
    r"\b(?:same|instead|again|one|more|another|other|make|meant)\b"
    r"|还有|再来?|换成?|改[成为到]|如果|要是|继续|然后|的话"
)


def sounds_like_follow_up(query: str) -> bool:
    """Whether a request is worded as a continuation, whatever it is about."""
    return len(query) <= MAX_CHARACTERS and bool(_CUE.search(fold(query)))


def is_follow_up(query: str, ranking: Ranking, playing: Sequence[Candidate], ranker: Ranker) -> bool:
    """Whether `query` continues with the skills in play: "那上海呢" does, and "那空气质量呢" names a new job."""
    if not playing or len(query) > MAX_CHARACTERS:
        return False
    text = fold(query)
    added = subject(_FILLERS.sub(" ", text))
    if not added:
        return bool(_CUE.search(text) or DETAILS.search(text))
    if not _CUE.search(text):
        return False

    def named(candidate: Candidate) -> float:
        return sum(map(ranker.weigh, set(added).intersection(content_terms(ranker.purpose(candidate.name)))))

    # Examples are full of places and names, so a rival needs the words in its purpose, or a near meaning.
    bar = max(sum(map(ranker.weigh, added)) / 4, *map(named, playing))
    near = ENOUGH + 2 * max(candidate.signals.get("meaning", 0) for candidate in playing)

    def takes_over(rival: Candidate) -> bool:
        return named(rival) > bar or "example" in rival.signals or rival.signals.get("meaning", 0) > near

    rivals = [candidate for candidate in ranking.best()[:3] if candidate not in playing]
    return any(candidate.doubt < 0.5 for candidate in playing) and not any(map(takes_over, rivals))


def carry(ranking: Ranking, past: Ranking, playing: Sequence[Candidate], follow_up: bool) -> None:
    """Add what the turns before say, except to a skill that this very request speaks against."""
    lead, past_lead = ranking.lead, past.lead
    for name, candidate in ranking.candidates.items():
        earlier = past.candidates[name].evidence / past_lead if name in past.candidates else 0
        if candidate in playing:
            signal, share = "in play", 1.5 + earlier / 2 if follow_up else CARRY
        else:
            signal, share = "history", earlier * (CARRY / 2 if follow_up else CARRY)
        candidate.move(signal, candidate.evidence + share * lead * (1 - candidate.doubt))
