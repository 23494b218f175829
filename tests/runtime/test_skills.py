import pytest

from kaopu import Agent, ConfigError, Refused, tool
from kaopu.context import count_tokens
from kaopu.core.events import SkillsShown
from kaopu.skills import Skill, SkillIndex
from kaopu.testing import Call, ScriptedModel
from tests.runtime.kit import PAY, Bank, prompt


@tool
def weather(city: str) -> str:
    """查询城市的天气预报、气温和降雨"""
    return f"{city} 晴"


@tool
def air(city: str) -> str:
    """查询城市的空气质量和污染指数"""
    return f"{city} 良"


def crowd(count):
    schema = {
        "type": "object",
        "properties": {"id": {"type": "string", "description": "The record to work on."}},
    }
    return [
        Skill(f"job_{n}", f"Handles the chore number{n} for team{n % 37}, start to finish.", schema)
        for n in range(count)
    ]


async def choices(chat):
    return [entry.event.choice for entry in await chat.journal() if isinstance(entry.event, SkillsShown)]


async def test_a_request_carries_a_few_cards_and_the_prefix_holds(start):
    skills = [weather, air, *crowd(1000)]
    use = Call("use_skill", name="weather", arguments={"city": "北京"})
    agent = Agent(
        "a", ScriptedModel([use, "晴。", Call("weather", city="上海"), "也晴。"]), skills=skills, memory=False
    )
    chat = (await start(agent)).chat(user="u")
    await chat.send("北京天气怎么样")
    await chat.send("那上海呢")
    requests = agent.models[0].requests
    assert "北京 晴" in prompt(agent)
    assert "上海 晴" in prompt(agent)
    assert prompt(agent).count("查询城市的天气预报") == 1
    assert [choice["picked"] for choice in await choices(chat)] == [["weather"]] * 2
    assert count_tokens(prompt(agent, 0)) < 0.03 * sum(count_tokens(skill.card()) for skill in skills[2:])
    assert requests[-1].messages[: len(requests[0].messages)] == requests[0].messages
    assert requests[-1].tools == requests[0].tools


async def test_when_nothing_fits_the_model_is_told_and_can_search_again(start):
    agent = Agent("a", ScriptedModel([Call("find_skills", query="空气质量"), "OK."]), skills=[weather, air])
    await (await start(agent)).chat(user="u").send("my lungs hurt")
    assert "No skill clearly fits" in prompt(agent, 0)
    assert "污染指数" not in prompt(agent, 0)
    assert "污染指数" in prompt(agent, 1)


async def test_with_no_model_a_clear_pick_runs_and_a_tie_is_asked_about(start):
    hours = tool(lambda: "9 to 5", name="hours", description="Opening hours of the shop")
    twins = [Skill(name, f"Reset the password ({name})") for name in ("mail", "wifi")]
    chat = (await start(Agent("a", skills=[hours, *twins]))).chat(user="u")
    assert (await chat.send("what are the shop's opening hours")).text == "9 to 5"
    assert (await chat.send("reset the password")).text.count("- Reset the password") == 2


async def test_a_body_is_shown_when_chosen_and_its_files_on_demand_within_its_folder(start, tmp_path):
    folder = tmp_path / "skills" / "pdf-forms"
    folder.mkdir(parents=True)
    (folder / "SKILL.md").write_text(
        "---\nname: pdf-forms\ndescription: Fill in PDF forms\n---\nFlatten it last.\n"
    )
    (folder / "fields.md").write_text("Checkboxes take /Yes.")
    (tmp_path / "skills" / "secret.txt").write_text("the vault code")
    opens = [Call("open_skill", name="pdf-forms", file=file) for file in ("fields.md", "../secret.txt")]
    agent = Agent("a", ScriptedModel([opens, "OK."]), skills=tmp_path / "skills")
    await (await start(agent)).chat(user="u").send("fill in this PDF form")
    assert "Flatten it last." in prompt(agent, 0)
    assert "Checkboxes" not in prompt(agent, 0)
    assert "Checkboxes take /Yes." in prompt(agent)
    assert "vault" not in prompt(agent)


@pytest.mark.parametrize(("user", "allowed"), [("boss", True), ("clerk", True), ("guest", False)])
async def test_permissions_narrow_what_is_offered_and_hold_at_the_call(start, user, allowed):
    bank = Bank()
    script = [[PAY, Call("air", city="北京"), Call("open_skill", name="空气")], "OK."]
    agent = Agent(
        "a",
        ScriptedModel(script),
        tools=[bank.effect(confirm=False)],
        skills=[weather, Skill("空气", "污染指数", domain="health", tools=[air])],
        permissions={"boss": ["*"], "clerk": ["pay", "domain:health"], "*": ["weather"]},
    )
    await (await start(agent)).chat(user=user).send("北京污染指数多少")
    assert ("pay" in [spec.name for spec in agent.models[0].requests[0].tools]) == allowed
    assert (len(bank.paid), "北京 良" in prompt(agent), "Tool air" in prompt(agent)) == (allowed,) * 3


