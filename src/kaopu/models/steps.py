"""A step as one piece of JSON under a schema, for a server that enforces schemas.

The server is sent no tools and no tool messages, so this works with any chat template. The schema is never
shown to the model. It must therefore allow all that the prompt offers: a model that is barred from the word
that it wants takes the nearest one, which may be another tool or another order.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from pydantic_core import from_json

from kaopu.core.errors import InputError
from kaopu.core.messages import Message, Reply, Request, ToolCall, ToolSpec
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
# A small model acts on what it has read last, which would be the first row of a result.
_AGAIN = "My message was:"
_IF_DONE = "If that is all done now, reply."
_LONGEST_REPEATED = 500  # characters
_TYPED = "A reply is not text, but JSON that matches this JSON Schema:"
# The keywords that every server's grammar has. Validation sees to the rest.
_STRUCTURE = {"type", "enum", "const", "required"}
_NESTING = {"items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf"}
_REPLY_OPENS = re.compile(rf'\s*(?:\{{\s*"name":\s*"{UNAIDED}",\s*"arguments":\s*)?\{{\s*"reply":\s*"')
_WHOLE_CHARACTERS = re.compile(r'(?:[^"\\]|\\u[dD][89abAB]\w\w\\u\w{4}|\\u(?![dD][89abAB])\w{4}|\\[^u])*+')


def as_step(request: Request) -> Request:
    """The request with its tools in the prompt, its calls as text, and the step's schema for its output."""
    messages = list(request.messages)
    first = messages.pop(0) if messages and messages[0].role == "system" else Message("system")
    kept = first.memo.get("step:system")
    if not kept or kept[0] != request.tools:
        kept = first.memo["step:system"] = request.tools, _system(first.content, request)
    for message in messages:
        if message.role in ("tool", "assistant") and "step" not in message.memo:
            message.memo["step"] = _plain(message, typed=request.output_schema is not None)
    plain = [kept[1], *(message.memo.get("step", message) for message in messages)]
    asked = request.choices.asked
    last = next(
        (message for message in reversed(messages) if message.calls or message.role == "assistant"), None
    )
    if last and last.calls and 0 < len(asked) <= _LONGEST_REPEATED and request.choices.reply != "barred":
        changed = any(
            tool.changes and tool.name == call.name for tool in request.tools for call in last.calls
        )
        plain.append(Message("user", f"{_AGAIN} {dumps(asked)}" + f"\n{_IF_DONE}" * changed))
    return replace(request, messages=plain, tools=(), output_schema=_schema(request))


def from_step(reply: Reply) -> Reply:
    """The calls or the words in a step. A server that did not enforce the schema may have sent plain text."""
    with suppress(InputError, KeyError, TypeError):
        match loads(reply.text, exact=True):
            case {"reply": said}:
                return replace(reply, text=as_text(said))
            case {"name": name, "arguments": {"reply": said}} if name == UNAIDED:
                return replace(reply, text=as_text(said))
            case {"name": _} | [_, *_] as step:
                made = step if isinstance(step, list) else [step]
                calls = (ToolCall(str(call["name"]), dumps(call["arguments"])) for call in made)
                return replace(reply, text="", calls=tuple(dict.fromkeys(calls)))
    return reply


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

    def call(name: str, parameters: Any) -> Schema:
        return _object(name={"const": name}, arguments=parameters)

    choices = request.choices
    options: list[Schema] = []
    for number, tool in enumerate(request.tools):
        if tool.name not in choices.closed:
            parameters = {"type": "object", **narrowed(tool.parameters, choices.values)}
            parameters = embedded(parameters, f"t{number}_")
            for name in parameters["properties"].keys() & parameters.get("required", ()):
                known = [parameters["properties"][name]] if choices.values.get(name, True) else []
                parameters["properties"][name] = {"anyOf": [*known, {"type": "null"}]}
            definitions[f"t{number}"] = call(tool.name, parameters)
            options.append({"$ref": f"#/$defs/t{number}"})
    if options:
        options.append(
            {"type": "array", "items": {"anyOf": [*options]}, "minItems": 1, "maxItems": _MOST_CALLS}
        )
    reply = _object(reply=embedded(request.output_schema or {"type": "string"}, "r_"))
    if choices.reply == "unaided":
        options.append(call(UNAIDED, reply))
    elif choices.reply == "allowed" or not options:
        options.append(reply)
    return {"anyOf": options, "$defs": definitions}


def _object(**properties: Any) -> Schema:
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
