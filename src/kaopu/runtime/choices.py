"""What a model's next step may be, on a server that can hold it to a schema.

A small model knows best what the user wants just after reading their message, so no tool is closed at first.
An identifier of which there is no sign can only be null. The model is then held to a lookup, and after that to
the change that it first chose. A value is limited to a list only then: a list that lacked the right value
would force a wrong one.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Any

from kaopu.context.trust import data, defuse
from kaopu.core.messages import Choices, Request
from kaopu.core.phrases import language_of
from kaopu.core.schemas import member
from kaopu.core.state import Call, Frame
from kaopu.core.task import HOUSEKEEPING
from kaopu.core.values import as_text, dumps
from kaopu.models.steps import wants_no_change
from kaopu.runtime.agent import Agent
from kaopu.runtime.in_hand import InHand, Record, lookups_for, misnamed, naming_records, required, terms_of
from kaopu.runtime.provenance import WANTING, Provenance, records
from kaopu.tools import Tool
from kaopu.tools.identifiers import names_a_contact

_MOST_VALUES = 200
_MOST_FORCED = 2  # lookups in a turn
_MOST_LABELS = 3
_LONGEST_REPEATED = 400  # characters of a message, and of the rows that match it
# This decides only whether the model is asked if a change is wanted, and never the answer.
_MAY_HOLD_BACK = re.compile(r"(?:\b(?:not|never|no)|n['’]t)\b|[?？不别別没沒吗嗎]", re.IGNORECASE)
_NUMERAL = re.compile(
    r"\d|[〇一二两三四五六七八九十半俩]|中午|\b(?:one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve"
    r"|\w+teen|\w+ty|hundred|thousand|dozen|half|couple|noon|midday|all|full)\b",
    re.IGNORECASE,
)


def choices_for(root: Agent, agent: Agent, frame: Frame, request: Request) -> Choices:
    tools = {spec.name: agent.tools[spec.name] for spec in request.tools}
    provenance, made = Provenance(root, frame), [call for batch in frame.batches for call in batch]
    hand, asked = InHand(provenance, agent), frame.history[frame.request].content
    tried = {call.name for call in made if not call.error.startswith(WANTING)}
    stopped = [call for call in made if call.name not in tried]
    lacking = {name: names for name, tool in tools.items() if (names := hand.lacked_by(tool))}
    changes = {name for name, tool in tools.items() if tool.changes}
    untried = tools.keys() - changes - tried - lacking.keys()

    # Once a lookup has brought nothing that we can tell for the identifier, it may be a plain word.
    sources = {name: set(lookups_for(agent, name)) for names in lacking.values() for name in names}
    unfound = [name for name, found_by in sources.items() if found_by & untried and not found_by & tried]
    values: dict[str, Sequence[Any]] = dict.fromkeys([*unfound, *_guessed(provenance, agent, stopped)], ())
    for name in _listable(provenance, hand, agent, stopped):
        values[name] = _labelled(name, hand[name], asked)
    refused = {name for call in made for name in misnamed(agent, call)}
    for name in refused:
        if 0 < len(found := {value: row for value, row in hand[name].items() if row}) <= _MOST_VALUES:
            values[name] = _labelled(name, found, asked)
    # If there turns out to be no such record, another change may be right, such as making one.
    is_void = any(not call.fault and call.result in ([], {}, None) for call in frame.calls)
    owed = set() if is_void else changes & {call.name for call in stopped}
    closed = changes if wants_no_change(frame.history[frame.request :]) else changes - owed if owed else set()
    choices = Choices(frozenset((*closed, *_spent(agent, frame, made))), values)

    def giving(names: Iterable[str]) -> set[str]:
        return untried & {tool for name in names for tool in lookups_for(agent, name)}

    def held_to(lookups: set[str]) -> Choices:
        return replace(choices, closed=frozenset(tools.keys() - lookups), reply="barred")

    if lookups := giving(refused - values.keys()):
        return held_to(lookups)
    if stopped and stopped[-1] in frame.calls:
        absent = {leaf.name for leaf in provenance.wanting(agent, frame.calls) if not values.get(leaf.name)}
        lookups = giving(absent) or (untried if absent & sources.keys() else set())
        if lookups and len(tried) < _MOST_FORCED:
            return held_to(lookups)
        waiting = {name for name, tool in tools.items() if absent.intersection(required(tool))}
        return replace(choices, closed=choices.closed | waiting | (tried - changes))
    unaided = untried and not frame.corrections and all(call.fault for call in made)
    in_doubt = bool(changes and not made and _MAY_HOLD_BACK.search(asked))
    return replace(choices, reply="unaided" if unaided else "allowed", asks_if_wanted=in_doubt)


def repairs(root: Agent, agent: Agent, frame: Frame) -> dict[str, list[Any]]:
    """The values in hand for each parameter for which the model has just made one up."""
    if not (stopped := [call for call in frame.calls if call.error.startswith(WANTING)]):
        return {}
    hand = InHand(provenance := Provenance(root, frame), agent)
    return {name: [*hand[name]] for name in _listable(provenance, hand, agent, stopped)}


def reminder(frame: Frame) -> str:
    """The user's message again, after results. A small model acts on what it has read last, or on the first row."""
    asked, calls = frame.history[frame.request].content, frame.calls
    if not calls or len(asked) > _LONGEST_REPEATED:
        return ""
    again = f"My message was: {defuse(dumps(asked))}"
    if any(call.effect or call.child for call in calls):
        return f"{again}\nIf that is all done now, reply."
    since = frame.history[frame.request :]
    if wants_no_change(since):
        again += "\nAnswer it."
    rows = [row for message in since if message.role == "tool" for row in records(message)][-_MOST_VALUES:]
    matching = "\n".join(dumps(row) for row, shared in zip(rows, _shared(rows, asked), strict=True) if shared)
    if not 0 < len(matching) <= _LONGEST_REPEATED:
        return again
    return f"{data('rows with words of my message', matching)}\n{again}"


