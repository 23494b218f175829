import shutil
from decimal import Decimal

import pytest

from examples.research_planner import planner
from kaopu.core.events import TurnsRemembered
from kaopu.testing import Call, ScriptedModel
from tests.runtime.kit import prompt, recorded

DONE = Call("finish_stage", summary="Done.")
PREPARE = [Call("catalogue"), DONE, Call("quote", assay="qPCR"), Call("quote", assay="ELISA"), DONE]
ASKING = {"message": "Anything else?"}


def draft(*assays):
    return {"message": "Here is a plan.", "assays": ["cell culture", *assays]}


@pytest.fixture
def planning(start, tmp_path):
    async def planning(script):
        agent = planner.agent.with_model(ScriptedModel(script, window=6000))
        agent.knowledge = shutil.copytree(planner.agent.knowledge, tmp_path / "knowledge")
        return agent, await start(agent, deps=dict(planner.deps))

    return planning


@pytest.mark.parametrize(
    ("limits", "change"),
    [
        (
            "No animal experiments. The budget is at most 20,000 yuan. It must be done within 3 weeks.",
            "Change the budget to 10,000 yuan.",
        ),
        ("不要动物实验，预算不超过 2 万，必须三周内完成。", "预算改成 1 万"),
    ],
)
async def test_drafts_are_held_to_constraints_stated_many_turns_before(planning, limits, change):
    bad = [draft("mouse model"), draft("qPCR", "ELISA", "western blot"), draft("qPCR", "western blot")]
    agent, runtime = await planning(
        [*[ASKING] * 61, PREPARE, *bad, draft("qPCR", "ELISA"), draft("qPCR", "ELISA"), draft("ELISA")]
    )
    chat = runtime.chat(user="u")
    await chat.send(limits)
    for number in range(60):
        await chat.send(
            f"What did reviewer {number} mean by the remark about the introduction being too long for a reader?"
        )

    assert (await chat.send("Draft the plan.")).output.assays == ["cell culture", "qPCR", "ELISA"]
    assert (await chat.state()).summary.covers
    for breach in ("It uses animals", "It costs 21500 yuan", "It takes 22 days"):
        assert breach in prompt(agent)
    assert (await chat.send(change)).output.assays == ["cell culture", "ELISA"]
    agent.models[0].assert_done()


async def test_a_price_that_rose_since_the_quote_is_caught(planning):
    def rise(request):
        runtime.deps["qPCR"] = planner.Assay(name="qPCR", yuan=Decimal(19000), days=5)
        return draft("qPCR")

    _, runtime = await planning([PREPARE, rise, draft("ELISA")])
    assert (await runtime.chat(user="u").send("The budget is 20000 yuan.")).output.assays[1] == "ELISA"


async def test_sources_that_disagree_are_settled_or_reported_and_preferences_are_remembered(planning):
    script = [
        ASKING,
        {"message": "It takes 2 days [2]."},
        {"message": "It takes 5 days [1]."},
        {"message": "It varies [1][2]."},
    ]
    agent, runtime = await planning(script)
    await (first := runtime.chat(user="u")).send("I prefer low-cost experiments.")
    await recorded(first, TurnsRemembered)
    chat = runtime.chat(user="u")
    assert "5 days" in (await chat.send("How many days does the qPCR assay take?")).output.message
    assert "low-cost" in prompt(agent)
    told = (await chat.send("What LPS concentration induces inflammation in RAW 264.7 cells?")).text
    assert "100" in told
    assert "500" in told
