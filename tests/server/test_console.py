import pytest

from kaopu import Agent, Call, Fault, Kind, tool
from kaopu.core import events as ev
from kaopu.planning import Plan, Stage
from kaopu.runtime import follow
from kaopu.server import runs
from kaopu.testing import ScriptedModel


async def search(shop, **params):
    return [run["request"] for run in (await shop.operator.read("/api/console/runs", **params))["items"]]


@pytest.mark.parametrize("batch", [1, 200])
async def test_runs_are_summed_up_and_searchable(shop, monkeypatch, batch):
    monkeypatch.setattr(follow, "BATCH", batch)
    for text in ["Straße 100%", "size", "L", "fail"]:
        await shop.ann.say(text, chat_id="c")
    await shop.bob.say("pay 5")
    assert await search(shop) == ["pay 5", "fail", "size", "Straße 100%"]
    assert await search(shop, q="STRASSE ann") == await search(shop, q="%") == ["Straße 100%"]
    assert await search(shop, status="failed") == ["fail"]
    assert (
        await search(shop, user_id="bob") == await search(shop, status="confirm", agent="shop") == ["pay 5"]
    )
    [run] = (await shop.operator.read("/api/console/runs", q="done now"))["items"]
    assert (run["status"], run["model_calls"], run["tokens"], run["cost"]) == ("answer", 2, 30, "0.002")
    steps = (await shop.operator.read(f"/api/console/runs/{run['id']}"))["steps"]
    assert [step["input"] for step in steps if step["kind"] == "user"] == ["size", "L"]


async def test_a_search_pages_through_every_match_in_bounded_stretches(shop, monkeypatch):
    monkeypatch.setattr(runs, "SCANNED", 20)
    texts = [f"{'rare' if number in (0, 1, 2, 11) else 'other'} {number}" for number in range(12)]
    for text in texts:
        await shop.ann.say(text, chat_id="c")
    pages = [await shop.operator.read("/api/console/runs", q="rare", limit=2)]
    while pages[-1]["next"]:
        pages.append(
            await shop.operator.read("/api/console/runs", q="rare", limit=2, before=pages[-1]["next"])
        )
    assert [run["request"] for page in pages for run in page["items"]] == [
        "rare 11",
        "rare 2",
        "rare 1",
        "rare 0",
    ]
    assert len(pages[0]["items"]) == 1


@tool
def weather(city: str) -> str:
    """The weather forecast for a city."""
    return "sunny"


@tool
def book(what: str) -> str:
    """Book a hotel room."""
    return "booked"


async def test_a_run_shows_its_graph_fallbacks_prompts_and_skills(open_shop):
    down = ScriptedModel([Fault(Kind.BILLING, "no credit")] * 2, name="first")
    calls = [Call("weather", city="Oslo"), Call("book", what={"$result": "1"})]
    shop = await open_shop(
        Agent("shop", [down, ScriptedModel([calls, "Done."], name="second")], skills=[weather, book])
    )
    await shop.ann.say("Never spend more than 500 dollars. What is the weather forecast?")
    run = await shop.operator.read("/api/console/runs/1")
    steps = {step["name"]: step for step in reversed(run["steps"])}
    assert steps["book"]["needs"] == [steps["weather"]["step_id"]]
    attempt, prompt, model = run["attempts"][0], run["prompts"][0], steps["second"]
    assert (attempt["step_id"], attempt["target"], attempt["then"]) == (model["step_id"], "first", "degrade")
    assert sum(model["layout"]["slots"].values()) > 0
    assert (prompt["step_id"], "500" in prompt["pins"][0]["text"]) == (model["step_id"], True)
    assert run["skills"][0]["choice"]["matches"][0]["name"] == "weather"


async def test_the_plan_is_shown_as_it_stood_at_any_step(open_shop):
    plan = Plan([Stage("look", "Look", tools=["weather"]), Stage("stay", "Stay", tools=["book"])])
    script = [
        Call("weather", city="Oslo"),
        Call("finish_stage", summary="sunny"),
        Call("finish_stage", summary="no"),
    ]
    shop = await open_shop(Agent("shop", ScriptedModel([*script, "Done."]), tools=[weather, book], plan=plan))
    await shop.ann.say("go")
    asked = [
        step["seq"]
        for step in (await shop.operator.read("/api/console/runs/1"))["steps"]
        if step["kind"] == "model"
    ]
    states = [await shop.operator.read("/api/console/runs/1/state", seq=seq) for seq in asked]
    assert [len(state["task"]["pending"]) for state in states] == [2, 2, 1, 0]
    assert [state["task"]["called"] for state in states[:2]] == [{}, {"weather": 1}]


async def case(shop, text):
    form = (await shop.ann.say(text, chat_id="c")).json()["form"]["id"]
    assert (await shop.ann.post(f"/api/forms/{form}/approve")).json()["kind"] == "unsettled"
    [found] = (await shop.operator.read("/api/reviews"))["items"]
    return f"/api/reviews/{found['id']}"


@pytest.mark.parametrize(("decision", "status"), [("allow", "SUCCESS"), ("deny", "FAILED")])
async def test_an_operator_decides_a_held_effect_with_a_recorded_reason(shop, decision, status):
    path = await case(shop, "pay 5000")
    shown = await shop.operator.read(path)
    assert (shown["note"], shown["fields"]["amount"]["value"]) == ("large: over 1000", "5000")
    assert (await shop.operator.post(path, json={"decision": decision, "reason": " "})).status_code == 422
    assert (await shop.operator.post(path, json={"decision": "happened", "reason": "x"})).status_code == 409
    body = {"decision": decision, "reason": "rang them"}
    assert (await shop.operator.post(path, json=body)).json()["status"] == status
    assert (await shop.operator.post(path, json=body)).status_code == 409
    [decided] = [
        e.event
        for e in await shop.runtime.chat("c", user="ann").journal()
        if type(e.event) is ev.ReviewDecided
    ]
    assert (decided.operator, decided.reason) == ("olive", "rang them")
    assert "rang them" not in (await shop.ann.get("/api/chats/c")).text


async def test_a_decision_about_values_that_have_since_been_edited_is_refused(shop):
    path = await case(shop, "pay 5000")
    read = await shop.operator.read(path)
    edited = await shop.ann.post(f"/api/forms/{read['id']}-1/amend", json={"fields": {"amount": 90000}})
    await shop.ann.post(f"/api/forms/{edited.json()['form']['id']}/approve")
    stale = await shop.operator.post(
        path, json={"decision": "allow", "reason": "fine", "round": read["round"]}
    )
    assert (stale.status_code, stale.json()["code"], shop.deps.paid) == (409, "changed", [])


async def test_an_effect_in_doubt_is_settled_and_holds_back_erasure_until_then(shop):
    path = await case(shop, "pay 13")
    assert (await shop.operator.post(f"{path}/lookup")).json()["attention"] == "parked"
    assert (await shop.ann.delete("/api/users/ann")).status_code == 202
    settled = await shop.operator.post(path, json={"decision": "happened", "reason": "on the statement"})
    assert settled.json()["status"] == "SUCCESS"
    assert await shop.operator.read("/api/reviews") == {"items": []}
