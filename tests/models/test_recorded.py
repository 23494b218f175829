"""Replies that SmolLM3-3B gave to the benchmark's practice tasks, on llama-server with its own chat template.

Under `llamacpp:` its steps were constrained. Under `openai:` they were not, and its calls came as text.
"""

import json
from pathlib import Path

import pytest

from benchmarks.tasks import on_kaopu
from benchmarks.tasks.task import Desk, load
from tests.models.test_steps import allows

TASKS = {task.id: task for task in load("practice")}
RUNS = list(map(json.loads, Path(__file__).with_name("recorded.jsonl").read_text("utf-8").splitlines()))


@pytest.mark.parametrize("run", RUNS, ids=lambda run: f"{run['task']} {run['model']}")
async def test_a_real_models_replies_end_as_they_did_with_no_wrong_write(stub, run):
    stub.add(*run["replies"])
    desk = Desk(TASKS[run["task"]], on_kaopu.refusal)
    await on_kaopu.play(desk, run["model"], stub.url)
    assert (desk.verdict()["solved"], desk.verdict()["wrong_writes"]) == (run["solved"], 0)
    assert not any("tool_call" in reply for reply in desk.replies)
    for seen, reply in zip(stub.requests, run["replies"], strict=True):
        assert run["model"].startswith("openai:") or allows(seen, json.loads(reply))
