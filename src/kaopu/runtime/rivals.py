"""Which of a user's effects a new one must wait for, or name on its form."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from sqlalchemy import Connection

from kaopu.core.events import EffectChecked
from kaopu.core.values import digest, dumps, gist
from kaopu.runtime.agent import Agent
from kaopu.store import effects
from kaopu.store.effects import Case, Identity
from kaopu.tools import EffectTool, Workflow


def identity(name: str, check: EffectChecked) -> Identity:
    """The fingerprint leaves out the parameters' names, which a deploy may change too."""
    values = sorted(gist(dumps(field.value)) for field in check.fields.values() if field.value is not None)
    return Identity(name, check.resource, check.basis or None, digest(values) if values else None)


def find(db: Connection, owner: str, new: Identity, declared: Collection[str]) -> list[tuple[Case, bool]]:
    """Each effect that the new one may repeat (True), or that only shares its resource (False)."""
    judged = ((case, _may_repeat(new, case, declared)) for case in effects.rivals(db, owner, new))
    return [(case, repeats) for case, repeats in judged if repeats or case.resource == new.resource != ""]


def _may_repeat(new: Identity, old: Case, declared: Collection[str]) -> bool:
    same_request = new.request is not None and old.request == new.request
    if old.name == new.name:
        return same_request or old.resource == new.resource or old.basis != new.basis
    # An effect that today's code does not declare may have been renamed to any of those that it does.
    return old.name not in declared or (same_request and old.attention is not None)


def declared_by(agents: Iterable[Agent]) -> frozenset[str]:
    """The names of the agents' effects, with those that are only steps or compensations."""
    tools = [tool for agent in agents for tool in agent.tools.values()]
    for tool in tools:
        if isinstance(tool, Workflow):
            tools += tool.tools.values()
        elif isinstance(tool, EffectTool) and tool.compensation:
            tools.append(tool.compensation)
    return frozenset(tool.name for tool in tools if isinstance(tool, EffectTool))
