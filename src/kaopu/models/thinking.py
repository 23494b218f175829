"""Reasoning that a server left in the text of a reply, between `<think>` tags."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace

from kaopu.core.messages import Reasoning, Reply

_OPENERS = ("<think>", "<thinking>", "[THINK]")
_CLOSER = r"(?:</think(?:ing)?>|\[/THINK\])"
_CLOSES = re.compile(_CLOSER)
# Some templates write the opening tag themselves. A closing tag that is only mentioned does not end its line.
_CLOSES_ALONE = re.compile(rf"{_CLOSER}(?=[ \t]*\n)")
_LONGEST_TAG = 16
#: The `provider` of such reasoning. No endpoint has this name, so it is never sent back.
IN_TEXT = "text"


def without_thinking(reply: Reply) -> Reply:
    """The reply with the reasoning at the head of its text moved to `reasoning`."""
    thought, text = _split(reply.text)
    if text == reply.text:
        return reply
    kept = Reasoning(IN_TEXT, thought.strip()) if thought.strip() else None
    return replace(reply, text=text, reasoning=reply.reasoning or kept)


def _split(text: str) -> tuple[str, str]:
    start = text.lstrip()
    if opener := next(filter(start.startswith, _OPENERS), None):
        thought, *rest = _CLOSES.split(start.removeprefix(opener), maxsplit=1)
        return thought, "".join(rest).lstrip()
    closer = _CLOSES_ALONE.search(text)
    if closer and not any(mark in text[: closer.start()] for mark in _OPENERS):
        return text[: closer.start()], text[closer.end() :].lstrip()
    return "", text


class Unthinking:
    """Passes a stream's text on to `show`, less the reasoning that it opens with."""

    def __init__(self, show: Callable[[str], None]) -> None:
        self._show, self._held = show, ""
        self._thinking = self._speaking = False

    def __call__(self, text: str) -> None:
        if self._speaking:
            return self._show(text)
        self._held += text
        if not self._thinking:
            self._thinking = self._held.lstrip().startswith(_OPENERS)
        if self._thinking:
            closer = _CLOSES.search(self._held)
            self._held = self._held[closer.end() :] if closer else self._held[-_LONGEST_TAG:]
            self._thinking = not closer
        start = self._held.lstrip()
        if not (self._thinking or any(opener.startswith(start) for opener in _OPENERS)):
            self._speaking = True
            self._show(start)
        return None
