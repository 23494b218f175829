"""Calls that a model wrote as text, because its server or its chat template did not turn them into calls.

Where a call stands in the reply says whether it is made or only mentioned:

| The call | Is |
|---|---|
| is all of the reply, or has a model's own tags and starts a line or a sentence | made |
| has no tags, and opens or closes a reply that has other words | doubtful |
| is anywhere else, is offered as an example, or is copied from the prompt | mentioned, and stays text |
"""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

from kaopu.core.errors import InputError
from kaopu.core.messages import ToolCall
from kaopu.core.values import as_text, dumps
from kaopu.models.arguments import WRAPPERS, literal, parse_python, read_literal

_TAG = (
    r"<tool_calls?>|<function(?:_call)?[=>]|\[TOOL_CALLS\]|<\|python_(?:tag|start)\|>|✿FUNCTION✿:?"
    r"|<｜tool▁calls?▁begin｜>|<｜DSML｜"
)
_BARE = (
    r"^[ \t]*(?:```[a-z_]*\s*)?\[?\s*"
    r"""(?:\{\s*["']?(?:name|tool|function|type|id|action|arguments|parameters)\w*["']?\s*:|(?P<name>[\w.-]+)\()"""
)
_OPENER = re.compile(rf"(?P<tag>(?:^```[a-z_]*\s*)?(?:{_TAG}))|{_BARE}", re.MULTILINE)
_TAGS = re.compile(_TAG)
# All that may stand around and between calls.
_FILLER = re.compile(
    r"(?:[\s,;]|```[a-z_]*|</?(?:tool_calls?|function_call)>|</function>|\[TOOL_CALLS\]|</s>"
    r"|<\|\w+\|>|(?:function)?<｜[^｜]{1,30}｜>)*"
)
_NAMED = re.compile(
    r"(?:<function=|✿FUNCTION✿:?\s*)?([\w.-]+)(?:>|\[ARGS\]|\s*✿ARGS✿:?|<｜tool▁sep｜>)?\s*(?:```json\s*)?"
)
_PAIR = re.compile(
    r"<parameter=([^>]+)>\n?(.*?)\n?</parameter>\s*|<arg_key>([^<]+)</arg_key>\s*<arg_value>(.*?)</arg_value>\s*",
    re.DOTALL,
)
_BRACKETS = re.compile(
    r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|(?P<open>[(\[{])|(?P<close>[)\]}])""", re.DOTALL
)
_AS_EXAMPLE = re.compile(
    r"\b(?:example|instance|e\.g|would|could|looks? like|such as|format|syntax)\b|例如|比如|示例|举例|格式|类似|像这样",
    re.IGNORECASE,
)
_MOST_TRIED = 20  # places in one reply that look like the start of a call
_LONGEST_OPENER = 80


@dataclass(frozen=True)
class Written:
    """`text` is what the model said before its calls. There are no `calls` if they cannot be read."""

    text: str
    calls: tuple[ToolCall, ...]
    doubtful: bool = False


def find_calls(text: str, tools: Collection[str], prompt: Iterable[str] = ()) -> Written | None:
    """The calls that a reply makes in its text, if it makes any. `prompt` is what it could have copied one from."""
    for opener in islice(_openers(text, tools), _MOST_TRIED):
        before = text[: opener.start()]
        calls, end = _read_calls(text, opener.start())
        written, after = text[opener.start() : end], text[end:]
        lead = before.rstrip(" \t")
        # No sentence has a template's own token in it, unless as a quotation.
        is_token = re.match(r"<[|｜]", opener[0]) and lead[-1:] not in "`\"'“"
        starts = is_token or lead[-1:] in ("", *"\n.!:。！：")
        is_prose = not calls and re.match(r" \w+ \w", text[opener.end() : opener.end() + 40])
        if before.count("```") % 2 or not starts or is_prose or (calls and _copied(written, prompt)):
            continue
        if _AS_EXAMPLE.search(lead.rstrip().rpartition("\n")[2][-200:]):
            continue
        if opener["tag"] and not written.startswith("```"):
            # Words that go on in the same line are about the call. Later ones tell of a result that nobody gave.
            if not (calls and after and "\n" not in written[len(written.rstrip()) :] and lead):
                return Written(before.strip(), calls if not _TAGS.match(after) else ())
        elif calls and all(call.name in tools for call in calls) and not (before.strip() and after):
            return Written(before.strip(), calls, doubtful=bool(before.strip() or after))
        elif not calls and not before.strip() and _names_one(text, tools):
            return Written("", ())
    return None


class Withholding:
    """Passes a stream's text on to `show`, until it reaches what may be a call."""

    def __init__(self, show: Callable[[str], None], tools: Collection[str]) -> None:
        self._show, self._tools = show, tools
        self._held = "\n"  # with the last character that was shown, which says whether a line is starting
        self._stopped = False

    def __call__(self, text: str) -> None:
        if self._stopped:
            return
        held = self._held + text
        if opener := next(iter(_openers(held, self._tools, 1)), None):
            self._stopped, safe = True, opener.start()
        else:
            safe = self._undecided(held)
        if safe > 1:
            self._show(held[1:safe])
        self._held = held[safe - 1 :]

    def _undecided(self, held: str) -> int:
        """Where the first thing stands that more text could make into the start of a call."""
        for start in re.compile(r"(?m)^[ \t]*(?:[`{\[]|([\w.-]*)\Z)|[<\[✿]\S*\Z").finditer(
            held, max(1, len(held) - _LONGEST_OPENER)
        ):
            if start[1] is None or any(name.startswith(start[1]) for name in self._tools):
                return start.start()
        return len(held)


def _openers(text: str, tools: Collection[str], start: int = 0) -> Iterable[re.Match[str]]:
    return (found for found in _OPENER.finditer(text, start) if not found["name"] or found["name"] in tools)


def _read_calls(text: str, at: int) -> tuple[tuple[ToolCall, ...], int]:
    """The calls that follow one another from `at`, and where they end."""
    calls: list[ToolCall] = []
    with suppress(InputError):
        while True:
            found, end = _read_call(text, _skip(text, at))
            calls += found
            at = end
    rest = _skip(text, at)
    broken = _TAGS.search(text, at, rest)  # a tag opens one more, which cannot be read
    return tuple(calls), broken.start() if broken else rest


def _skip(text: str, at: int) -> int:
    filler = _FILLER.match(text, at)
    return filler.end() if filler else at


def _read_call(text: str, at: int) -> tuple[list[ToolCall], int]:
    named = _NAMED.match(text, at)
    if not named or text.startswith("(", named.end()):
        end = _closed(text, named.end() if named else at)
        with suppress(InputError):
            return _from_json(read_literal(text[at:end])), end
        return _from_python(parse_python(text[at:end])), end
    at, pairs = named.end(), {}
    if text.startswith("{", at):
        end = _closed(text, at)
        return [ToolCall(named[1], text[at:end])], end
    while pair := _PAIR.match(text, at):
        at, pairs[pair[1] or pair[3]] = pair.end(), pair[2] or pair[4] or ""
    if not text.startswith(("</function>", "</tool_call>"), at):
        raise InputError("not a call")
    return [ToolCall(named[1], dumps(pairs))], at


def _closed(text: str, at: int) -> int:
    """Where the bracket that opens at `at` is closed."""
    depth = 0
    for token in _BRACKETS.finditer(text, at) if text.startswith(("(", "[", "{"), at) else ():
        depth += bool(token["open"]) - bool(token["close"])
        if not depth:
            return token.end()
    raise InputError("not a call")


def _from_json(value: Any) -> list[ToolCall]:
    match value:
        case [_, *_]:
            return [call for item in value for call in _from_json(item)]
        case (
            {"tool_calls": inner}
            | {"function": dict(inner)}
            | {"function_call": inner}
            | {"tool_call": inner}
        ):
            return _from_json(inner)
        case {"name": str(name), **rest} | {"tool": str(name), **rest} | {"function": str(name), **rest}:
            given = [rest[key] for key in WRAPPERS if key in rest]
            # A tool's definition has a name and parameters too.
            if len(given) <= 1 and rest.keys() <= {*WRAPPERS, "id", "type"}:
                return [ToolCall(name, as_text(given[0] or {}) if given else "{}")]
    raise InputError("not a call")


def _from_python(node: ast.expr) -> list[ToolCall]:
    match node:
        case ast.List([_, *_] as items):
            return [call for item in items for call in _from_python(item)]
        case ast.Call(function, [], keywords) if all(keyword.arg for keyword in keywords):
            return [ToolCall(ast.unparse(function), dumps({k.arg: literal(k.value) for k in keywords}))]
        case ast.Call(function, [ast.Dict() as arguments], []):
            return [ToolCall(ast.unparse(function), dumps(literal(arguments)))]
    raise InputError("not a call")


def _names_one(text: str, tools: Collection[str]) -> bool:
    """Whether a reply that is one broken literal was meant as a call of one of `tools`."""
    name = re.match(
        r"""[\s`a-z\[]*\{\s*["'](?:name|tool)["']\s*:\s*["']([^"']+)["']\s*,\s*["']arg|\W*([\w.-]+)\(""", text
    )
    return bool(name and (name[1] or (name[2] if text.rstrip("`] \n").endswith(")") else "")) in tools)


def _copied(written: str, prompt: Iterable[str]) -> bool:
    core = re.sub(r"[\s\\]|```[a-z_]*", "", written)
    return not core.endswith("()") and any(core in re.sub(r"[\s\\]", "", text) for text in prompt)
