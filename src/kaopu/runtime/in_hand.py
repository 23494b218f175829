"""The identifiers that a model has been given, the records that they belong to, and the tools that give more."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from kaopu.core.errors import InputError
from kaopu.core.messages import Message
from kaopu.core.schemas import alternatives, member
from kaopu.core.state import Call
from kaopu.core.values import dumps, loads
from kaopu.runtime.agent import Agent
from kaopu.runtime.provenance import Provenance, records
from kaopu.search.text import content_terms
from kaopu.tools import BaseTool
from kaopu.tools.identifiers import KEYWORD, is_identifier, names_a_contact, names_a_record, snake_case

Record = dict[str, Any]

_WORD = re.compile(r"#?[A-Za-z0-9](?:[\w-]*[A-Za-z0-9])?", re.ASCII)
# A word with a digit, or in capitals. A short figure, a date and a figure with its unit are not ones.
_ID_LIKE = re.compile(r"#\w.*|(?!\d{1,2}[a-z]+$|\d{4}-\d\d-)(?=.*\d).{4,64}|[A-Z]{5,12}")
_QUOTED_WORD = re.compile(r"""(["'`])[A-Za-z]+\1""")
_CONTACTS = {
    "mail|邮箱": re.compile(r"[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+", re.ASCII),
    "phone|mobile|电话|手机": re.compile(r"[+(]?\d[\d ()-]{5,20}\d"),
}


class InHand:
    """For each parameter, the values that it could have. Each comes with its record, or an empty one."""

    def __init__(self, provenance: Provenance, agent: Agent) -> None:
        self._provenance, self._agent = provenance, agent
        self._found: dict[str, dict[Any, Record]] = {}

    def __getitem__(self, parameter: str) -> dict[Any, Record]:
        if parameter not in self._found:
            found = self._found[parameter] = {}
            name = snake_case(parameter).removesuffix("s")
            for value, record in self._contacts(name) if names_a_contact(name) else self._identifiers(name):
                found[value] = found.get(value) or record
        return self._found[parameter]

    def lacked_by(self, tool: BaseTool[Any]) -> list[str]:
        """The tool's parameters that name a record, and for which there is no value."""
        names = naming_records(self._agent, tool)
        return [name for name in names if not (self[name] or _may_be_a_word(tool, name))]

    def _contacts(self, name: str) -> Iterator[tuple[Any, Record]]:
        """Only the user's own: with none but the old number to choose, a model would "change" it to that."""
        for shape in (shape for kind, shape in _CONTACTS.items() if re.search(kind, name)):
            for passage in self._provenance.said():
                yield from ((found, {}) for found in shape.findall(passage.message.content))

    def _identifiers(self, name: str) -> Iterator[tuple[Any, Record]]:
        noun, _, kind = name.rpartition("_")
        is_listed = _is_listed(self._agent, noun)
        for passage in self._provenance.passages():
            message = passage.message
            if not (found := records(message) if passage.call else []):
                numbered = re.findall(rf"(?i)\b{re.escape(noun or kind)} (\d{{1,3}})\b", message.content)
                yield from ((word, {}) for word in (*_id_like_words(message), *numbered))
            # A bare "id" is that of the thing that its tool is about.
            keys = {name} if is_listed and noun not in snake_case(message.source) else {name, kind}
            keys |= {"id", f"{name}_id"} if not noun and name in snake_case(message.source) else set()
            for record in found:
                for key, value in record.items():
                    if type(value) in (str, int) and snake_case(key) in keys:
                        yield value, record
                    elif isinstance(value, list | dict):  # by any name, it may be a list or a map of ids
                        named = snake_case(key).removesuffix("s") in keys
                        items = (item for item in (key, *value) if type(item) in (str, int))
                        yield from (
                            (i, {}) for i in items if _ID_LIKE.fullmatch(str(i)) or (named and i != key)
                        )


def naming_records(agent: Agent, tool: BaseTool[Any]) -> Iterator[str]:
    """The tool's required parameters that each name a record."""
    schema = tool.parameters.schema
    for name in required(tool):
        options = alternatives(member([schema], name), schema)
        unsaid = not any(KEYWORD in option or "enum" in option for option in options)
        if (
            is_identifier(name, options) or (unsaid and _is_listed_code(agent, name))
        ) and not names_a_contact(name):
            yield name


def misnamed(agent: Agent, call: Call) -> Iterator[str]:
    """The parameters of a refused change that hold mere words, where a tool lists such things: order="the kettle"."""
    if call.effect and call.fault not in ("", "rejected", "superseded", "denied"):
        with suppress(InputError, AttributeError):
            for name, value in loads(call.arguments).items():
                is_words = isinstance(value, str) and (" " in value or not _ID_LIKE.fullmatch(value))
                if is_words and _is_listed(agent, f"{snake_case(name)}s"):
                    yield name


def lookups_for(agent: Agent, parameter: str) -> list[str]:
    """The tools that are likeliest to give a value for this parameter. Only the user knows what hour suits them."""
    name = snake_case(parameter)
    is_record = names_a_record(name) or _is_listed_code(agent, name) or _is_listed(agent, name)
    if not (is_record or names_a_contact(name)):
        return []
    described = (member([tool.spec.parameters], parameter).get("description", "") for tool in agent.listed)
    wanted = terms_of(" ".join((name, *described))) - {"id", "number", "code"}
    lookups = [tool for tool in agent.listed if not tool.changes and parameter not in required(tool)]
    by_name = [tool.name for tool in lookups if wanted & terms_of(tool.name)]
    by_text = [
        tool.name for tool in lookups if wanted & terms_of(dumps([tool.spec.description, tool.result_schema]))
    ]
    return by_name or by_text or [tool.name for tool in lookups if is_record]


def required(tool: BaseTool[Any]) -> Sequence[str]:
    names: Sequence[str] = tool.parameters.schema.get("required", ())
    return names


def terms_of(text: str) -> set[str]:
    """Stems, and pairs of Chinese characters. One character is shared by chance."""
    return {term for term in content_terms(text[:2000]) if len(term) > 1}


def _may_be_a_word(tool: BaseTool[Any], parameter: str) -> bool:
    """People call an account by its name, and a description may give a value such as "primary"."""
    described = member([tool.spec.parameters], parameter).get("description", "")
    return bool(_QUOTED_WORD.search(f"{tool.spec.description} {described}")) or parameter.endswith("account")


def _is_listed(agent: Agent, noun: str) -> bool:
    return bool(noun) and any(noun in snake_case(tool.name) for tool in agent.listed if not tool.changes)


def _is_listed_code(agent: Agent, parameter: str) -> bool:
    """A currency's code is common knowledge. The code of a thing that a tool lists is not."""
    noun, _, kind = snake_case(parameter).rpartition("_")
    return kind == "code" and _is_listed(agent, noun)


def _id_like_words(message: Message) -> list[str]:
    if "id-like" not in message.memo:
        message.memo["id-like"] = [
            word for word in _WORD.findall(message.content) if _ID_LIKE.fullmatch(word)
        ]
    words: list[str] = message.memo["id-like"]
    return words
