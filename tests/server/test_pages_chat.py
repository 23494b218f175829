import asyncio
import threading
from collections import defaultdict
from contextlib import asynccontextmanager
from decimal import Decimal
from types import SimpleNamespace
from typing import Literal

import pytest
from fastapi import FastAPI

from kaopu import Agent, Call, Context, Fault, NeedsReview, Runtime, effect
from kaopu.core.messages import Reply
from kaopu.server import create_app
from tests.browser import PHONE, browse, chromium, expect, serving  # noqa: F401
from tests.server.shop import KEYS, Clerk, size, token, until
from tests.server.travel import HOSTILE, client

PAID = defaultdict(list)  # by user
GATES = defaultdict(threading.Event)  # by message
ORDER = {"item": "tea", "count": 2, "serial": 2**63 + 1, "gift": False, "tags": ["green"], "note": "a\u202eb"}


def rules(amount: Decimal):
    if amount > 1000:
        raise NeedsReview("large", "over 1000")


@effect(check=rules)
def pay(ctx: Context, amount: Decimal, speed: Literal["slow", "fast"] = "slow") -> str:
    PAID[ctx.user].append((amount, speed))
    return "paid"


@effect
def order(
    ctx: Context, item: str, count: int, serial: int, gift: bool, tags: list[str], note: str | None
) -> None:
    PAID[ctx.user].append((item, count, serial, gift, tags, note))


@effect(confirm=lambda amount: f"Leave a tip?\nAmount: ${amount}\nFor: the cook")
def tip(amount: int, staff: str = "cook") -> None: ...


@effect
def wire(payee: str, amount: int) -> None:
    raise ConnectionError("lost")


class Talker(Clerk):
    """To "slow…" it says half and waits for its gate. To "flaky…" it does so too, and then breaks, once."""

    async def complete(self, request, on_text=None):
        last = request.messages[-1 - request.tail]
        said = last.content if last.role == "user" else ""
        if said.startswith("flaky") and GATES[said].is_set():
            on_text("Second try")
            await until(GATES[f"{said} again"].is_set)
            return Reply("Second try.")
        if said.startswith(("slow", "flaky")):
            on_text("First half, ")
            await until(GATES[said].is_set)
            if said.startswith("flaky"):
                raise Fault("overload", "The stream broke.")
            on_text("second half")
            await until(GATES[f"{said} again"].is_set)
            return Reply("First half, second half.")
        calls = {
            "order": [Call("order", **ORDER)],
            "both": [Call("pay", amount=1), Call("order", **ORDER)],
            "tip 5": [Call("tip", amount=5)],
            "wire Uma 5": [Call("wire", payee="Uma", amount=5)],
            "wire Uma 500": [Call("wire", payee="Uma", amount=500)],
            "hostile": [Call("order", **ORDER | {"item": HOSTILE})],
        }
        return Reply(calls=tuple(calls[said])) if said in calls else await super().complete(request, on_text)


class Line:
    """The network. While `down` is set it breaks off every stream, and it notes where they resume."""

    def __init__(self, app):
        self.app, self.down, self.resumed = app, threading.Event(), []

    async def __call__(self, scope, receive, send):
        if not scope.get("path", "").endswith("/stream"):
            return await self.app(scope, receive, send)
        self.resumed += [value for name, value in scope["headers"] if name == b"last-event-id"]
        tasks = [
            asyncio.create_task(work) for work in (self.app(scope, receive, send), until(self.down.is_set))
        ]
        for unfinished in (await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED))[1]:
            unfinished.cancel()
        return None


@pytest.fixture(scope="module")
def site(tmp_path_factory, chromium):  # noqa: F811
    """The server is mounted below another app's root, as the pages must allow."""
    agents = [
        Agent(name, Talker(), tools=[pay, order, size, tip, wire], memory=False) for name in ("shop", "annex")
    ]
    runtime = Runtime(agents, store=f"sqlite:///{tmp_path_factory.mktemp('chat') / 'kaopu.db'}", grace=0.1)

    @asynccontextmanager
    async def lifespan(_):
        async with runtime:
            yield

    outer = FastAPI(lifespan=lifespan)
    outer.mount("/desk", create_app(runtime, authenticate=KEYS))
    line = Line(outer)
    with serving(line) as url:
        yield SimpleNamespace(url=f"{url}/desk", line=line)


@pytest.fixture
def user(request):
    return request.node.name


@pytest.fixture
def chat(site, user, browse):  # noqa: F811
    return lambda **options: browse(f"{site.url}/signin?token={token(user)}", **options)


def say(page, text):
    expect(page.locator(".composer button").first).to_be_enabled()
    page.locator(".composer textarea").fill(text)
    page.locator(".composer textarea").press("Enter")


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def row(page, name):
    return page.locator(f".form.open [data-field={name}]")


