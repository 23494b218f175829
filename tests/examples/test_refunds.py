import shutil
from pathlib import Path

import pytest

from kaopu.acceptance import evaluate
from kaopu.core.events import TurnsRemembered
from kaopu.runtime.naming import named_agent
from kaopu.testing import Call, ScriptedModel
from tests.runtime.kit import prompt, recorded


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    """A copy, since the knowledge keeps a cache in its folder."""
    return shutil.copytree(
        Path(__file__).parents[2] / "examples/refunds", tmp_path_factory.mktemp("x") / "refunds"
    )


async def test_it_passes_its_gate(example):
    assert (await evaluate(example / "suite.yaml")).passed


async def test_a_preference_reaches_the_model_in_a_later_chat(example, start):
    agent, till = named_agent("shop.py", example)
    model = ScriptedModel(["Noted.", Call("refund", order="A100", to="store credit"), "Anything else?"])
    runtime = await start(agent := agent.with_model(model), deps=till)
    await (first := runtime.chat(user="demo")).send("I prefer store credit")
    await recorded(first, TurnsRemembered)
    form = await (chat := runtime.chat(user="demo")).send("The kettle leaks. It is order A100.")
    assert "I prefer store credit" in prompt(agent, 1)
    assert (await chat.approve(form.id)).text.startswith("Refunded $35 to your store credit.")
