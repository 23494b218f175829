"""Where a value in a model's call came from. An identifier that came from nowhere was made up."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from kaopu.core.errors import InputError, Kind
from kaopu.core.graph import unwrap
from kaopu.core.messages import Message, ToolCall
from kaopu.core.schemas import alternatives, member
from kaopu.core.state import Call, Frame
from kaopu.core.values import as_text, loads
from kaopu.runtime.agent import Agent
from kaopu.runtime.spellings import matcher
from kaopu.runtime.untrusted import holds_whole
from kaopu.tools import BaseTool
from kaopu.tools.identifiers import Leaf, is_identifier, leaves, names_a_contact, names_a_record

#: A form's field has the weakest source of any value in it.
SOURCES = ("said", "earlier", "instructed", "looked_up", "document", "remembered", "inferred")

#: How the runtime begins to tell a model that a value is missing, or was made up.
WANTING = "No call of that reply was run, for want of"

_LONGEST = 1000  # characters of a value that is looked for
_NO_RESULT = ("Error (", "Not ", "The user rejected", "This was not", "A later request")
_OUR_OWN_WORDS = f"Error ({Kind.BAD_ARGUMENTS})"


class Passage(NamedTuple):
    """Something that the model was given. `call` is the model's own call, if this is its result."""

    source: str
    message: Message
    call: ToolCall | None = None


class Provenance:
    """Looks values up in all that a frame's model has been given, the user's own words first."""

    def __init__(self, root: Agent, frame: Frame) -> None:
        self._frames = [frame]
        while frame.parent:
            self._frames.append(frame := frame.parent.frame)
        self._root = root

    def wanting(self, agent: Agent, calls: Iterable[Call | ToolCall]) -> list[Leaf]:
        """The identifiers in these calls that nobody gave, and with no value, the parameters that were left null."""
        found: list[Leaf] = []
        for name, arguments in (unwrap(ToolCall(call.name, call.arguments)) for call in calls):
            if tool := agent.tools.get(name):
                with suppress(InputError):  # reported when the call is validated
                    found += _left_null(tool, values := loads(arguments))
                    given = _leaves(tool, values)
                    found += [leaf for leaf in given if leaf.is_identifier and not self._find(leaf, tool)]
        # What was read from a picture cannot be checked. Its form says that it is the model's reading.
        pictured = found and any(passage.message.images for passage in self.said())
        return [leaf for leaf in found if not (pictured and leaf.value)]

    def sources(self, tool: BaseTool[Any], arguments: dict[str, Any]) -> dict[str, str]:
        """Where each argument came from."""
        text = self._frames[0].turn.said.text

        def source(name: str, value: Any) -> str:
            if holds_whole(text, value):
                return "said"
            parts = _leaves(tool, {name: value})
            found = [self._find(leaf, tool) or "inferred" for leaf in parts]
            return max(found, key=SOURCES.index, default="inferred")

        return {name: source(name, value) for name, value in arguments.items()}

    def said(self) -> Iterator[Passage]:
        """The user's messages, the latest first. What an inner agent was asked is another model's words."""
        return (Passage("said", m) for m in reversed(self._frames[-1].history) if m.role == "user")

    def results(self) -> Iterator[Passage]:
        """Tools' results, the latest first."""
        for frame in self._frames:
            pending: list[Message] = []  # results, until the reply that asked for them is reached
            for message in reversed(frame.history):
                if message.role == "tool" and _OUR_OWN_WORDS not in message.content[:1000]:
                    pending.append(message)
                elif message.role == "assistant":
                    calls = {call.id: call for call in message.calls}
                    yield from (Passage("looked_up", m, calls.get(m.call_id or "")) for m in pending)
                    pending.clear()

    def passages(self) -> Iterator[Passage]:
        """All that the model has been given."""
        yield from self.said()
        yield from self.results()
        for frame in self._frames:
            if agent := self._root.at(frame):
                yield Passage("instructed", Message("system", agent.instructions))
            yield from (Passage("instructed", m) for m in frame.history if m.role == "system")
            if read := frame.read:
                found = read.evidence.passages if read.evidence else ()
                yield from (Passage("document", Message("system", passage.text)) for passage in found)
                yield from (Passage("remembered", Message("system", item.text)) for item in read.memories)

    def _made(self, passage: Passage) -> bool:
        """Whether this is the result of a change that went through, after which the names that it used are real."""
        agent = self._root.at(self._frames[0])
        tool = passage.call and agent and agent.tools.get(unwrap(passage.call)[0])
        return bool(tool and tool.changes and not passage.message.content.startswith(_NO_RESULT))

    def _find(self, leaf: Leaf, tool: BaseTool[Any]) -> str | None:
        text = as_text(leaf.value)
        if len(text) > _LONGEST:
            return None
        about = f"{tool.spec.description} {_descriptions(tool.spec.parameters)}" if leaf.is_identifier else ""
        holds = matcher(leaf, about)
        for passage in self.passages():
            latest = passage.source == "said" and passage.message.content == self._frames[0].turn.said.text
            if not (latest or leaf.is_identifier or len(text) > 1):
                break  # one digit stands in any text, by chance
            if passage.call and leaf.is_identifier and self._made(passage):
                passage = Passage(
                    passage.source, Message("tool", f"{passage.call.arguments} {passage.message.content}")
                )
            if holds(passage.message) and not _is_echo(passage, holds):
                return (
                    "earlier"
                    if passage.source == "said" and not (latest or leaf.is_identifier)
                    else passage.source
                )
        # A tool's description may name real values, such as "primary". One with digits is an example.
        return "instructed" if text.isalpha() and holds(Message("system", about)) else None


def records(message: Message) -> list[dict[str, Any]]:
    """Every JSON object in a tool's result, at any depth."""
    if "records" not in message.memo:
        found: list[dict[str, Any]] = []
        values = []
        with suppress(InputError):
            values = [loads(message.content.rpartition("\n")[2])]
        for value in values:
            found += [value] if isinstance(value, dict) else []
            values += value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
        message.memo["records"] = found
    return list(message.memo["records"])


def _leaves(tool: BaseTool[Any], arguments: Any) -> Iterator[Leaf]:
    schema = tool.parameters.schema
    return leaves(arguments, schema, schema, writes=tool.changes)


def _left_null(tool: BaseTool[Any], arguments: Any) -> Iterator[Leaf]:
    schema = tool.parameters.schema
    for name in schema.get("required", ()) if isinstance(arguments, dict) else ():
        if arguments.get(name, "") is None:
            options = alternatives(member([schema], name), schema)
            if all(option.get("type") not in ("null", None) for option in options):
                yield Leaf(name, "", is_identifier(name, options))


def _is_echo(passage: Passage, holds: Callable[[Message], bool]) -> bool:
    """Whether a result only repeats the model's own words, as in "nothing found for H12345"."""
    if not (passage.call and holds(Message("assistant", unwrap(passage.call)[1]))):
        return False
    named = (
        value
        for record in records(passage.message)
        for name, value in record.items()
        if names_a_record(name) or names_a_contact(name)
    )
    return not holds(Message("tool", as_text(list(named))))


def _descriptions(schema: Any) -> str:
    if not isinstance(schema, dict):
        return ""
    return " ".join(
        part if name in ("description", "pattern") and isinstance(part, str) else _descriptions(part)
        for name, part in schema.items()
    )