def test_options_answer_a_question_and_earlier_chats_reopen(chat):
    page = chat()
    say(page, "size")
    button(page, "L").dblclick()
    expect(page.locator(".lines > *")).to_have_text(["You: size", "Which size?", "You: L", "Done now."])
    page.get_by_label("Agent").select_option("annex")
    expect(page.get_by_role("heading", name="annex")).to_be_visible()
    say(page, "hello")
    expect(page.locator(".chats li .clip")).to_have_text(["hello"])
    page.get_by_label("Agent").select_option("shop")
    page.get_by_role("link", name="size").click()
    expect(page.locator(".lines > *")).to_have_count(4)


def test_a_form_survives_a_reload_and_a_double_click_pays_once(chat, user):
    page = chat()
    say(page, "pay 25")
    expect(row(page, "amount")).to_have_text("Amount25You said")
    page.reload()
    expect(row(page, "speed")).to_have_text("SpeedslowDefault")
    button(page, "Approve").dblclick()
    expect(page.locator(".receipt .badge")).to_have_text("Done")
    expect(page.locator(".form summary")).to_contain_text("You approved")
    assert PAID[user] == [(25, "slow")]


def test_a_form_shows_its_own_values_whatever_its_wording_lists(chat):
    page = chat()
    say(page, "tip 5")
    expect(page.locator(".form.open")).to_contain_text("Amount: $5")
    expect(row(page, "amount")).to_be_visible()
    expect(row(page, "staff")).to_be_visible()


def test_a_form_beside_an_unsettled_request_shows_what_approve_will_send(chat):
    page = chat()
    say(page, "wire Uma 5")
    button(page, "Approve").click()
    expect(page.get_by_text("Result not known yet")).to_be_visible()
    say(page, "wire Uma 500")
    expect(page.locator(".form.open")).to_contain_text("An earlier request")
    expect(row(page, "amount")).to_be_visible()
    expect(row(page, "amount")).to_contain_text("500")


SOURCES = {
    "said": ("You said", "你说的", "good"),
    "earlier": ("You said earlier", "你之前说的", "good"),
    "instructed": ("Set by the service", "服务设定", "neutral"),
    "looked_up": ("From a lookup", "查询所得", "neutral"),
    "document": ("From a document", "来自文件", "warn"),
    "remembered": ("Remembered", "记忆中的", "warn"),
    "inferred": ("Inferred by the AI", "AI 推断的", "bad"),
    "default": ("Default", "默认值", "neutral"),
    "edited": ("You edited", "你改的", "info"),
}


@pytest.mark.parametrize(("column", "locale"), [(0, "en-US"), (1, "zh-CN")])
def test_each_source_has_its_words_and_a_guess_stands_out(chat, column, locale):
    badges = chat(locale=locale).evaluate(
        """async (sources) => {
          const { sourceBadge } = await import("./pages/lib/fields.js");
          const { has } = await import("./pages/lib/words.js");
          return sources.map((source) => {
            const badge = sourceBadge(source);
            return [badge.textContent, badge.classList[1], has(`origin.${source}`)];
          });
        }""",
        list(SOURCES),
    )
    assert badges == [[words[column], words[2], True] for words in SOURCES.values()]


def test_a_tab_that_shows_one_user_does_not_write_into_the_account_that_signed_in_since(chat, site):
    page = chat()
    expect(page.locator(".composer textarea")).to_be_visible()
    newer = page.context.new_page()
    newer.goto(f"{site.url}/signin?token={token('李 newcomer')}")
    say(page, "my private words")
    expect(page.get_by_text("Someone else has signed in")).to_be_visible()
    say(newer, "hello")
    expect(newer.get_by_text("You said hello")).to_be_visible()
    chats = newer.evaluate("async () => (await fetch('api/chats')).json()")["items"]
    assert [one["title"] for one in chats] == ["hello"]


def test_an_edit_yields_a_new_form_and_only_that_can_be_approved(chat, user):
    page = chat()
    say(page, "pay 25")
    expect(button(page, "Approve")).to_be_enabled()
    stale = page.context.new_page()
    stale.goto(page.url)
    expect(row(stale, "amount")).to_contain_text("25")

    button(page, "Edit").click()
    expect(button(page, "Approve")).to_have_count(0)
    page.get_by_label("Amount").fill("lots")
    page.keyboard.press("Enter")
    expect(page.locator(".form [role=alert]")).to_contain_text("amount")
    page.get_by_label("Amount").fill("30.10")
    page.get_by_label("Speed").select_option(label="fast")
    button(page, "Review changes").click()
    expect(row(page, "amount")).to_have_text("Amount30.10You edited")
    expect(page.locator(".form.open")).to_be_focused()

    button(stale, "Approve").click()
    expect(row(stale, "amount")).to_contain_text("30.10")
    expect(stale.locator(".form summary")).to_contain_text(["You edited"])
    assert not PAID[user]

    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator(".receipt")).to_be_visible()
    assert PAID[user] == [(Decimal("30.10"), "fast")]


