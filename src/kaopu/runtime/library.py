"""A runtime's memory, skills and knowledge, which share its embedder and its store.

Each is made on first use: the search brings numpy, and an agent that has none of them need not load it.
"""

from __future__ import annotations

import os
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING

from kaopu.core.clock import Clock
from kaopu.core.messages import ChatModel
from kaopu.runtime.agent import Agent
from kaopu.store import Database

if TYPE_CHECKING:
    from kaopu.evidence import Retriever
    from kaopu.memory import Memories
    from kaopu.runtime.skillset import SkillSet
    from kaopu.search import Embedder, Reranker


class Library:
    def __init__(
        self,
        database: Database,
        clock: Clock,
        embedder: str | Embedder | None,
        reranker: str | Reranker | ChatModel | None,
    ) -> None:
        self._database, self._clock = database, clock
        self.embedder: Embedder | None = None
        self.reranker: Reranker | None = None
        if embedder is not None or reranker is not None:
            from kaopu.search import load_embedder, load_reranker

            self.embedder = None if embedder is None else load_embedder(embedder, clock=clock)
            self.reranker = None if reranker is None else load_reranker(reranker, clock=clock)
        self._skills: dict[Agent, SkillSet] = {}
        self._knowledge: dict[Agent, Retriever] = {}

    async def prepare(self, agents: Iterable[Agent]) -> None:
        """Load, embed and ingest now, so that no user's first request waits for it."""
        for agent in agents:
            if agent.memory:
                _ = self.memories
            if skills := self.skills(agent):
                await skills.index.prepare()
            if ingest := getattr(self.knowledge(agent), "ingest", None):
                await ingest()

    @cached_property
    def memories(self) -> Memories:
        from kaopu.memory import Memories

        return Memories(self._database, self.embedder, self._clock)

    def skills(self, agent: Agent) -> SkillSet | None:
        if not agent.skills or not (self.embedder or self.reranker):
            return agent.skills
        if agent not in self._skills:
            from kaopu.search.stored import StoreCache

            cache = StoreCache(self._database)
            self._skills[agent] = agent.skills.searched_by(self.embedder, self.reranker, cache)
        return self._skills[agent]

    def knowledge(self, agent: Agent) -> Retriever | None:
        if not isinstance(agent.knowledge, str | os.PathLike):
            return agent.knowledge
        if agent not in self._knowledge:
            from kaopu.evidence import KnowledgeBase

            self._knowledge[agent] = KnowledgeBase(agent.knowledge, embedder=self.embedder, clock=self._clock)
        return self._knowledge[agent]
