import re
from types import SimpleNamespace

import pytest

from kaopu.server.routes.site import PAGES
from kaopu.store import Database
from kaopu.store.jobs import ASIDE, NEVER
from kaopu.store.tables import streams
from tests.browser import PHONE, browse, chromium, expect, serving  # noqa: F401
from tests.server.shop import KEYS, token
from tests.server.travel import HOSTILE, TRIP, Desk, client, seed, travel_app

TABS = ("timeline", "graph", "prompts", "skills", "state")


@pytest.fixture(scope="module")
def site(tmp_path_factory, chromium):  # noqa: F811
    desk, store = Desk(), f"sqlite:///{tmp_path_factory.mktemp('console') / 'kaopu.db'}"
    with (
        serving(travel_app(store, desk)) as url,
        client(url, KEYS.operator_key) as operator,
        client(url) as backend,
    ):
        seed(url)
        backend.post("/api/agents/travel/run", json={"user_id": HOSTILE, "text": HOSTILE}).raise_for_status()
        runs = {run["request"]: run["id"] for run in operator.get("/api/console/runs").json()["items"]}
        yield SimpleNamespace(url=url, desk=desk, runs=runs, backend=backend, store=store)


@pytest.fixture
def console(site, browse):  # noqa: F811
    """Opens a deep link, which must survive signing in."""
    return lambda place, **options: browse(
        f"{site.url}/signin?token={token('olive', 'operator')}#/{place}", **options
    )


def link(page, name):
    return page.get_by_role("link", name=name)


def test_a_chat_that_is_set_aside_is_listed_with_the_queues_and_resumed(console, site):
    site.backend.post("/api/agents/travel/run", json={"user_id": "kim", "chat_id": "fatal", "text": "Hi"})
    with Database(site.store).connect() as db:
        db.execute(streams.update().where(streams.c.name == "fatal").values(holder=ASIDE, due_at=NEVER))
    page = console("queues")
    expect(link(page, "fatal")).to_be_visible()
    page.get_by_role("button", name="Resume").click()
    expect(page.get_by_text("kept killing")).to_have_count(0)


def test_runs_are_searched_and_the_search_is_in_the_url(console):
    page = console("runs")
    page.get_by_role("searchbox").fill("search_hotels")
    expect(page.locator("a.main")).to_have_text([TRIP])
    page.reload()
    expect(page.locator("a.main")).to_have_text([TRIP])
    page.get_by_label("Status").select_option("failed")
    expect(page.get_by_role("heading", name="No runs match")).to_be_visible()
    page.get_by_role("searchbox").fill("")
    link(page, "fake sick note").click()
    expect(page.locator(".detail")).to_contain_text("The provider declined the request.")


def test_a_run_shows_its_timeline_graph_prompts_and_skills(console, site):
    page = console(f"runs/{site.runs[TRIP]}")
    expect(page.locator(".totals dd")).to_contain_text(["", "3", ",", "$0.00", "1", "1"])
    expect(page.get_by_role("button", name="search_hotels")).to_contain_text("1 retry")

    link(page, "Call graph").click()
    expect(link(page, re.compile(r"^Tool read_reviews"))).to_contain_text("After search_hotels")
    spare = link(page, re.compile(r"^Model scripted:spare"))
    expect(spare).to_contain_text("After search_trains, read_reviews")
    spare.click()
    detail = page.locator(".detail")
    expect(detail).to_contain_text("scripted:mainRate limitthen fell back")
    expect(detail.locator(".pins .text")).to_contain_text(["900 yuan", "Sunday"])
    expect(detail).to_contain_text(re.compile("Left out1 tool result.*shortened"))

    link(page, "Prompts").click()
    expect(page.locator(".slots")).to_have_count(3)
    last = page.locator("section.card").last
    tokens = [int(text.replace(",", "")) for text in last.locator(".legend .muted").all_inner_texts()]
    widths = [segment.bounding_box()["width"] for segment in last.locator(".slots > *").all()]
    assert [w / sum(widths) for w in widths] == pytest.approx([n / sum(tokens) for n in tokens], abs=0.01)

    link(page, "Skills").click()
    expect(page.locator(".match", has_text="book_train")).to_contain_text(re.compile("Matched words: .*book"))


def test_a_workflows_steps_stand_under_it_and_its_rounds_follow_each_other(console, site):
    site.backend.post("/api/agents/scout/run", json={"user_id": "user-7", "text": "Wuxi Ningbo"})
    page = console("runs?agent=scout")
    link(page, "Wuxi Ningbo").click()
    steps = ["survey", "search_trains", "search_hotels", "read_reviews"]
    expect(page.locator(".step:is(.is-workflow, .is-tool) .clip")).to_have_text(steps * 2)
    link(page, "Call graph").click()
    after = ["After survey", "After survey", "After search_trains, search_hotels"]
    expect(page.locator(".node.is-tool")).to_have_count(6)
    assert sorted(page.locator(".node.is-tool .unseen").all_text_contents()) == sorted(after * 2)


