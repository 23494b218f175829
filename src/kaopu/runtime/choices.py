"""What a model's next step may be, given the identifiers that are in hand.

A tool that needs an identifier of which there is no sign waits until the lookups have been tried. A value is
limited to a list only after the model has made one up: a list that lacked the right value would force a wrong one.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Any

from kaopu.core.messages import Choices, Message, ToolSpec
from kaopu.core.schemas import alternatives
from kaopu.core.state import Frame
from kaopu.runtime.agent import Agent
from kaopu.runtime.provenance import MADE_UP, Provenance, records
from kaopu.tools import BaseTool
from kaopu.tools.identifiers import KEYWORD, is_identifier, names_a_contact, snake_case

_MOST_VALUES = 200
_WORD = re.compile(r"#?[A-Za-z0-9](?:[\w-]*[A-Za-z0-9])?", re.ASCII)
# A word with a digit, or in capitals. A short figure, a date and a figure with its unit are not ones.
_ID_LIKE = re.compile(r"#\w.*|(?!\d{1,2}[a-z]+$|\d{4}-\d\d-)(?=.*\d).{4,64}|[A-Z]{5,12}")


def choices_for(root: Agent, agent: Agent, frame: Frame, offered: Sequence[ToolSpec]) -> Choices:
    """For a server that enforces them."""
    tools = [agent.tools[spec.name] for spec in offered]
    hand, made = _Hand(Provenance(root, frame), tools), [call for batch in frame.batches for call in batch]
    tried = {call.name for call in made}
    untried = [t for t in tools if not (t.spec.changes or t.name in tried or any(hand.lacked_by(t)))]
    closed = {tool.name for tool in tools if any(hand.lacked_by(tool))} if untried else set()
    asked = frame.history[frame.request].content
    if not (values := repairs(root, agent, frame)):
        helped = frame.corrections or not untried or any(not call.fault for call in made)
        return Choices(frozenset(closed), reply="allowed" if helped else "unaided", asked=asked)
    # Barred from the change that it wanted, a small model makes another.
    closed |= {tool.name for tool in tools if tool.spec.changes} - {call.name for call in frame.calls}
    closed |= {tool.name for tool in tools if any(values.get(name) == [] for name in _required(tool))}
    findable = untried and any(not found and not names_a_contact(name) for name, found in values.items())
    return Choices(frozenset(closed), values, "barred" if findable else "allowed", asked)


def repairs(root: Agent, agent: Agent, frame: Frame) -> dict[str, list[Any]]:
    """The values in hand for each parameter for which the model has just made one up."""
    if not any(call.error.startswith(MADE_UP) for call in frame.calls):
        return {}
    provenance = Provenance(root, frame)
    hand = _Hand(provenance, agent.listed)
    found = {leaf.name: hand.values(leaf.name) for leaf in provenance.made_up(agent, frame.calls)}
    return {name: values for name, values in found.items() if len(values) <= _MOST_VALUES}


class _Hand:
    """The identifiers that a frame's model has been given."""

    def __init__(self, provenance: Provenance, tools: Sequence[BaseTool[Any]]) -> None:
        self._provenance = provenance
        self._lookups = [snake_case(tool.name) for tool in tools if not tool.spec.changes]
        self._values: dict[str, list[Any]] = {}

    def lacked_by(self, tool: BaseTool[Any]) -> Iterator[str]:
        """The tool's parameters that name a record, and for which there is no value."""
        schema = tool.parameters.schema
        for name in _required(tool):
            options = alternatives(schema.get("properties", {}).get(name), schema)
            noun, _, kind = snake_case(name).rpartition("_")
            # A currency's code is common knowledge. The code of a thing that a tool lists is not.
            listed = kind == "code" and self._is_listed(noun) and not any(KEYWORD in o for o in options)
            if (listed or is_identifier(name, options)) and not (names_a_contact(name) or self.values(name)):
                yield name

    def values(self, parameter: str) -> list[Any]:
        if parameter not in self._values:
            found = () if names_a_contact(parameter) else self._find(snake_case(parameter).removesuffix("s"))
            self._values[parameter] = list(dict.fromkeys(found))
        return self._values[parameter]

    def _find(self, name: str) -> Iterator[Any]:
        noun, _, kind = name.rpartition("_")
        for passage in self._provenance.passages():
            message = passage.message
            if not (found := records(message) if passage.call else []):
                yield from _words(message)
                yield from re.findall(rf"(?i)\b{re.escape(noun or kind)} (\d{{1,3}})\b", message.content)
            # A bare "id" is that of the thing that its tool is about.
            keys = {name, kind} if noun in snake_case(message.source) or not self._is_listed(noun) else {name}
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

    def _is_listed(self, noun: str) -> bool:
        return bool(noun) and any(noun in name for name in self._lookups)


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
