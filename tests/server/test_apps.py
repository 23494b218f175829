from contextlib import asynccontextmanager

import pytest
from fastapi import APIRouter, FastAPI, Request

from kaopu import Agent, Call, ConfigError, Context, Runtime, tool
from kaopu.server import App, Body, Caller, Limits, TaskAccepted, Visit, create_app
from tests.server.shop import KEYS, Client, clerk, listening

router = APIRouter(prefix="/api/agents/shop")
calls = []


class Poem(Body):
    poem: str


@router.post("/run")
async def run(body: Poem, visit: Visit) -> dict:
    return {"heard": (await visit.run(visit.chat("shop", body.user_id), body.poem)).text}


@router.post("/run-async", status_code=202)
async def run_async(body: Poem, visit: Visit) -> TaskAccepted:
    return await visit.start(visit.chat("shop", body.user_id), body.poem)


@router.get("/careless")
async def careless(user_id: str) -> str:
    return user_id


@router.post("/audio")
async def audio(request: Request) -> int:
    calls.append(size := len(await request.body()))
    if not size:
        raise RuntimeError("the inside of the server")
    return size


@pytest.fixture
async def poems(open_shop, tmp_path):
    (tmp_path / "pages").mkdir()
    (tmp_path / "pages/index.html").write_text("poems")
    app = App("shop", router, tmp_path / "pages", 5000, lambda outcome: {"heard": outcome.text, "text": 1})
    calls.clear()
    return await open_shop([clerk(), clerk("plain")], apps=[app], limits=Limits(max_body=1000))


async def test_an_app_replaces_its_own_agents_routes_and_has_tasks_and_pages(poems):
    assert (await poems.ann.post("/api/agents/shop/run", json={"poem": "moon"})).json() == {
        "heard": "You said moon"
    }
    assert (await poems.ann.post("/api/agents/plain/run", json={"text": "hi"})).json()["kind"] == "answer"
    task = (await poems.ann.post("/api/agents/shop/run-async", json={"poem": "sun"})).json()["task_id"]
    assert (await poems.ann.finished(task))["result"] == {"heard": "You said sun", "text": 1}
    page = (await poems.ann.read("/api/me"))["agents"][0]["page"]
    assert (await poems.nobody.get(f"/{page}")).text == "poems"
    assert "Idempotency-Key" in str(
        (await poems.nobody.read("/openapi.json"))["paths"]["/api/agents/shop/audio"]
    )


async def test_the_gate_guards_a_route_that_checks_nothing(poems):
    replies = [
        await c.get("/api/agents/shop/careless?user_id=ann") for c in (poems.nobody, poems.bob, poems.ann)
    ]
    assert [reply.status_code for reply in replies] == [401, 403, 200]
    assert (await poems.bob.get("/api/agents/shop/careless?user_id=bob&user_id=ann")).status_code == 403


async def test_an_upload_has_the_apps_limit_and_is_idempotent(poems):
    for _ in range(2):
        files = {"audio": ("a.wav", b"x" * 4000)}
        assert (
            await poems.ann.post("/api/agents/shop/audio", files=files, headers={"Idempotency-Key": "k"})
        ).is_success
    assert len(calls) == 1
    assert (await poems.ann.post("/api/agents/shop/audio", content=b"x" * 5001)).status_code == 413
    assert (await poems.ann.post("/api/agents/plain/run", content=b"x" * 1001)).status_code == 413


async def test_a_bug_is_logged_and_not_shown_or_run_twice(poems, caplog):
    for _ in range(2):
        reply = await poems.ann.post("/api/agents/shop/audio", headers={"Idempotency-Key": "k"})
        assert (reply.json()["status"], "inside" in reply.text) == (500, False)
    assert (calls, "the inside of the server" in caplog.text) == ([0], True)


def test_a_route_that_the_gate_would_leave_open_is_refused(store):
    outside = APIRouter()
    outside.get("/apps/shop/data")(careless)
    with pytest.raises(ConfigError, match="under /api/"):
        create_app(Runtime(clerk(), store=store), authenticate=KEYS, apps=[App("shop", outside)])


async def test_each_agent_may_have_its_own_deps(start):
    @tool(say=lambda result: result)
    def deps(ctx: Context[str]) -> str:
        """Say what the deps are."""
        return ctx.deps

    agents = [Agent(name, tools=[deps], routes=[lambda text: Call("deps")]) for name in "ab"]
    runtime = await start(agents, deps="shared", agent_deps={"b": "own"})
    assert [(await runtime.chat(user="u", agent=name).send("?")).text for name in "ab"] == ["shared", "own"]


async def test_it_is_mounted_in_another_app_with_that_apps_authentication(store):
    runtime = Runtime(clerk(), store=store)

    @asynccontextmanager
    async def lifespan(_):
        async with runtime:
            yield

    async def authenticate(request):
        name = request.cookies.get("session")
        return Caller("user", name) if name else None

    site = FastAPI(lifespan=lifespan)
    site.mount("/assistant", create_app(runtime, authenticate=authenticate))
    async with listening(site) as url, Client(f"{url}/assistant") as browser:
        assert (await browser.say("hi")).status_code == 401
        assert (await browser.read("/openapi.json"))["servers"] == [{"url": "/assistant"}]
        browser.cookies.set("session", "ann")
        assert (await browser.say("hi", headers={"Sec-Fetch-Site": "cross-site"})).status_code == 403
        assert (await browser.finished((await browser.say("hi", "run-async")).json()["task_id"]))["result"]
        assert len((await browser.read("/api/chats"))["items"]) == 1
        assert (await browser.get("/api/reviews")).status_code == 403
