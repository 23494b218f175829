"""Questions about a text, answered from the library alone. What the library does not hold is declined."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from kaopu import Context, Flow, Language, Question, tool, workflow
from kaopu.apps.recite.grading.characters import fold
from kaopu.apps.recite.grading.tokens import tokenize
from kaopu.apps.recite.library.texts import Text, letters
from kaopu.apps.recite.records import people, shelf
from kaopu.apps.recite.wording import phrase
from kaopu.apps.recite.workflows import read

# What a question asks for. The first that matches counts, and each names one thing that the library holds.
TOPICS = {
    "next": r"下一?句|后一句|后面一?句|后面是|接下来是|next line|line after|comes after",
    "previous": r"上一?句|前一句|前面一?句|前面是|previous line|line before|comes before",
    "dynasty": r"朝代|哪个?朝(?!代)|dynasty",
    "author": r"作者|谁写的?|谁作的|诗人是|谁的诗|who wrote|author|written by",
    "source": r"出自|哪一?[首篇]|题目|which (?:poem|text)|where is .{1,80} from",
    "meaning": r"意思|大意|含义|讲[的了]?是?什么|写[的了]是?什么|翻译|解释|mean|about",
    "text": r"全文|原文|内容|怎么背|念一遍|full text|show me",
}
_TOPICS = {name: re.compile(cue, re.IGNORECASE) for name, cue in TOPICS.items()}
# All that a question may hold besides its text and topic. Anything more asks for something else: 作者的妻子是谁.
_PLAIN = re.compile(
    r"请问|请|告诉我|我想知道|你知道|一下|这首诗|这首词|这篇|这句话?|那句|古诗|诗人?|的|是|谁|什么|啥|哪[个一位]?|[首篇句人叫写呢呀啊吗来自里]"
    r"|\b(?:what|whats|who|which|is|was|the|of|in|does|do|poem|line|text|from|tell|me|please|s|ing|it)\b"
)
_MOST = 6  # texts to choose between


def topic_of(question: str) -> str | None:
    return next((name for name, cue in _TOPICS.items() if cue.search(question)), None)


def named_in(request: str, texts: Sequence[Text]) -> list[Text]:
    """The texts that a request means: by their longest title, narrowed by an author or a line that it quotes."""
    said = letters(fold(request[:500]))
    sizes = [max((len(name) for name in _titles(text) if name in said), default=0) for text in texts]
    best = max(sizes, default=0)
    found = [text for text, size in zip(texts, sizes, strict=True) if size == best > 0]
    quoted = [text for text in texts if _quoted(said, text) is not None]
    if quoted and "《" not in request:
        return [text for text in quoted if text in found] or quoted
    by_author = [text for text in found if any(letters(name) in said for name in text.writers)]
    return [text for text in found if text in quoted] or by_author or found


def choose(found: Sequence[Text], answers: Sequence[str], language: Language) -> Text | Question | None:
    """The one text, or the question that will tell which. None if the answer was none of them."""
    if len(found) == 1:
        return found[0]
    options = {f"{text.label} · {text.author} · {text.opening}": text for text in found[:_MOST]}
    if not answers:
        listed = "\n".join(f"{number}. {option}" for number, option in enumerate(options, 1))
        return Question(phrase("which_text", language, options=listed), tuple(options))
    reply = letters(fold(answers[0]))
    for number, (option, text) in enumerate(options.items(), 1):
        ordinal = "一二三四五六"[number - 1]
        if re.fullmatch(f"第?[{number}{ordinal}][个首篇]?", reply) or answers[0].strip() == option:
            return text
    narrowed = [
        t for t in options.values() if any(letters(name) in reply for name in (*t.writers, t.opening[:3]))
    ]
    return narrowed[0] if len(narrowed) == 1 else None


async def texts_of(ctx: Context[Any]) -> list[Text]:
    return await read(ctx, lambda db: shelf.shelf(db, people.pupil(db, ctx.user)))


@tool
async def find_text(ctx: Context[Any], request: str) -> Text | Question | None:
    """The text in the library that a request is about."""
    found = named_in(request, await texts_of(ctx))
    return choose(found, ctx.answers, ctx.language) if found else None


@workflow(steps=[find_text], say=lambda result: result)
async def ask_about_text(ctx: Flow[Any], request: str) -> str:
    """Answer a question about a text from the library: its author, dynasty, wording, next line or meaning."""
    text = await ctx.step(find_text, request=request)
    return answer(request, text if isinstance(text, Text) else None, ctx.language)


def answer(question: str, text: Text | None, language: Language) -> str:
    if not text:
        return phrase("not_in_library", language)
    topic, lines = topic_of(question), _lines(text.body)
    at = _quoted(letters(fold(question[:500])), text, last=topic == "next")
    found = None
    if topic in ("next", "previous") and at is not None:
        beside = at + (1 if topic == "next" else -1)
        found = lines[beside][0] if 0 <= beside < len(lines) else None
        if not found:
            return phrase(f"no_{topic}_line", language, title=text.label)
    elif topic and topic not in ("next", "previous") and _asks_no_more(question, text):
        held = {"dynasty": text.dynasty, "author": text.author, "source": text.title, "meaning": text.meaning}
        found = held.get(topic, text.body)
        if topic == "meaning" and at is not None:
            topic = "line_meaning"
        elif topic == "author" and found.endswith(("》", "乐府", "民歌")):
            topic = "collection"
    if not found:
        return phrase("no_evidence", language, title=text.label)
    return phrase(f"answer_{topic}", language, title=text.label, found=found)


def _asks_no_more(question: str, text: Text) -> bool:
    rest = " ".join(tokenize(question[:500]).keys)
    names = [*text.names, *(line for line, _ in _lines(text.body))]
    for name in sorted((" ".join(tokenize(name).keys) for name in names), key=len, reverse=True):
        rest = rest.replace(name, " ")
    rest = re.sub(r"(?<=[^\x00-\x7f]) +(?=[^\x00-\x7f])", "", rest)
    for cue in (*_TOPICS.values(), _PLAIN):
        rest = cue.sub(" ", rest)
    return not letters(rest)


def _titles(text: Text) -> list[str]:
    return [name for title in (text.title, *text.titles) if (name := letters(fold(title)))]


@lru_cache(8192)
def _lines(body: str) -> list[tuple[str, str]]:
    """Each 句, as it is written and as it is compared."""
    tokens = tokenize(body)
    return [(tokens.text(line), "".join(tokens.keys[line.start : line.stop])) for line in tokens.lines]


def _quoted(said: str, text: Text, *, last: bool = False) -> int | None:
    """The first or last line of the text that is quoted, if one is long enough to be told from chance."""
    found = [
        (said.find(keys), at)
        for at, (_, keys) in enumerate(_lines(text.body))
        if len(keys) >= 3 and keys in said
    ]
    if not any(len(_lines(text.body)[at][1]) >= 4 for _, at in found) and not any(
        t in said for t in _titles(text)
    ):
        return None
    found = [
        (place, at) for place, at in found if _lines(text.body)[at][1] not in _titles(text) or len(found) == 1
    ]
    return min(found, key=lambda pair: (-pair[0] if last else pair[0], pair[1]))[1] if found else None