def _spent(agent: Agent, frame: Frame, made: Sequence[Call]) -> Iterator[str]:
    """The lookups that have nothing more to give until something changes: they take no argument, or were repeated."""
    for call in takewhile(
        lambda call: not (call.effect or call.child or call.name in HOUSEKEEPING), reversed(made)
    ):
        tool, repeated = agent.tools.get(call.name), frame.novelty.stale >= 1 and call in frame.calls
        if (
            isinstance(tool, Tool)
            and not (call.fault or tool.polls)
            and (repeated or not tool.argument_names)
        ):
            yield tool.name


def _listable(provenance: Provenance, hand: InHand, agent: Agent, stopped: Sequence[Call]) -> Iterator[str]:
    """The parameters that these calls had wanted, and whose values in hand we can list."""
    tools = (agent.tools[call.name] for call in stopped if call.name in agent.tools)
    named = {name for tool in tools for name in naming_records(agent, tool)}
    for name in dict.fromkeys(leaf.name for leaf in provenance.wanting(agent, stopped)):
        # Where ids are plain words, the user's message may hold one that no list of ours would have.
        is_word = any(re.fullmatch("[a-z]+", str(value)) for value in hand[name])
        if (name in named or names_a_contact(name)) and 0 < len(hand[name]) <= _MOST_VALUES and not is_word:
            yield name


def _guessed(provenance: Provenance, agent: Agent, stopped: Sequence[Call]) -> Iterator[str]:
    """What a model that has slipped would have to guess for its change: a figure or an option that nobody named."""
    for tool in (tool for call in stopped if (tool := agent.tools.get(call.name)) and tool.changes):
        said = " ".join(passage.message.content for passage in provenance.said())
        results = " ".join(passage.message.content for passage in provenance.results())
        for name in set(required(tool)) - {*naming_records(agent, tool)}:
            schema = member([tool.parameters.schema], name)
            options = " ".join(option for option in schema.get("enum", ()) if isinstance(option, str))
            # Options in one language are named in another with words that we cannot match.
            comparable = options and language_of(options, "en") == language_of(said, "en")
            no_option = comparable and not terms_of(options) & terms_of(said)
            no_figure = schema.get("type") == "integer" and not _NUMERAL.search(said)
            if (no_option or no_figure) and name not in results:
                yield name


def _labelled(name: str, found: dict[Any, Record], asked: str) -> list[Any]:
    """Each id after the fields that tell its record from the others, led by those in which the user's words stand.

    A small model that is asked for the id alone copies the first one.
    """
    rows = [record for record in found.values() if record]
    columns = {key: [row.get(key) for row in rows] for key in rows[0]} if rows else {}
    telling = {
        key: sum(_shared(cells, asked))
        for key, cells in columns.items()
        if all(isinstance(cell, str) and len(cell) <= 80 for cell in cells)
        and len(set(cells)) > 1
        and not all(cell in found for cell in cells)
    }
    labels: list[str] = []
    for key in sorted(telling, key=lambda key: not telling[key])[:_MOST_LABELS]:
        if len({tuple(row[label] for label in labels) for row in rows}) < len(rows):
            labels.append(key)
    return [
        {**{key: record[key] for key in labels}, name: value} if record and labels else value
        for value, record in found.items()
    ]


def _shared(rows: Sequence[Any], asked: str) -> list[int]:
    """For each row, how many words it has of the message that at most half of the rows have."""
    wanted = terms_of(asked)
    shared = [wanted & terms_of(as_text([*row.values()] if isinstance(row, dict) else row)) for row in rows]
    counts = Counter(term for terms in shared for term in terms)
    return [sum(2 * counts[term] <= len(rows) for term in terms) for terms in shared]