def test_each_type_of_value_is_shown_and_edited_exactly(chat, user):
    page = chat()
    say(page, "order")
    expect(row(page, "serial")).to_contain_text(str(2**63 + 1))
    expect(row(page, "note")).to_contain_text("a\\u202eb")
    button(page, "Edit").click()
    for label, text in {
        "Count": "３",
        "Serial": str(2**63 + 3),
        "Tags": '["black", "红"]',
        "Note": "",
    }.items():
        page.get_by_label(label).fill(text)
    page.get_by_label("Gift").select_option(label="Yes")
    button(page, "Review changes").click()
    expect(row(page, "gift")).to_have_text("GiftYesYou edited")
    expect(row(page, "item")).not_to_contain_text("You edited")
    button(page, "Approve").click()
    expect(page.locator(".receipt")).to_be_visible()
    assert PAID[user] == [("tea", 3, 2**63 + 3, True, ["black", "红"], None)]


def test_two_forms_are_answered_apart_and_the_second_half_of_a_click_approves_nothing(chat, user):
    page = chat()
    say(page, "both")
    expect(page.locator(".form.open")).to_have_count(2)
    button(page, "Approve").first.click()
    expect(page.locator(".form.open")).to_have_count(1)
    expect(button(page, "Approve")).to_be_enabled()
    button(page, "Approve").dispatch_event("click", {"detail": 2})
    button(page, "Reject").click()
    expect(page.locator(".receipt .badge")).to_have_text(["Done", "Not carried out"])
    assert PAID[user] == [(1, "slow")]


def test_an_unsettled_effect_is_plain_and_its_result_arrives_by_itself(chat, site):
    page = chat()
    say(page, "pay 5000")
    button(page, "Approve").click()
    expect(page.locator(".receipt .badge")).to_have_text("Result not known yet")
    with client(site.url, KEYS.operator_key) as operator:
        [case] = [one for one in operator.get("/api/reviews").json()["items"] if "5000" in one["label"]]
        operator.post(f"/api/reviews/{case['id']}", json={"decision": "allow", "reason": "fine"})
    expect(page.locator(".receipt .badge")).to_have_text(["Updated below", "Done"])


def test_text_streams_across_a_dropped_connection_and_a_reload(chat, site):
    page = chat()
    say(page, "slow 1")
    expect(page.locator(".progress .reply")).to_have_text("First half,")
    site.line.down.set()
    try:
        expect(page.get_by_role("status")).to_contain_text("Reconnecting")
    finally:
        GATES["slow 1"].set()
        site.line.down.clear()
    expect(page.locator(".progress .reply")).to_have_text("First half, second half")
    assert any(site.line.resumed)
    page.reload()
    expect(page.locator(".progress .reply")).to_have_text("First half, second half")
    GATES["slow 1 again"].set()
    expect(page.locator(".lines > *")).to_have_text(["You: slow 1", "First half, second half."])


def test_retracted_text_goes_and_a_run_can_be_stopped(chat):
    page = chat()
    say(page, "flaky 1")
    expect(page.locator(".progress .reply")).to_have_text("First half,")
    GATES["flaky 1"].set()
    expect(page.locator(".progress .reply")).to_have_text(["Second try"])
    button(page, "Stop").click()
    expect(page.locator(".lines > *")).to_have_text(["You: flaky 1", "Cancelled."])
    expect(button(page, "Send")).to_be_enabled()


def test_a_message_whose_answer_is_lost_is_given_back_and_does_not_run_twice(chat):
    page = chat()
    page.route("**/stream", lambda route: (route.fetch(), route.abort()))
    say(page, "hello")
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    expect(page.get_by_role("textbox")).to_have_value("hello")
    page.unroute("**/stream")
    button(page, "Send").click()
    expect(page.locator(".lines > *")).to_have_text(["You: hello", "You said hello"])


def test_hostile_text_stays_text(chat):
    page = chat()
    say(page, HOSTILE)
    expect(page.locator(".lines .reply")).to_have_text(f"You said {HOSTILE}")
    say(page, "hostile")
    expect(row(page, "item")).to_contain_text(HOSTILE)
    expect(page.locator(".chats li")).to_contain_text(HOSTILE)
    expect(page.locator("main :is(img, b, script)")).to_have_count(0)


def test_on_a_phone_in_chinese_the_enter_that_ends_a_composition_does_not_send(chat):
    page = chat(locale="zh-CN", **PHONE)
    box = page.get_by_role("textbox", name="消息")
    box.fill("pay 8")
    box.dispatch_event("keydown", {"key": "Enter", "isComposing": True})
    box.dispatch_event("keydown", {"key": "Enter", "keyCode": 229})  # as Safari sends it
    box.press("Shift+Enter")
    expect(box).to_have_value("pay 8\n")
    box.press("Enter")
    expect(button(page, "确认")).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["viewport"]["width"]
    button(page, "对话列表").click()
    expect(page.get_by_role("link", name="pay 8")).to_be_visible()
    button(page, "English").click()
    expect(button(page, "Approve")).to_be_visible()


def test_signing_out_leaves_a_page_that_says_how_to_sign_in(chat):
    page = chat()
    button(page, "Sign out").click()
    expect(page.locator("main")).to_contain_text("kaopu link --user")