def test_the_plan_is_shown_at_any_step(console, site):
    page = console(f"runs/{site.runs['Plan a weekend away']}")
    page.locator(".step.is-tool").first.click()
    link(page, "State at this step").click()
    expect(page.locator(".stages .badge")).to_have_text(["In progress", "To do", "To do"])
    page.get_by_label("Step").select_option("now")
    expect(page.locator(".stages .badge")).to_have_text(["Finished", "In progress", "To do"])


def test_a_memory_is_rolled_back_from_its_history(console):
    page = console("memory")
    link(page, "user-2").click()
    link(page, "Suzhou").click()
    page.get_by_role("button", name="Roll back").click()
    page.get_by_role("dialog").get_by_role("button", name="Roll back").click()
    expect(page.get_by_role("status")).to_have_text("Rolled back. The value is now “Shanghai”.")
    expect(link(page, "Shanghai")).to_be_visible()


def decide(page, choice, reason):
    page.get_by_role("radio", name=choice).check()
    page.get_by_label("Reason").fill(reason)
    page.get_by_role("button", name="Record decision").click()


def test_a_review_is_decided_with_a_reason_and_only_for_the_values_on_show(console, site):
    page = console("queues?attention=review")
    link(page, "Ticket for G2").click()
    expect(page.locator("[data-field=fare]")).to_contain_text("9360")

    # Meanwhile the user raises the fare, and it is held again.
    user = {"user_id": "user-3"}
    lines = site.backend.get("/api/chats/chat-1", params=user).json()["lines"]
    [form] = [line["form_id"] for line in lines if "form_id" in line]
    amended = site.backend.post(f"/api/forms/{form}/amend", json={**user, "fields": {"fare": 99000}}).json()
    site.backend.post(f"/api/forms/{amended['form']['id']}/approve", json=user).raise_for_status()
    decide(page, "Allow", "9360 is within budget")
    expect(page.get_by_role("alert")).to_contain_text("has changed since you opened it")
    expect(page.locator("[data-field=fare]")).to_contain_text("99000")

    decide(page, "Deny", "Far over budget")
    expect(page.get_by_role("status")).to_contain_text("Recorded. Status: Not carried out.")
    link(page, "Find its run").click()
    link(page, "商务座").click()
    page.locator(".step.is-operator").click()
    expect(page.locator(".detail")).to_contain_text(re.compile("olive.*Far over budget", re.S))


def test_an_effect_in_doubt_is_looked_up_or_settled(console, site):
    page = console("queues")
    link(page, "Refund of E48177").click()
    page.get_by_role("button", name="Look it up now").click()
    expect(page.get_by_role("status")).to_have_text("Its result is still not known.")
    site.desk.refunds[page.url.rpartition("/")[2]] = "refunded"
    page.go_back()
    page.get_by_role("button", name="Look up all in doubt").click()
    expect(page.get_by_role("status")).to_contain_text("Looked up.")
    expect(link(page, "Refund of E48177")).to_have_count(0)

    link(page, "Invoice for Example Ltd").click()
    decide(page, "It happened", "It is in their ledger")
    expect(page.get_by_role("status")).to_contain_text("Recorded. Status: Done.")


def test_on_a_phone_in_chinese_every_view_fits_and_hostile_text_stays_text(console, site):
    page = console("runs", locale="zh-CN", **PHONE)

    def check(marker):
        expect(page.locator(marker).first).to_be_visible()
        expect(page.locator(".spinner, [role=alert], main :is(img, b, script)")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["viewport"]["width"]

    check("table")
    link(page, HOSTILE).click()
    page.locator(".step.is-tool").click()
    expect(page.locator(".detail")).to_contain_text(HOSTILE)
    for tab in TABS[::-1]:
        page.locator(f".tabs a[href$={tab}]").click()
        check(f".tabs [aria-current][href$={tab}]")
    page.locator(".about").get_by_role("link", name="记忆").click()
    expect(page.get_by_role("heading", level=1)).to_have_text(f"{HOSTILE} 的记忆")
    check(".columns")


def test_a_view_that_fails_says_so_and_can_be_tried_again(console):
    page = console("runs/999999")
    expect(page.get_by_role("alert")).to_contain_text("does not exist")
    page.route("**/api/console/runs", lambda route: route.abort(), times=1)
    link(page, "Runs").click()
    page.get_by_role("button", name="Try again").click()
    expect(link(page, TRIP)).to_be_visible()


def test_no_script_parses_markup_and_each_phrase_is_in_both_languages():
    source = "\n".join(path.read_text("utf-8") for path in PAGES.rglob("*.js"))
    assert not re.findall(r"innerHTML|outerHTML|insertAdjacentHTML|document\.write|DOMParser", source)
    entries = re.findall(r'^  "([^"]+)": \[\s*"(.*)",\s*"(.*?)",?\s*\],$', source, re.M)
    assert (
        len(entries)
        == len({key for key, _, _ in entries})
        == len(re.findall(r'^  "[^"]+": \[', source, re.M))
    )
    for key, english, chinese in entries:
        assert set(re.findall(r"\{(\w+)", english)) == set(re.findall(r"\{(\w+)", chinese)), key
    assert set(re.findall(r'\bt\("([^"]+)"', source)) <= {key for key, _, _ in entries}
