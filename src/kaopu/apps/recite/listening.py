"""Hearing a recitation in a chat: which text it is, and which message is the attempt."""

from __future__ import annotations

import asyncio
import re
from typing import Any

from kaopu import Context, InputError, Question, tool
from kaopu.apps.recite.attempts import Attempt, Mode, Result
from kaopu.apps.recite.feedback import marked
from kaopu.apps.recite.grading import MAX_CHARACTERS, PASS_MARK
from kaopu.apps.recite.library.naming import named_in
from kaopu.apps.recite.library.passages import asked_for, passage
from kaopu.apps.recite.library.texts import Text, letters
from kaopu.apps.recite.questions import choose, texts_of
from kaopu.apps.recite.wording import phrase

_WRITTEN = re.compile("默写|write", re.IGNORECASE)
_GIVING_UP = re.compile(
    "算了|取消|我?先?不想?[背写]了|(?:等[会下]儿?|明天|以后)再[背写]吧?|换一[首篇个]吧?|cancel|stop|nevermind|later"
)
_STUCK = re.compile(
    "我?(?:忘了|不会|不记得|想不起来)了?|给?个?提示我?(?:一下)?|(?:a|givemea)?hint|i(?:forgot|dontknow)"
)
_TRIES = 3  # messages that are no attempt, after which the coach stops listening


def mode_of(request: str) -> Mode:
    return "written" if _WRITTEN.search(request) else "spoken"


@tool
async def listen(ctx: Context[Any], request: str) -> Attempt | Question | str:
    """Find the text that the child means, and hear them recite it."""
    answers, language, texts, mode = list(ctx.answers), ctx.language, await texts_of(ctx), mode_of(request)
    if answers and _GIVING_UP.fullmatch(letters(answers[-1])):
        return phrase("given_up", language)
    if not (found := await asyncio.to_thread(named_in, request, texts)):
        if not answers:
            return Question(phrase("which_title", language))
        found = await asyncio.to_thread(named_in, answers.pop(0), texts)
    text = choose(found, answers, language) if found else None
    if not isinstance(text, Text):
        return text or phrase("not_in_library", language)
    if text.kind == "words":
        return phrase("words_on_the_page", language, title=text.label)
    if lines := asked_for(request, text):
        try:
            text = passage(text, *lines, language)
        except InputError as error:
            return str(error)

    def graded(said: str) -> Result:
        return marked(mode, text, said[:MAX_CHARACTERS], [], pass_mark=PASS_MARK, language=language)

    if tries := answers[len(found) > 1 :]:
        said = tries[-1]
        if _STUCK.fullmatch(letters(said)):
            return Question(phrase("go_hint", language, title=text.label, opening=text.opening))
        # "Try again" must be followed by listening.
        if len(tries) < _TRIES and (result := await asyncio.to_thread(graded, said)).status != "graded":
            return Question(result.encouragement)
    else:  # it may have come with the request, after a colon
        said = re.split("[:：\n]", request, maxsplit=1)[-1]
        if said == request or (await asyncio.to_thread(graded, said)).accuracy <= 0.5:
            return Question(
                phrase("go_write" if mode == "written" else "go_recite", language, title=text.label)
            )
    return Attempt(content_id=text.id, text=said, review="if_due", language=language)
