"""A step as one piece of JSON under a schema, for a server that enforces schemas.

The server is sent no tools and no tool messages, so this works with any chat template. The schema is never
shown to the model. It must therefore allow all that the prompt offers: a model that is barred from the word
that it wants takes the nearest one, which may be another tool or another order.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from pydantic_core import from_json

from kaopu.core.errors import InputError
from kaopu.core.messages import Message, Reasoning, Reply, Request, ToolCall, ToolSpec
from kaopu.core.schemas import Schema, narrowed
from kaopu.core.values import as_text, dumps, loads
from kaopu.models.formats.base import arguments

#: How a model speaks before it has used a tool. Offered a plain reply, a small one says that it has acted.
UNAIDED = "small_talk"

_LOOKUPS = "Tools that look things up:"
_CHANGES = "Tools that change things, to use only if the user asks for that change:"
_FORMAT = (
    'Answer with one line of JSON. To call a tool: {"name": "<tool>", "arguments": {...}}, or a list of these. '
    "Never guess an argument: write null for one that neither the user nor a tool has given. "
    'After a tool, to speak to the user: {"reply": "<text>"}. '
    f"If no tool can help, call {UNAIDED}(reply)."
)
_MOST_CALLS = 10  # in one step, so that a model which repeats itself comes to an end
_WANTED = "user_wants_a_change_now"
_UNWANTED = Reasoning("step", {_WANTED: False})
_TYPED = "A reply is not text, but JSON that matches this JSON Schema:"
# The keywords that every server's grammar has. Validation sees to the rest.
_STRUCTURE = {"type", "enum", "const", "required"}
_NESTING = {"items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf"}
_REPLY_OPENS = re.compile(
    rf'\s*\{{\s*(?:"{_WANTED}":\s*\w+,\s*)?(?:"name":\s*"{UNAIDED}",\s*"arguments":\s*\{{\s*)?"reply":\s*"'
)
_WHOLE_CHARACTERS = re.compile(r'(?:[^"\\]|\\u[dD][89abAB]\w\w\\u\w{4}|\\u(?![dD][89abAB])\w{4}|\\[^u])*+')


def as_step(request: Request) -> Request:
    """The request with its tools in the prompt, its calls as text, and the step's schema for its output."""
    messages = list(request.messages)
    first = messages.pop(0) if messages and messages[0].role == "system" else Message("system")
    kept = first.memo.get("step:system")
    if not kept or kept[0] != tuple(request.tools):
        kept = first.memo["step:system"] = tuple(request.tools), _system(first.content, request)
    for message in messages:
        if message.role in ("tool", "assistant") and "step" not in message.memo:
            message.memo["step"] = _plain(message, typed=request.output_schema is not None)
    plain = [kept[1], *(message.memo.get("step", message) for message in messages)]
    return replace(request, messages=plain, tools=(), output_schema=_schema(request))


def from_step(reply: Reply, request: Request) -> Reply:
    """The calls or the words in a step. A server that did not enforce the schema may have sent plain text."""
    with suppress(InputError, KeyError, TypeError, AttributeError):
        match step := loads(reply.text, exact=True):
            case {"reply": said}:
                return replace(reply, text=as_text(said))
            case {"name": name, "arguments": {"reply": said}} if name == UNAIDED:
                return replace(reply, text=as_text(said))
            case {"name": _} | [_, *_]:
                made = step if isinstance(step, list) else [step]
                calls = dict.fromkeys(_call(call["name"], call["arguments"], request) for call in made)
                reasoning = _UNWANTED if made[0].get(_WANTED) is False else reply.reasoning
                return replace(reply, text="", calls=tuple(calls), reasoning=reasoning)
    return reply


def wants_no_change(messages: Iterable[Message]) -> bool:
    """Whether the model has said, in one of these, that the user wants nothing changed."""
    return any(message.reasoning == _UNWANTED for message in messages)


def _call(name: object, given: dict[str, Any], request: Request) -> ToolCall:
    def unlabelled(key: str, value: Any) -> Any:
        if isinstance(value, list):
            return [unlabelled(key, item) for item in value]
        return (
            value[key] if isinstance(value, dict) and value in request.choices.values.get(key, ()) else value
        )

    return ToolCall(str(name), dumps({key: unlabelled(key, value) for key, value in given.items()}))


class Speaking:
    """Passes on to `show` the text of a step's reply, as the step's JSON arrives."""

    def __init__(self, show: Callable[[str], None]) -> None:
        self._show, self._held, self._open = show, "", False

    def __call__(self, text: str) -> None:
        if self._open or len(self._held) < 200:
            self._held += text
        if not self._open and (opening := _REPLY_OPENS.match(self._held)):
            self._held, self._open = self._held[opening.end() :], True
        if self._open and (whole := _WHOLE_CHARACTERS.match(self._held)) and whole[0]:
            self._held = self._held[whole.end() :]
            with suppress(ValueError):
                self._show(json.loads(f'"{whole[0]}"', strict=False))


def _system(instructions: str, request: Request) -> Message:
    parts = [instructions]
    for heading, changes in ((_LOOKUPS, False), (_CHANGES, True)):
        lines = [_listing(tool) for tool in request.tools if tool.changes is changes]
        parts += ["\n".join([heading, *lines])] if lines else []
    parts.append(_FORMAT)
    if request.output_schema is not None:
        parts.append(f"{_TYPED} {dumps(request.output_schema)}")
    return Message("system", "\n\n".join(filter(None, parts)))


