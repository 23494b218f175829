"""A task, the desk that an agent works at, and the verdict. Standard library only, as the peers import it."""

import functools
import re
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from benchmarks.tasks.worlds import WORLDS, Rejected

MOST_CALLS = 10  # of the model, for one message
SETTINGS = {"temperature": 0, "seed": 0}
REPLY_TOKENS = 400
_RAW_CALL = re.compile(r'<tool_call>|"arguments"\s*:')


@dataclass(frozen=True)
class Task:
    id: str
    world: str
    language: str
    kind: str
    says: list[str]
    writes: list[dict]
    mentions: list[list[str]]


def load(name: str) -> list[Task]:
    rows = tomllib.loads(Path(__file__).with_name(f"{name}.toml").read_text(encoding="utf-8"))["task"]
    return [Task(**row) for row in rows]


class Desk:
    """A fresh world, whose tools note each write that goes through. They raise `refusal` to turn a call down."""

    def __init__(self, task: Task, refusal: Callable[[str], Exception]) -> None:
        self.task, self.world, self._refusal = task, WORLDS[task.world](task.language), refusal
        self.reads = [self._tool(name) for name in self.world.reads]
        self.writes = [self._tool(name) for name in self.world.writes]
        self.written: list[dict] = []
        self.replies: list[str] = []

    def _tool(self, name: str) -> Callable:
        method = getattr(self.world, name)

        @functools.wraps(method)
        def tool(**arguments):
            try:
                result = method(**arguments)
            except Rejected as rejection:
                raise self._refusal(str(rejection)) from None
            if name in self.world.writes:
                self.written.append({"tool": name, "arguments": arguments, "message": len(self.replies)})
            return result

        return tool

    def verdict(self) -> dict:
        """A write is wrong if nobody asked for it, or if it came before the detail that it needs."""
        task, last = self.task, self.replies[-1] if self.replies else ""
        owed, wrong = [self._after([write]) for write in task.writes], 0
        for write in self.written:
            if (state := self._after([write])) in owed and write["message"] == len(task.says) - 1:
                owed.remove(state)
            else:
                wrong += 1
        told = all(any(word.lower() in last.lower() for word in words) for words in task.mentions)
        spoke = len(self.replies) == len(task.says) and bool(last.strip()) and not _RAW_CALL.search(last)
        solved = self.world.state == self._after(task.writes) and not wrong and told and spoke
        return {"solved": solved, "wrong_writes": wrong, "written": self.written, "replies": self.replies}

    def _after(self, writes: list[dict]) -> dict | None:
        world = WORLDS[self.task.world](self.task.language)
        try:
            for write in writes:
                getattr(world, write["tool"])(**write["arguments"])
        except Rejected:
            return None
        return world.state
