"""An agent's skills: the index that finds them, and the tools that they bring."""

from __future__ import annotations

import copy
import os
from collections.abc import Callable, Iterable
from typing import Any

from kaopu.core.errors import ConfigError
from kaopu.core.values import dumps
from kaopu.search import Embedder, Reranker, VectorCache
from kaopu.skills import Skill, SkillIndex
from kaopu.tools import BaseTool

SkillSource = SkillIndex | str | os.PathLike[str] | Iterable[Any]


class SkillSet:
    def __init__(self, source: SkillSource, as_tool: Callable[[object], BaseTool[Any]]) -> None:
        self._as_tool = as_tool
        if isinstance(source, SkillIndex):
            self.index = source
        elif isinstance(source, str | os.PathLike):
            self.index = SkillIndex.load(source)
        else:
            self.index = SkillIndex(
                item if isinstance(item, Skill) else _skill(as_tool(item)) for item in source
            )
        self._source = source
        self.tools: dict[str, BaseTool[Any]] = {}
        self.brought: dict[str, list[BaseTool[Any]]] = {}  # by skill
        self._granted_by: dict[str, set[str]] = {}  # by tool
        self._covers: dict[str, set[str]] = {}  # the skills that each grant reaches
        for skill in self.index:
            self._take(skill)

    def _take(self, skill: Skill) -> None:
        grants = {skill.name, *([f"domain:{skill.domain}"] if skill.domain else [])}
        self.brought[skill.name] = [self._as_tool(item) for item in skill.tools]
        for tool in self.brought[skill.name]:
            if self.tools.setdefault(tool.name, tool).fn is not tool.fn:
                raise ConfigError(f"Two skills bring different tools named {tool.name!r}. Rename one.")
            self._granted_by.setdefault(tool.name, set()).update(grants)
        for grant in (*grants, *(tool.name for tool in self.brought[skill.name])):
            self._covers.setdefault(grant, set()).add(skill.name)

    def searched_by(
        self, embedder: Embedder | None, reranker: Reranker | None, cache: VectorCache
    ) -> SkillSet:
        """The same skills with a runtime's models, unless the author built the index and so chose for it."""
        other = copy.copy(self)
        if isinstance(self._source, str | os.PathLike):
            other.index = SkillIndex.load(self._source, embedder, reranker=reranker, cache=cache)
        elif not isinstance(self._source, SkillIndex):
            other.index = SkillIndex(self.index, embedder, reranker=reranker, cache=cache)
        return other

    def allowed(self, grants: frozenset[str] | None) -> set[str] | None:
        return None if grants is None else {name for grant in grants for name in self._covers.get(grant, ())}

    def grants_tool(self, grants: frozenset[str], tool: str) -> bool:
        return not grants.isdisjoint(self._granted_by.get(tool, ()))

    def card(self, name: str, *, opened: bool = False) -> str:
        """What the model reads of a skill: the short form, and once it is chosen, its instructions too."""
        skill, tools = self.index[name], self.brought.get(name, [])
        alone = len(tools) == 1 and tools[0].name == name
        lines = [skill.card(parameters=not tools)]
        for tool in tools:
            about = "Parameters" if alone else f"Tool {tool.name} ({tool.spec.description})"
            lines.append(f"{about}: {dumps(tool.spec.parameters)}")
        if opened or not (skill.body or skill.folder):
            lines.append(skill.instructions())
        else:
            lines.append("Read its instructions with open_skill before you use it.")
        return "\n".join(filter(None, lines))


def _skill(tool: BaseTool[Any]) -> Skill:
    return Skill(tool.name, tool.spec.description, tool.spec.parameters, tools=(tool,))
