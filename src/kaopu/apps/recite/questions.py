"""Questions about a text, answered from the library alone. What the library does not hold is declined."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Iterable, Sequence
from typing import Any

from kaopu import Context, Flow, Language, Question, tool, workflow
from kaopu.apps.recite.grading.characters import fold
from kaopu.apps.recite.grading.tokens import tokenize
from kaopu.apps.recite.library.naming import lines_of, named_in, quoted_line
from kaopu.apps.recite.library.texts import Text, curriculum, letters
from kaopu.apps.recite.records import people, shelf
from kaopu.apps.recite.wording import phrase
from kaopu.apps.recite.workflows import read

_NUMERALS = "一二三四五六七八九十"

# What a question asks for. The first that matches counts, and each names one thing that the library holds.
TOPICS = {
    "next": r"下一?句|(?<!最)后一句|后面一?句|后面是|接下来是|next line|line after|comes after",
    "previous": r"上一?句|前一句|前面一?句|前面是|previous line|line before|comes before",
    "dynasty": r"朝代|哪个?朝(?!代)|dynasty",
    "author": r"作者|谁写的?|写的吗|谁作的|诗人是|谁的诗|who wrote|author|written by",
    "source": r"出自|哪一?[首篇]|题目|which (?:poem|text)|where is .{1,80} from",
    "meaning": r"意思|大意|含义|讲[的了]?是?什么|写[的了]是?什么|翻译|解释|mean|about",
    "line": rf"第(?:[{_NUMERALS}1-9]|10)句|最后一句|(?:first|last) line",
    "text": r"全文|原文|内容|怎么背|念一遍|full text|show me",
}
_TOPICS = {name: re.compile(cue, re.IGNORECASE) for name, cue in TOPICS.items()}
# All that a question may hold besides its text and topic. Anything more asks for something else: 作者的妻子是谁.
_PLAIN = re.compile(
    r"请问|请|告诉我|我想知道|你知道|一下|这首诗|这首词|这篇|这句话?|那句|古诗|诗人?|的|是|谁|什么|啥|哪[个一位]?|[首篇句人叫写呢呀啊吗来自里他她它]"
    r"|\b(?:what|whats|who|which|is|was|the|of|in|does|do|poem|line|text|from|this|tell|me|please|s|ing|it)\b"
)
_RECITING = re.compile("背|默写|recite|write", re.IGNORECASE)  # 背诵第三句 chooses a passage
_MOST = 6  # texts to choose between


def topic_of(question: str) -> str | None:
    topic = next((name for name, cue in _TOPICS.items() if cue.search(question)), None)
    return None if topic == "line" and _RECITING.search(question) else topic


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
        ordinal = _NUMERALS[number - 1]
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
    texts, answers = await texts_of(ctx), list(ctx.answers)
    found = await asyncio.to_thread(named_in, request, texts)
    if not found and _asks_no_more(request, ()):  # 这首诗是什么意思
        if not answers:
            return Question(phrase("about_which", ctx.language))
        found = await asyncio.to_thread(named_in, answers.pop(0), texts)
    return choose(found, answers, ctx.language) if found else None


@workflow(steps=[find_text], say=lambda result: result)
async def ask_about_text(ctx: Flow[Any], request: str) -> str:
    """Answer a question about a text from the library: its author, dynasty, wording, next line or meaning."""
    text = await ctx.step(find_text, request=request)
    return answer(request, text if isinstance(text, Text) else None, ctx.language)


def answer(question: str, text: Text | None, language: Language) -> str:
    if not text:
        return phrase("not_in_library", language)
    topic, lines = topic_of(question), lines_of(text.body)
    at = quoted_line(question, text, last=topic == "next")
    poets = (name for one in curriculum().values() for name in one.writers)  # 是杜甫写的吗
    found = None
    if topic in ("next", "previous"):
        if at is not None:
            beside = at + (1 if topic == "next" else -1)
            if not 0 <= beside < len(lines):
                return phrase(f"no_{topic}_line", language, title=text.label)
            found = lines[beside]
    elif topic and _asks_no_more(question, [*text.names, *lines, *(poets if topic == "author" else ())]):
        held = {"dynasty": text.dynasty, "author": text.author, "source": text.title, "meaning": text.meaning}
        found = held.get(topic, text.body)
        if topic == "line":
            found = _numbered(question, lines)
        elif topic == "meaning" and at is not None:
            topic = "line_meaning"
        elif topic == "author" and found.endswith(("》", "乐府", "民歌")):
            topic = "collection"
    if not found:
        return phrase("no_evidence", language, title=text.label)
    return phrase(f"answer_{topic}", language, title=text.label, found=found)


def _numbered(question: str, lines: list[str]) -> str | None:
    """The line that 第三句, "first line" or 最后一句 asks for."""
    if not (asked := re.search(f"第([{_NUMERALS}])句|第(10|[1-9])句|(first line)", question, re.IGNORECASE)):
        return lines[-1]
    number = _NUMERALS.index(asked[1]) + 1 if asked[1] else int(asked[2] or 1)
    return lines[number - 1] if number <= len(lines) else None


def _asks_no_more(question: str, names: Iterable[str]) -> bool:
    rest = " ".join(tokenize(question[:500]).keys)
    for name in sorted((" ".join(tokenize(name).keys) for name in names), key=len, reverse=True):
        rest = rest.replace(name, " ")
    rest = re.sub(r"(?<=[^\x00-\x7f]) +(?=[^\x00-\x7f])", "", rest)
    for cue in (*_TOPICS.values(), _PLAIN):
        rest = cue.sub(" ", rest)
    return not letters(rest)
