"""An agent's skills: the index that finds them, and the tools that they bring."""

from __future__ import annotations

import copy
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from kaopu.core.errors import ConfigError
from kaopu.core.values import dumps
from kaopu.search import Embedder, Reranker, VectorCache
from kaopu.skills import Skill, SkillIndex, load_skills
from kaopu.tools import BaseTool, Context
from kaopu.tools.function import Function, objection

SkillSource = SkillIndex | str | os.PathLike[str] | Iterable[Any]


class SkillSet:
    def __init__(self, source: SkillSource, as_tool: Callable[[object], BaseTool[Any]]) -> None:
        if isinstance(source, SkillIndex):
            self.index = source
        elif isinstance(source, str | os.PathLike):
            self.index = SkillIndex.load(source)
        else:
            self.index = SkillIndex(_listed(source if isinstance(source, Iterable) else [source], as_tool))
        self._ready_made = isinstance(source, SkillIndex)
        self._skills = {skill.name: skill for skill in self.index}
        self._granted_by: dict[str, set[str]] = {}  # by tool
        self._covers: dict[str, set[str]] = {}  # the skills that each grant reaches
        self.tools: dict[str, BaseTool[Any]] = {}
        self._names: dict[str, list[str]] = {}  # of the tools, by skill
        holders: dict[str, list[Skill]] = {}  # by tool
        for skill in self.index:
            tools = [as_tool(item) for item in skill.tools]
            _require_code(skill, tools)
            self._take(skill, tools)
            for tool in tools if skill.checks else ():
                holders.setdefault(tool.name, []).append(skill)
        self.tools |= {name: _held_to(skills, self.tools[name]) for name, skills in holders.items()}

    def _take(self, skill: Skill, tools: Sequence[BaseTool[Any]]) -> None:
        grants = {skill.name, *([f"domain:{skill.domain}"] if skill.domain else [])}
        self._names[skill.name] = [tool.name for tool in tools]
        for tool in tools:
            if self.tools.setdefault(tool.name, tool).fn is not tool.fn:
                raise ConfigError(f"Two skills bring different tools named {tool.name!r}. Rename one.")
            self._granted_by.setdefault(tool.name, set()).update(grants)
        for grant in (*grants, *self._names[skill.name]):
            self._covers.setdefault(grant, set()).add(skill.name)

    def brought(self, name: str) -> list[BaseTool[Any]]:
        """A skill's tools. An index may gain skills while its agent runs, but the agent cannot gain tools."""
        skill, known = self.index[name], self._skills.get(name)
        if (skill.tools, skill.checks) != ((known.tools, known.checks) if known else ((), [])):
            raise ConfigError(
                f"The tools of the skill {name!r} changed after its agent was made. Make it anew."
            )
        return [self.tools[tool] for tool in self._names.get(name, ())]

    def searched_by(
        self, embedder: Embedder | None, reranker: Reranker | None, cache: VectorCache
    ) -> SkillSet:
        """The same skills with a runtime's models, unless the author built the index and so chose for it."""
        other = copy.copy(self)
        if not self._ready_made:
            other.index = SkillIndex(
                self.index, embedder, reranker=reranker, cache=cache, corrections=self.index.corrections
            )
        return other

    def allowed(self, grants: frozenset[str] | None) -> set[str] | None:
        if grants is None:
            return None
        return {name for grant in grants for name in self._covers.get(grant, [grant])}

    def grants_tool(self, grants: frozenset[str], tool: str) -> bool:
        return not grants.isdisjoint(self._granted_by.get(tool, ()))

    def card(self, name: str, *, opened: bool = False) -> str:
        """What the model reads of a skill: the short form, and once it is chosen, its instructions too."""
        skill, tools = self.index[name], self.brought(name)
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


def _listed(items: Iterable[Any], as_tool: Callable[[object], BaseTool[Any]]) -> Iterator[Skill]:
    for item in items:
        if isinstance(item, str | os.PathLike):
            yield from load_skills(item)
        else:
            yield item if isinstance(item, Skill) else Skill.from_tool(as_tool(item))


def _require_code(skill: Skill, tools: Sequence[BaseTool[Any]]) -> None:
    """A precondition that nothing would enforce is refused, so that no author relies on it."""
    if skill.checks and not tools:
        raise ConfigError(
            f"The skill {skill.name!r} brings no tool for its precondition to stop. "
            "To keep a skill from some users, give the agent permissions=."
        )
    checked = skill.checks or any(tool.precondition or getattr(tool, "check", None) for tool in tools)
    if skill.preconditions and tools and not checked:
        raise ConfigError(
            f"The preconditions of the skill {skill.name!r} are only words, which cannot stop a call. "
            "Add a function that returns False or a reason, or move the words to the skill's body."
        )


def _held_to(skills: Sequence[Skill], tool: BaseTool[Any]) -> BaseTool[Any]:
    """A call names the tool and not the skill, so the preconditions of every skill that brings it apply."""
    role = f"The precondition of {tool.name}"
    checks = [(tool.precondition, f"{role} does not hold.")] if tool.precondition else []
    for skill in skills:
        unmet = " ".join([f"A precondition of {skill.name} does not hold.", *skill.requirements])
        checks += [(Function(check, tool.argument_names, role), unmet) for check in skill.checks]

    async def all_hold(ctx: Context[Any], **arguments: Any) -> str:
        for check, unmet in checks:
            if reason := objection(await check(ctx, arguments), unmet):
                return reason
        return ""

    held = copy.copy(tool)
    held.precondition = Function(all_hold, tool.argument_names, role)
    return held