async def test_a_permission_withdrawn_after_the_form_stops_the_effect(start):
    bank, granted = Bank(), ["pay"]
    agent = Agent("a", tools=[bank.effect()], routes=[lambda text: PAY], permissions=lambda ctx: granted)
    chat = (await start(agent)).chat(user="u")
    form = await chat.send("pay")
    granted.clear()
    assert (await chat.approve(form.id)).reason == "permission"
    assert not bank.requests


async def test_a_wrong_pick_is_stopped_by_the_schema_or_the_precondition(start):
    ran = []

    def delivered(order):
        if order != 1:
            raise Refused("state", "Only a delivered order can be refunded.")

    @tool(precondition=delivered)
    def refund(order: int):
        ran.append(order)

    calls = [
        Call("use_skill", name="refund", arguments=given)
        for given in ({"city": "x"}, {"order": 2}, {"order": 1})
    ]
    agent = Agent("a", ScriptedModel([calls, "OK."]), skills=[refund])
    await (await start(agent)).chat(user="u").send("refund")
    assert ran == [1]
    assert "Only a delivered order" in prompt(agent)


def refunding(ran, **options):
    def refund(order: int) -> str:
        """Refund an order."""
        ran.append(order)
        return "Refunded."

    return tool(refund, **options)


async def test_a_skills_preconditions_stop_its_tool_and_so_does_the_tools_own(start):
    def delivered(order):
        """The order has been delivered."""
        return order < 3

    async def own(ctx, order):
        return None if order != 2 else f"That is not an order of {ctx.user}."

    ran = []
    refund = refunding(ran, precondition=lambda order: order > 0)
    skills = [
        Skill.from_tool(refund, preconditions=delivered),
        Skill("returns", "", preconditions=[own], tools=refund),
    ]
    agent = Agent("a", ScriptedModel([[Call("refund", order=n) for n in range(4)], "OK."]), skills=skills)
    await (await start(agent)).chat(user="u").send("refund my order")
    assert ran == [1]
    assert "Requires: The order has been delivered." in prompt(agent, 0)
    assert "That is not an order of u." in prompt(agent)
    assert "does not hold. The order has been delivered." in prompt(agent)


async def test_a_precondition_holds_where_no_model_is_asked_and_again_after_the_form(start):
    bank, open_now = Bank(), [True]
    skill = Skill.from_tool(bank.effect(), preconditions=lambda: bool(open_now))
    chat = (await start(Agent("a", skills=[skill], routes=[lambda text: PAY]))).chat(user="u")
    form = await chat.send("pay")
    open_now.clear()
    await chat.approve(form.id)
    assert not bank.requests


@pytest.mark.parametrize(
    ("skill", "cause"),
    [
        (Skill.from_tool(refunding([]), preconditions="It was delivered."), "only words"),
        (Skill("guide", "", preconditions=lambda: False), "brings no tool"),
        (Skill.from_tool(refunding([]), preconditions=lambda parcel: False), "asks for 'parcel'"),
    ],
)
def test_a_precondition_that_nothing_would_enforce_is_refused(skill, cause):
    with pytest.raises(ConfigError, match=cause):
        Agent("a", skills=[skill])


async def test_files_tools_and_agents_can_be_listed_together(start, tmp_path):
    (tmp_path / "more.yaml").write_text("- {name: tone, description: Write politely}")
    inner = Skill.from_tool(Agent("billing", description="Invoices"), examples="where is my receipt")
    agent = Agent("a", skills=[tmp_path / "more.yaml", weather, inner])
    assert [skill.name for skill in agent.skills.index] == ["tone", "weather", "billing"]
    assert {"weather", "billing"} <= agent.tools.keys()


async def test_a_skill_added_to_a_running_agents_index_is_offered_but_cannot_bring_a_tool(start):
    index = SkillIndex([Skill.from_tool(weather)])
    agent = Agent("a", ScriptedModel(["OK."]), skills=index, permissions={"*": ["tone", "air"]})
    chat = (await start(agent)).chat(user="u")
    index.add(Skill("tone", "Write a polite letter", body="Begin with Dear."))
    await chat.send("write a polite letter")
    assert "Begin with Dear." in prompt(agent)
    index.add(Skill.from_tool(air))
    assert "Make it anew" in (await chat.send("北京空气质量")).detail


async def test_a_tie_between_skills_that_read_alike_names_them(start):
    twins = [Skill(name, "", examples="reset it") for name in ("mail", "wifi")]
    twins += [Skill(name, "Book a room") for name in ("north", "south")]
    runtime = await start(Agent("a", skills=twins))
    assert "- mail\n- wifi" in (await runtime.chat(user="u").send("reset it")).text
    assert "- south: Book a room" in (await runtime.chat(user="u").send("book a room")).text
