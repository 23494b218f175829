"""What the checks on a model's calls cost a capable model, and which of its wrong writes they stop.

    python -m benchmarks.capable_model FOLDER

FOLDER has recorded chats of τ-bench's airline agent (Yao, Shinn, Razavi and Narasimhan, 2024; MIT):
`policy.md`, `tools.jsonl` and `chats.jsonl`. Each chat is played through a runtime, with the recorded replies
and results. A call that never reaches its tool was stopped, and a reply that is not shown was sent back:
either costs one more call of the model, unless the tool had refused that call anyway.
"""

import asyncio
import json
import sys
from collections import Counter, deque
from pathlib import Path

from kaopu import Agent, Call, Confirm, Refused, Runtime, effect, tool
from kaopu.core.messages import Reply, ToolCall
from kaopu.tools.parameters import Schema


class Recording:
    """The model and the tools of one chat."""

    name, window, scripted = "recorded", 128_000, True

    def __init__(self, messages: list[dict]) -> None:
        self.left = deque(messages)
        self.stopped: list[tuple[dict, str, str]] = []  # a call, its recorded result, and why
        self.sent_back = 0
        self._call: dict = {}

    async def complete(self, request, on_text=None) -> Reply:
        if self.left and self.left[0]["role"] == "tool":
            why = next(message.content for message in reversed(request.messages) if message.role == "tool")
            self.stopped.append((self._call, self.left[0]["content"], why))
            return Reply(calls=(Call("go_on"),))  # the rest of the recording has seen that result
        if not self.left or self.left[0]["role"] == "user":
            self.sent_back += not self._call
            return Reply("…")
        message = self.left.popleft()
        calls = [call["function"] for call in message.get("tool_calls") or ()]
        self._call = calls[0] if calls else {}
        return Reply(message["content"] or "", tuple(ToolCall(c["name"], c["arguments"]) for c in calls))

    def go_on(self) -> str:
        return self.left.popleft()["content"]

    def tool(self, spec: dict):
        async def run(**_):
            if (result := self.go_on()).startswith("Error"):
                raise Refused("error", result)
            return result

        options = {"name": spec["name"], "description": spec["description"]}
        return (effect if spec["writes"] else tool)(run, parameters=Schema(spec["parameters"]), **options)


async def play(chat: dict, policy: str, specs: list[dict]) -> tuple[Recording, int]:
    recording, turns = Recording(chat["messages"]), 0
    tools = [*map(recording.tool, specs), tool(recording.go_on)]
    agent = Agent("airline", recording, instructions=policy, tools=tools)
    async with Runtime(agent, store="sqlite://") as runtime:
        talk = runtime.chat(user="customer")
        while len(recording.left) > 1:
            message = recording.left.popleft()
            if message["role"] != "user":  # the runtime ended the turn before the model did
                recording.sent_back += message["role"] == "assistant" and not message.get("tool_calls")
                continue
            outcome, turns = await talk.send(message["content"]), turns + 1
            while isinstance(outcome, Confirm):
                outcome = await talk.approve(outcome.id)
    return recording, turns


def wrong_writes(chat: dict, writes: set[str]) -> list[dict]:
    """The writes that went through, and that the source's answer does not have."""
    right, wrong = [(call["name"], call["kwargs"]) for call in chat["right_calls"]], []
    for message, result in zip(chat["messages"], chat["messages"][1:], strict=False):
        for call in (entry["function"] for entry in message.get("tool_calls") or ()):
            if call["name"] in writes and not result["content"].startswith("Error"):
                made = call["name"], json.loads(call["arguments"])
                right.remove(made) if made in right else wrong.append(call)
    return wrong


async def main(folder: Path) -> None:
    def rows(name: str) -> list[dict]:
        return [json.loads(line) for line in (folder / name).read_text(encoding="utf-8").splitlines()]

    specs, policy = rows("tools.jsonl"), (folder / "policy.md").read_text(encoding="utf-8")
    writes, totals = {spec["name"] for spec in specs if spec["writes"]}, {True: Counter(), False: Counter()}
    for chat in rows("chats.jsonl"):
        recording, turns = await play(chat, policy, specs)
        wrong = [] if chat["solved"] else wrong_writes(chat, writes)
        refused = sum(result.startswith("Error") for _, result, _ in recording.stopped)
        totals[chat["solved"]].update(
            {
                "chats": 1,
                "turns": turns,
                "extra calls": len(recording.stopped) - refused + recording.sent_back,
                "stopped calls that the tool refused too": refused,
                "wrong writes": len(wrong),
                "wrong writes stopped": sum(any(call is w for w in wrong) for call, *_ in recording.stopped),
            }
        )
        for call, result, why in recording.stopped:
            print(chat["id"], "solved" * chat["solved"], call["name"], repr(why[:200]), repr(result[:60]))
    for solved, counts in totals.items():
        print("Solved:" if solved else "Unsolved:", ", ".join(f"{n} {label}" for label, n in counts.items()))


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1])))
