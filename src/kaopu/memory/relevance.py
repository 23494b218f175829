"""Whether a memory is worth a place in the prompt. Ranking always has a best row; this can say that none fits."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from kaopu.search import Index, content_terms, terms

if TYPE_CHECKING:
    from .ranking import Match

SHARE = 0.34  # of the query's words, weighted by rarity
SHARE_ALONE = 0.45  # for a single word, which must also be in few memories
SHARE_LOOKING_BACK = 0.15  # when the user says that they mean something said before
ENOUGH_WORDS = 3  # suffice whatever else a long query says
RARE = 2.5  # inverse document frequency
COSINE = 0.6

_LOOKS_BACK = re.compile(
    r"\b(?:earlier|previously|last time|remember|remind me|recall|again|(?:i|you|we) (?:said|told"
    r"|mentioned|gave"
    r"|recommended|suggested|discussed)|did (?:i|you|we)(?: say| tell| mention)?)\b"
    r"|之前|以前|刚才|刚刚|上次|前面|开始|还?记得|[说提聊]过|[说提]的|提到|来着",
    re.IGNORECASE,
)
_FILLER = frozenset(
    terms(
        "hi hello hey ok okay yes no not don thanks thank good great sure want need like know get tell help "
        "make find give let one more now today well really much many think go see look all up out thing time "
        "lot else anything something nothing everything nope yeah yep bye goodbye cool fine nice perfect "
        "awesome "
        "alright right sound work isn doesn didn won other another those try use take appreciate day "
        "guess mean "
        "知 道 收 到 非 常 感 行 告 诉 再 见 麻 烦 错 太 真 "
        "way 好 谢 嗯 对 不 有 没 要 想 能 会 说 一 下 来 去 就 都 也 还 很 哪 多 少 几 可 以 叫 啥 里 儿"
    )
)


class Relevance:
    """A query's words. A Chinese character counts as found only within a pair, since alone it says too little."""

    def __init__(self, query: str, index: Index) -> None:
        self._index = index
        bare, looks_back = _LOOKS_BACK.subn(" ", query[:2000])
        self._looks_back = bool(looks_back)
        found = content_terms(bare)
        pairs = {term for term in found if len(term) == 2 and not term.isascii()}
        self._words = {
            term: {pair for pair in pairs if term in pair} or {term}
            for term in found
            if term not in pairs and term not in _FILLER
        }
        self._weights = {word: index.lexicon.idf(word) for word in self._words}

    def __bool__(self) -> bool:
        return bool(self._words)

    def __call__(self, match: Match) -> bool:
        held = set(self._index.lexicon.terms_of(self._index.row(match.id)))
        found = [word for word, forms in self._words.items() if forms & held]
        share = sum(self._weights[word] for word in found) / sum(self._weights.values())
        sizes = {word: 1 if word.isascii() else 0.5 for word in found}  # two characters make a word
        rare = sum(size for word, size in sizes.items() if self._weights[word] > RARE)
        if rare >= ENOUGH_WORDS or match.cosine >= COSINE:
            return True
        if self._looks_back:
            return share >= SHARE_LOOKING_BACK
        if sum(sizes.values()) > 1:
            return share >= SHARE
        few = 3 + len(self._index) // 200
        forms = (form for word in found for form in self._words[word] & held)
        return share >= SHARE_ALONE and any(self._index.lexicon.frequency(form) <= few for form in forms)