def _listing(tool: ToolSpec) -> str:
    """A tool as a function's signature. Whatever is more than a plain type is given as its schema."""
    schema, signature, notes = tool.parameters, [], [tool.description]
    for name, about in schema.get("properties", {}).items():
        about = dict(about) if isinstance(about, Mapping) else {}
        if not _words(described := about.pop("description", "")) <= _words(f"the a an of s {name}"):
            notes.append(f"{name}: {described}")
        default = f" = {dumps(about.pop('default'))}" if "default" in about else ""
        optional = "" if default or name in schema.get("required", ()) else "?"
        signature.append(f"{name}{optional}: {_type(about)}{default}")
    if rest := {
        key: schema[key] for key in schema.keys() - {*_STRUCTURE, "properties", "additionalProperties"}
    }:
        notes.append(dumps(dict(sorted(rest.items()))))
    return f"- {tool.name}({', '.join(signature)}): {' '.join(filter(None, notes))}"


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", text.lower()))


def _type(schema: Any) -> str:
    match schema:
        case {"enum": list(values), **rest} if rest.keys() <= {"type"}:
            return "|".join(map(as_text, values))
        case {"type": str(name), **rest} if not rest:
            return name
        case {"type": "array", "items": items, **rest} if not rest:
            return f"list[{_type(items)}]"
        case {"anyOf": list(options), **rest} if not rest:
            return "|".join(map(_type, options))
    return dumps(schema)


def _plain(message: Message, *, typed: bool) -> Message:
    """Spaced as models write JSON, so that a server's cache of what it wrote is of use."""
    if message.role == "tool":
        return Message("user", message.content, images=message.images)
    calls = [{"name": call.name, "arguments": from_json(arguments(call))} for call in message.calls]
    said = message.content
    with suppress(InputError):
        said = loads(said) if typed else said
    return Message(
        "assistant", json.dumps(calls[0] if len(calls) == 1 else calls or {"reply": said}, ensure_ascii=False)
    )


def _schema(request: Request) -> Schema:
    definitions: dict[str, Any] = {}

    def embedded(schema: Schema, prefix: str) -> Any:
        for section in ("$defs", "definitions"):
            for name, part in schema.get(section, {}).items():
                definitions[prefix + name] = _structure(part, prefix)
        return _structure(schema, prefix)

    choices = request.choices
    calls: dict[bool, list[Schema]] = {True: [], False: []}  # by whether they change anything
    for number, tool in enumerate(request.tools):
        if tool.name not in choices.closed:
            definitions[f"t{number}"] = _limited(embedded(tool.parameters, f"t{number}_"), choices.values)
            calls[tool.changes].append(
                {"name": {"const": tool.name}, "arguments": {"$ref": f"#/$defs/t{number}"}}
            )
    every = [*calls[False], *calls[True]]
    reply = {"reply": embedded(request.output_schema or {"type": "string"}, "r_")}
    unaided = {"name": {"const": UNAIDED}, "arguments": _object(reply)}
    words = {"allowed": [reply], "unaided": [unaided], "barred": [] if every else [reply]}[choices.reply]
    steps, listed = [*every, *words], every
    if choices.asks_if_wanted:  # a list has no place for the answer, so it holds only lookups
        answers = {True: steps, False: [*calls[False], *words]}
        steps = [{_WANTED: {"const": wanted}, **step} for wanted in answers for step in answers[wanted]]
        listed = calls[False]
    several = {
        "type": "array",
        "items": {"anyOf": [*map(_object, listed)]},
        "minItems": 1,
        "maxItems": _MOST_CALLS,
    }
    options = [*map(_object, steps), *([several] if listed else [])]
    return {"anyOf": options, "$defs": definitions}


def _limited(parameters: Schema, values: Mapping[str, Sequence[Any]]) -> Schema:
    """Parameters with the values that each may have. A required one may be null, unless records are offered."""
    bare = {name: [v for v in given if not isinstance(v, dict)] for name, given in values.items()}
    properties = dict(narrowed(parameters, bare)["properties"])
    # A grammar takes parameters in their order, so a model that began with a later one could not go back.
    required = parameters.get("required") or [*properties][: len(properties) > 1]
    for name in properties.keys() & required:
        given, own = values.get(name), properties[name]
        labelled = [
            _object({key: {"const": cell} for key, cell in v.items()})
            for v in given or ()
            if isinstance(v, dict)
        ]
        if labelled and own.get("type") == "array":
            labelled = [{"type": "array", "items": {"anyOf": labelled}}]
        plain = [own] if given is None or bare[name] else []
        properties[name] = {"anyOf": [*labelled, *plain, *([] if labelled else [{"type": "null"}])]}
    anchored = {**parameters, "required": required} if required else parameters
    return {"type": "object", "additionalProperties": False, **anchored, "properties": properties}


def _object(properties: Schema) -> Schema:
    return {
        "type": "object",
        "properties": properties,
        "required": [*properties],
        "additionalProperties": False,
    }


def _structure(schema: Any, prefix: str) -> Any:
    if isinstance(schema, list):
        return [_structure(part, prefix) for part in schema]
    if not isinstance(schema, Mapping):
        return schema
    if "$ref" in schema:
        found = re.fullmatch(r"#/(?:\$defs|definitions)/([^/]+)", schema["$ref"])
        return {"$ref": f"#/$defs/{prefix}{found[1]}"} if found else {}
    kept = {key: part for key, part in schema.items() if key in _STRUCTURE}
    kept |= {key: _structure(part, prefix) for key, part in schema.items() if key in _NESTING}
    if "properties" in schema:
        kept["properties"] = {name: _structure(part, prefix) for name, part in schema["properties"].items()}
    return kept
