import itertools

import pytest

from kaopu import Agent, Answer, ConfigError, Refused, tool
from kaopu.core.events import PlanAdopted
from kaopu.core.messages import ToolCall
from kaopu.planning import Plan, Stage
from kaopu.testing import Call, ScriptedModel
from tests.runtime.kit import PAY, Bank, prompt


@tool
def search(query: str) -> list[str]:
    if query.startswith("broken"):
        raise Refused("down", "The index is offline.")
    return [] if query == "nothing" else [f"about {query}"]


@tool
def summarise(text: str) -> str:
    return text[:5]


DONE = Call("finish_stage", summary="ok")
STAGES = [
    {"name": "find", "goal": "Find sources", "tools": ["search"], "needs": ["search"]},
    {"name": "write", "goal": "Write"},
]


def replan(cause, name="other", tools=("search",)):
    return Call(
        "set_plan",
        stages=[{"name": name, "goal": "Another way", "tools": tools}],
        cause=cause,
        reason="because",
    )


async def run(start, script, *tools, **options):
    agent = Agent("a", ScriptedModel(script), tools=[search, summarise, *tools], max_steps=200, **options)
    chat = (await start(agent)).chat(user="u")
    return agent, chat, await chat.send("go")


async def causes(chat):
    return [entry.event.cause for entry in await chat.journal() if isinstance(entry.event, PlanAdopted)]


def cycle(*calls):
    return itertools.islice(itertools.cycle(calls), 200)


@pytest.mark.parametrize(
    "script",
    [
        lambda: cycle(Call("search", query="a")),
        lambda: cycle(Call("search", query="a"), Call("summarise", text="a")),
        lambda: cycle(*(Call("search", query=query) for query in "abcd")),
        lambda: cycle([Call("search", query="a"), Call("search", query="b")], Call("search", query="broken")),
        lambda: (ToolCall("search", '{"query":' + " " * n + '"a"}') for n in range(200)),
    ],
)
async def test_a_model_that_swings_or_loops_is_told_once_and_then_stopped(start, script):
    agent, _, failed = await run(start, script())
    assert failed.reason == "circling"
    assert failed.partial
    assert len(agent.models[0].requests) <= 12
    assert prompt(agent).count("brought nothing new") == 1


@pytest.mark.parametrize("cause", ["premise", "failures", "goal", None])
async def test_a_model_that_replans_at_every_step_is_stopped(start, cause):
    script = [Call("set_plan", stages=STAGES), *(replan(cause, f"try {n}") for n in range(199))]
    agent, chat, failed = await run(start, script, plan=Plan())
    assert failed.kind == "failed"
    assert len(agent.models[0].requests) <= 12
    assert await causes(chat) == ["proposed"]


async def test_a_healthy_long_run_and_declared_polling_are_left_alone(start):
    poll = tool(lambda: "still running", name="poll", polls=True)
    work = [
        call for n in range(60) for call in (Call("search", query=str(n)), Call("search", query="status"))
    ]
    agent, _, answer = await run(start, [*work, *[Call("poll")] * 50, "Done."], poll)
    assert answer == Answer("Done.")
    assert "brought nothing new" not in prompt(agent)


async def test_a_model_that_heeds_the_warning_goes_on(start):
    assert (await run(start, [*[Call("search", query="a")] * 3, Call("search", query="b"), "Done."]))[
        2
    ].text == "Done."


async def test_a_stage_allows_its_own_tools_and_ends_only_when_its_check_is_met(start):
    bank = Bank()
    found = Stage(
        "find",
        "Find sources",
        needs=[search],
        exit=lambda task: bool(task.artifacts["search"]) or "No sources yet.",
    )
    plan = Plan([found, Stage("pay", "Pay for them", ["pay"])])
    script = [
        PAY,
        DONE,
        Call("search", query="nothing"),
        DONE,
        [Call("search", query="x"), DONE, PAY, DONE],
        "Done.",
    ]
    agent, chat, answer = await run(start, script, bank.effect(confirm=False), plan=plan)
    assert "Stage: find. Goal: Find sources" in prompt(agent, 0)
    for told in ("not allowed in the stage 'find'", "still needs a result from: search", "No sources yet."):
        assert told in prompt(agent)
    assert len(bank.requests) == 1
    assert answer.text == "Done: pay (payee: 张三, amount: 12000)\nDone."
    assert [name for name, _ in (await chat.state()).task.finished] == ["find", "pay"]


@pytest.mark.parametrize(
    ("stages", "told"),
    [
        ([{"name": "a", "goal": "g", "tools": ["teleport"]}], "'teleport', and there is no such tool"),
        ([], "from 1 to 50 stages"),
        ([STAGES[1], STAGES[1]], "name of its own"),
    ],
)
async def test_a_bad_plan_is_a_correctable_error(start, stages, told):
    script = [
        [Call("set_plan", stages=stages), Call("search", query="x")],
        Call("set_plan", stages=STAGES),
        "Shall I go on?",
    ]
    agent, chat, _ = await run(start, script, plan=Plan())
    assert told in prompt(agent, 1)
    assert "about x" not in prompt(agent)
    assert await causes(chat) == ["proposed"]


