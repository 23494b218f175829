"""Whether text from outside may have chosen an effect's arguments, so that the user must see them first.

Nothing is compared with that text, since a model can reword it at will. It is enough that whatever proposed
the call had read any, unless every value stands in the user's own message.
"""

from __future__ import annotations

import re
from typing import Any

from kaopu.core.errors import InputError
from kaopu.core.state import Call
from kaopu.core.values import as_text, loads


def is_steered(call: Call) -> bool:
    frame = call.frame
    if call.undoes:
        return False
    if frame.workflow or frame.routed:  # code passes on only what it was given, or what its own steps read
        exposed = (frame.workflow and call.exposed) or bool(frame.parent and is_steered(frame.parent))
    else:
        exposed = call.exposed or bool(call.needs and frame.exposed)
    return exposed and not _is_dictated(call)


def holds_whole(message: str, value: Any) -> bool:
    """200 is not in 1200 or 200万, nor ann@a.cn in jo-ann@a.cn."""
    text = as_text(value)
    before = r"(?<![0-9A-Za-z.,])(?<![0-9A-Za-z][-_+@/])"
    after = r"(?![0-9A-Za-z]|,[0-9]|[-_+@/.][0-9A-Za-z]|\s*[十百千万萬亿])"
    return bool(text.strip() and len(text) <= 1000 and re.search(before + re.escape(text) + after, message))


def _is_dictated(call: Call) -> bool:
    """A call with no arguments is not: then nothing shows that the user asked for it."""
    try:
        arguments = loads(call.arguments)
    except InputError:
        return False
    if not isinstance(arguments, dict) or not arguments:
        return False
    lists = (value if value and isinstance(value, list) else [value] for value in arguments.values())
    return all(holds_whole(call.frame.turn.said.text, item) for items in lists for item in items)
