"""What a model's next step may be, given the identifiers that are in hand.

A small model knows best what the user wants just after reading their message, so no tool is closed at first.
An identifier of which there is no sign can only be null. The model is then held to a lookup, and after that to
the change that it first chose. A value is limited to a list only then: a list that lacked the right value
would force a wrong one.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from kaopu.core.messages import Choices, Message, ToolSpec
from kaopu.core.schemas import alternatives, member
from kaopu.core.state import Call, Frame
from kaopu.core.values import dumps
from kaopu.runtime.agent import Agent
from kaopu.runtime.provenance import WANTING, Provenance, records
from kaopu.tools import BaseTool
from kaopu.tools.identifiers import KEYWORD, is_identifier, names_a_contact, names_a_record, snake_case

_MOST_VALUES = 200
_WORD = re.compile(r"#?[A-Za-z0-9](?:[\w-]*[A-Za-z0-9])?", re.ASCII)
# A word with a digit, or in capitals. A short figure, a date and a figure with its unit are not ones.
_ID_LIKE = re.compile(r"#\w.*|(?!\d{1,2}[a-z]+$|\d{4}-\d\d-)(?=.*\d).{4,64}|[A-Z]{5,12}")
_CONTACTS = {
    "mail|邮箱": re.compile(r"[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+", re.ASCII),
    "phone|mobile|电话|手机": re.compile(r"[+(]?\d[\d ()-]{5,20}\d"),
}


def choices_for(root: Agent, agent: Agent, frame: Frame, offered: Sequence[ToolSpec]) -> Choices:
    """For a server that enforces them."""
    tools = {spec.name: agent.tools[spec.name] for spec in offered}
    hand, made = _Hand(Provenance(root, frame), agent), [call for batch in frame.batches for call in batch]
    tried = {call.name for call in made if not call.error.startswith(WANTING)}
    stopped = [call for call in made if call.name not in tried]
    lacking = {name: names for name, tool in tools.items() if (names := hand.lacked_by(tool))}
    changes = {name for name, tool in tools.items() if tool.changes}
    untried = tools.keys() - changes - tried - lacking.keys()

    # Once a lookup has brought nothing that we can tell for the identifier, it may be a plain word.
    sources = {name: set(lookups_for(agent, name)) for names in lacking.values() for name in names}
    unfound = (name for name, found_by in sources.items() if found_by & untried and not found_by & tried)
    values = {**dict.fromkeys(unfound, ()), **hand.values_for(stopped)}
    owed = changes & {call.name for call in stopped}
    choices = Choices(
        frozenset(changes - owed if owed else ()), values, asked=frame.history[frame.request].content
    )

    if stopped and stopped[-1] in frame.calls:
        absent = {
            leaf.name for leaf in hand.provenance.wanting(agent, frame.calls) if not values.get(leaf.name)
        }
        if lookups := untried & {tool for name in absent for tool in lookups_for(agent, name)}:
            return replace(choices, closed=frozenset(tools.keys() - lookups), reply="barred")
        waiting = {name for name, tool in tools.items() if absent.intersection(_required(tool))}
        return replace(choices, closed=choices.closed | waiting)
    unaided = untried and not frame.corrections and all(call.fault for call in made)
    return replace(choices, reply="unaided") if unaided else choices


def repairs(root: Agent, agent: Agent, frame: Frame) -> dict[str, list[Any]]:
    """The values in hand for each parameter for which the model has just made one up."""
    stopped = [call for call in frame.calls if call.error.startswith(WANTING)]
    return _Hand(Provenance(root, frame), agent).values_for(stopped) if stopped else {}


def lookups_for(agent: Agent, parameter: str) -> list[str]:
    """The tools that may give a value for this parameter. Only the user knows the hour that suits them."""
    name = snake_case(parameter)
    is_record = names_a_record(name) or _is_listed_code(agent, name) or _is_listed(agent, name)
    tools = [tool for tool in agent.listed if not tool.changes and parameter not in _required(tool)]
    telling = [
        tool.name
        for tool in tools
        if name.split("_")[0] in dumps([tool.name, tool.spec.description, tool.result_schema]).lower()
    ]
    if is_record:
        return telling or [tool.name for tool in tools]
    return telling if names_a_contact(name) else []


class _Hand:
    """The identifiers that a frame's model has been given."""

    def __init__(self, provenance: Provenance, agent: Agent) -> None:
        self.provenance, self._agent = provenance, agent
        self._values: dict[str, list[Any]] = {}

    def lacked_by(self, tool: BaseTool[Any]) -> list[str]:
        """The tool's parameters that name a record, and for which there is no value."""
        return [name for name in self._records(tool) if not self._in_hand(name)]

    def values_for(self, calls: Sequence[Call]) -> dict[str, list[Any]]:
        """What is in hand for the records that these calls had wanted."""
        names = {
            name
            for call in calls
            if (tool := self._agent.tools.get(call.name))
            for name in self._records(tool)
        }
        wanted = {leaf.name for leaf in self.provenance.wanting(self._agent, calls)}
        found = {name: self._in_hand(name) for name in names & wanted}
        found |= {name: self._contacts(name) for name in wanted if names_a_contact(name)}
        # Where ids are plain words, the user's message may hold one that no list of ours would have.
        return {
            name: values
            for name, values in found.items()
            if 0 < len(values) <= _MOST_VALUES
            and not any(str(value).islower() and str(value).isalpha() for value in values)
        }

    def _contacts(self, parameter: str) -> list[str]:
        """Only the user's own: with none but the old number to choose, a model would "change" it to that."""
        shapes = [shape for kind, shape in _CONTACTS.items() if re.search(kind, parameter, re.IGNORECASE)]
        said = [passage.message.content for passage in self.provenance.said()]
        return [found for shape in shapes for text in said for found in shape.findall(text)]

    def _records(self, tool: BaseTool[Any]) -> Iterator[str]:
        schema = tool.parameters.schema
        for name in _required(tool):
            options = alternatives(member([schema], name), schema)
            unsaid = not any(KEYWORD in option or "enum" in option for option in options)
            named = is_identifier(name, options) or (unsaid and _is_listed_code(self._agent, name))
            if named and not names_a_contact(name):
                yield name

    def _in_hand(self, parameter: str) -> list[Any]:
        if parameter not in self._values:
            self._values[parameter] = list(dict.fromkeys(self._find(snake_case(parameter).removesuffix("s"))))
        return self._values[parameter]

    def _find(self, name: str) -> Iterator[Any]:
        noun, _, kind = name.rpartition("_")
        for passage in self.provenance.passages():
            message = passage.message
            if not (found := records(message) if passage.call else []):
                yield from _words(message)
                yield from re.findall(rf"(?i)\b{re.escape(noun or kind)} (\d{{1,3}})\b", message.content)
            # A bare "id" is that of the thing that its tool is about.
            keys = (
                {name, kind}
                if noun in snake_case(message.source) or not _is_listed(self._agent, noun)
                else {name}
            )
            for key, value in (entry for record in found for entry in record.items()):
                items = [
                    item
                    for item in (value if isinstance(value, list) else [value])
                    if type(item) in (str, int)
                ]
                if snake_case(key).removesuffix("s") in keys:
                    yield from items
                elif isinstance(
                    value, list | dict
                ):  # whatever it is called, it may be a list or a map of ids
                    unnamed = value if isinstance(value, dict) else items
                    yield from (item for item in (key, *unnamed) if _ID_LIKE.fullmatch(str(item)))


def _is_listed(agent: Agent, noun: str) -> bool:
    return bool(noun) and any(noun in snake_case(tool.name) for tool in agent.listed if not tool.changes)


def _is_listed_code(agent: Agent, parameter: str) -> bool:
    """A currency's code is common knowledge. The code of a thing that a tool lists is not."""
    noun, _, kind = snake_case(parameter).rpartition("_")
    return kind == "code" and _is_listed(agent, noun)


def _required(tool: BaseTool[Any]) -> Sequence[str]:
    required: Sequence[str] = tool.parameters.schema.get("required", ())
    return required


def _words(message: Message) -> list[str]:
    if "id-like" not in message.memo:
        message.memo["id-like"] = [
            word for word in _WORD.findall(message.content) if _ID_LIKE.fullmatch(word)
        ]
    words: list[str] = message.memo["id-like"]
    return words