def test_a_declared_plan_is_checked_at_once():
    with pytest.raises(ConfigError, match="teleport"):
        Agent("a", plan=Plan([Stage("go", "Go", ["teleport"])]))


async def test_failures_allow_a_replan_that_keeps_finished_work_and_is_capped(start):
    fail = lambda n: [Call("search", query=f"broken {n}.{k}") for k in range(3)]  # noqa: E731
    stages = [STAGES[0], {"name": "more", "goal": "More", "tools": ["search"]}]
    script = [Call("set_plan", stages=stages), [Call("search", query="x"), DONE]]
    script += [step for n in range(3) for step in (fail(n), replan("failures", f"way {n}"))]
    agent, chat, _ = await run(start, [*script, "What now?"], plan=Plan())
    assert await causes(chat) == ["proposed", "failures", "failures"]
    assert "which is the limit" in prompt(agent)
    task = (await chat.state()).task
    assert (task.finished, task.stage.name) == ([("find", "ok")], "way 1")


async def test_a_declared_premise_is_tested_by_code_and_declared_stages_cannot_be_dropped(start):
    bank = Bank()
    find = Stage(
        "find",
        "Find",
        [search],
        premise="Sources exist",
        holds=lambda task: task.artifacts.get("search") != [],
    )
    script = [
        replan("premise"),
        Call("search", query="nothing"),
        replan("premise", tools=["pay"]),
        replan("premise"),
        "Like this?",
    ]
    agent, chat, _ = await run(start, script, bank.effect(), plan=Plan([find, Stage("pay", "Pay", ["pay"])]))
    assert "its premise still holds" in prompt(agent)
    assert "pay changes things" in prompt(agent)
    assert [stage.name for stage in (await chat.state()).task.pending] == ["other", "find", "pay"]


async def test_a_plan_lasts_across_turns_and_the_user_can_change_its_goal(start):
    script = [Call("set_plan", stages=STAGES), "Which topic?", replan("goal"), "Like this?"]
    agent, chat, _ = await run(start, script, plan=Plan())
    await chat.send("something else entirely")
    assert "Stage: find" in prompt(agent, 2)
    assert await causes(chat) == ["proposed", "goal"]
    assert any("plan (goal): other. because" in note for step in await chat.replay() for note in step.notes)


async def test_the_model_is_shown_failures_calls_open_forms_and_the_budget(start):
    script = [PAY, Call("search", query="broken"), "Sorry."]
    agent, chat, _ = await run(start, script, Bank().effect())
    await chat.send("meanwhile, look this up")
    state = agent.models[0].requests[-1].messages[-1].content
    for fact in ("199 steps", "Waiting for the user", "The index is offline.", "search x1"):
        assert fact in state


@pytest.mark.parametrize("reworded", [False, True])
async def test_noise_in_a_result_or_a_reworded_query_is_nothing_new(start, reworded):
    clock = itertools.count()
    find = tool(lambda query: {"hits": [], "took_ms": next(clock)}, name="find")
    endings = ("".join(letters) for letters in itertools.product("abcdef", repeat=3))
    script = [Call("find", query=f"cheap flights to Oslo {ending if reworded else ''}") for ending in endings]
    agent, _, failed = await run(start, script, find)
    assert failed.reason == "circling"
    assert len(agent.models[0].requests) <= 12


async def test_working_through_a_list_with_equal_results_is_progress(start):
    find = tool(lambda query: [], name="find")
    names = ["".join(letters) for letters in itertools.product("abcde", repeat=2)]
    script = [
        *(Call("find", query=f"invoice number {n}") for n in range(25)),
        *(Call("find", query=name) for name in names),
    ]
    assert (await run(start, [*script, "None."], find))[2].text == "None."


async def test_an_early_answer_is_sent_back_and_a_timely_one_finishes_the_plan(start):
    plan = Plan([Stage("find", "Find", needs=[search]), Stage("write", "Write")])
    script = ["Made up.", [Call("search", query="x"), DONE], "Review.", "Guess.", "I cannot search today."]
    _, chat, answer = await run(start, script, plan=plan)
    assert answer == Answer("Review.")
    stuck = await chat.send("another review")
    assert (stuck.text, stuck.pending) == (
        "I cannot search today.\nStill to do: find, write.",
        ("find", "write"),
    )


def test_an_exit_check_that_could_never_be_awaited_is_refused():
    async def never(task): ...

    with pytest.raises(ConfigError, match="async"):
        Stage("a", "A", exit=never)


def test_bare_stages_are_refused_with_how_to_write_a_plan():
    with pytest.raises(ConfigError, match=r"Plan\(\[Stage"):
        Agent("a", plan=[Stage("find", "Find sources")])
