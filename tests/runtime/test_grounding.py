import pytest

from kaopu import Agent, Answer, tool
from kaopu.core.events import TurnsRemembered
from kaopu.evidence import Document, KnowledgeBase
from kaopu.skills import Skill
from kaopu.testing import Call, FakeClock, ScriptedModel
from tests.runtime.kit import recorded
from tests.scale.servers import Redis, for_tests

FEES = """\
# Shipping
| Method | Price | Time |
|---|---|---|
| Standard | $4 | 5 days |
| Express | $12 | 2 days |
"""
EXPRESS = "How much is express shipping?"


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "knowledge"
    folder.mkdir()
    (folder / "shipping.md").write_text(FEES)
    (folder / "returns.md").write_text("You can return any item within 30 days of delivery.")
    (folder / "faq.md").write_text("Our opening hours are 9am to 5pm.\n\n年假为10天。婚假为3天。")
    return folder


@pytest.mark.parametrize(
    ("messages", "answer"),
    [
        ([EXPRESS, "And standard?"], "Method: Standard"),
        ([EXPRESS, "How long does it take?"], "Method: Express"),
        ([EXPRESS, "How long does it take?", "What about standard?"], "Method: Standard"),
        ([EXPRESS, "And what are your hours?"], "Our opening hours"),
        (["年假有几天？", "那婚假呢？"], "婚假为3天"),
        (["年假有几天？", "那运费多少钱？"], "Method: "),
    ],
)
async def test_a_follow_up_takes_from_the_question_before_only_what_it_lacks(start, folder, messages, answer):
    chat = (await start(Agent("a", knowledge=folder))).chat(user="u")
    last = [await chat.send(text) for text in messages][-1]
    assert last.text.startswith(answer)


async def test_what_the_author_or_the_user_has_said_is_not_declined_for_want_of_a_document(start, folder):
    script = ["Ann Lee.", "Noted.", "Peanuts."]
    agent = Agent("a", ScriptedModel(script), instructions="The manager is Ann Lee.", knowledge=folder)
    runtime = await start(agent)
    chat = runtime.chat(user="u")
    assert await chat.send("Who is the manager?") == Answer("Ann Lee.")
    await chat.send("I am allergic to peanuts.")
    await recorded(chat, TurnsRemembered, 2)
    assert await runtime.chat(user="u").send("What am I allergic to?") == Answer("Peanuts.")
    for _ in range(2):  # nor is a question its own evidence
        assert (await chat.send("Who won the 1998 World Cup?")).reason == "no_evidence"


async def test_a_figure_from_a_skill_or_from_the_user_may_stand_in_a_cited_sentence(start, folder):
    skill = Skill("shipping", "Quote express shipping", body="Always offer the $3 insurance.")
    reply = "Order 88123 costs $12, plus $3 for insurance [1]."
    agent = Agent("a", ScriptedModel(["OK.", reply]), knowledge=folder, skills=[skill], memory=False)
    chat = (await start(agent)).chat(user="u")
    await chat.send("My order number is 88123.")
    assert (await chat.send(EXPRESS)).text.startswith(reply)


async def test_a_stale_figure_does_not_get_past_a_live_result_by_going_uncited(start, folder):
    quote = tool(lambda: {"express_shipping_fee": 15}, name="quote")
    script = [Call("quote"), "It is $12.", "It is $15."]
    agent = Agent("a", ScriptedModel(script), knowledge=folder, tools=[quote])
    assert (await (await start(agent)).chat(user="u").send(EXPRESS)).text == "It is $15."


async def test_every_passage_of_a_joint_citation_is_listed(start, folder):
    (folder / "terms.md").write_text("Express shipping costs $12.")
    agent = Agent("a", ScriptedModel(["It is $12 [1, 2]."]), knowledge=folder)
    answer = await (await start(agent)).chat(user="u").send(EXPRESS)
    assert "terms.md" in answer.text
    assert "shipping.md" in answer.text


@pytest.fixture
def redis(monkeypatch):
    monkeypatch.setattr("kaopu.store.hot.TIMEOUT", 20)
    monkeypatch.setattr("kaopu.store.cache._now", lambda: 0)  # so that no value ends during a test
    with for_tests(Redis) as server:
        yield server


class Counted(KnowledgeBase):
    searches = 0

    async def retrieve(self, query, k=5):
        self.searches += 1
        return await super().retrieve(query, k)


@pytest.mark.sqlite
async def test_a_search_is_cached_for_one_user_until_the_knowledge_or_their_rights_change(
    start, folder, redis
):
    bases, rights = [Counted(folder, refresh=None) for _ in range(2)], ["a"]
    options = {"redis": redis.url, "clock": FakeClock()}
    one, other = [await start(Agent("a", knowledge=b, permissions=lambda: rights), **options) for b in bases]

    async def ask(runtime, user):
        text = (await runtime.chat(user=user).send(EXPRESS)).text
        return text[text.index("$") :][:3], sum(base.searches for base in bases)

    assert [await ask(one, "ann"), await ask(other, "ann")] == [("$12", 1)] * 2
    assert await ask(one, "bob") == ("$12", 2)
    rights.append("b")
    assert await ask(one, "ann") == ("$12", 3)
    (folder / "shipping.md").write_text(FEES.replace("$12", "$14"))
    await bases[0].ingest()
    assert [await ask(one, "ann"), await ask(one, "ann")] == [("$14", 4)] * 2
    await one.erase(user="ann")
    assert await ask(one, "ann") == ("$14", 5)
    redis.stop()
    assert await ask(one, "ann") == ("$14", 6)


class Own:
    """Another search, whose first answer comes with a `mishap`."""

    def __init__(self, mishap):
        self.mishap, self.edition, self.searches = mishap, "1", 0

    async def version(self):
        if self.mishap == "no version":
            raise ConnectionError
        edition, self.edition = self.edition, "1"
        return edition

    async def retrieve(self, query, k):
        self.searches += 1
        if self.searches == 1 and self.mishap == "down":
            raise ConnectionError
        if self.searches == 1 and self.mishap == "edited, then put back":
            self.edition = "2"
        return [Document("Express shipping costs $12.")]


@pytest.mark.sqlite
async def test_a_search_that_failed_or_was_overtaken_by_a_write_is_not_cached(start, redis):
    for mishap, searches in ((None, 0), ("down", 1), ("edited, then put back", 1), ("no version", 1)):
        retriever = Own(mishap)
        runtime = await start(Agent(str(mishap), knowledge=retriever), redis=redis.url, clock=FakeClock())
        await runtime.chat(user="u").send(EXPRESS)
        before = retriever.searches
        assert "$12" in (await runtime.chat(user="u").send(EXPRESS)).text
        assert retriever.searches - before == searches
