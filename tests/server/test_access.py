import asyncio
import re

import jwt
import pytest
from fastapi.routing import iter_route_contexts

from kaopu import ConfigError
from kaopu.server import Caller, Keys, Limits
from tests.server.shop import KEYS, Client, token, until

OPEN = {"/", "/console", "/docs", "/docs/start.js", "/openapi.json", "/healthz", "/readyz", "/signin"}
# These name nothing of anyone's, so another user gets their own.
OWN = {"/api/me", "/api/signout", "/api/tokens/revoke", "/api/chats", "/api/memory", "/api/memory/export"}


def routes(app):
    return [
        (method, route.path) for route in iter_route_contexts(app.routes) for method in route.methods or ()
    ]


async def test_every_route_is_closed_to_nobody_and_to_the_wrong_user(open_shop):
    """Each request is first shown to work for the caller whom it is meant for, or the refusals prove nothing."""
    shop = await open_shop(limits=Limits(burst=1000))
    await shop.ann.say("secret words", chat_id="c", message_id="m")
    form = (await shop.ann.say("pay 5", chat_id="c")).json()["form"]["id"]
    task = (await shop.ann.say("secret words", "run-async")).json()["task_id"]
    held = (await shop.ann.say("pay 5000")).json()["form"]["id"]
    await shop.ann.post(f"/api/forms/{held}/approve")
    item = (await shop.ann.post("/api/memory", json={"text": "secret words"})).json()["id"]
    await shop.ann.finished(task)
    values = {"agent": "shop", "chat_id": "c", "form_id": form, "task_id": task, "user_id": "ann"}
    ids = {"memory": item, "reviews": held.rpartition("-")[0], "runs": "1"}
    message = {"id": "m2", "role": "user", "content": "hi"}
    bodies = {
        "/(run|run-async|stream)$": {"text": "hi", "chat_id": "c"},
        "/ag-ui$": {"threadId": "c", "runId": "r", "messages": [message]},
        "/amend$": {"fields": {"amount": "6"}},
        "/set-aside/resume$": {"chat_id": "c"},
        "/api/memory$": {"text": "a note"},
        "/api/reviews/{id}$": {"decision": "deny", "reason": "no"},
    }

    def call(client, method, path, named):
        def fill(found):
            return values.get(found[1]) or next(id for part, id in ids.items() if part in path)

        naming = {"user_id": "ann"} if named else {}
        body = next((body for pattern, body in bodies.items() if re.search(pattern, path)), {})
        url, json = re.sub(r"{(\w+)[^}]*}", fill, path), body | naming if method == "POST" else None
        return client.request(method, url, json=json, params={"input": "say:m", **naming})

    walked = sorted((route for route in routes(shop.app) if route[1] not in OPEN), key=_least_harm_first)
    assert len(walked) > 30
    before = await shop.runtime.chat("c", user="ann").journal(), await shop.runtime.memory("ann").profile()
    for method, path in walked:
        for_operators = path.startswith(("/api/console", "/api/reviews", "/metrics"))
        wrong = [(shop.nobody, True, {401}), (shop.bob, True, {403})]
        wrong.append((shop.bob, False, {200, 204} if path in OWN else {403, 404}))
        if path != "/metrics":
            wrong.append((shop.backend if for_operators else shop.operator, True, {403}))
        if for_operators:
            wrong.append((shop.ann, True, {403}))
        for client, named, statuses in wrong:
            shop.bob.headers["Authorization"] = f"Bearer {token('bob')}"  # he may have just signed out
            reply = await call(client, method, path, named)
            # Bob's own first note has the same id as Ann's.
            own_item = path.startswith("/api/memory/{id") and client is shop.bob and not named
            assert reply.status_code in statuses or own_item, (method, path, named, reply.text)
            assert "secret" not in reply.text
    assert before == (
        await shop.runtime.chat("c", user="ann").journal(),
        await shop.runtime.memory("ann").profile(),
    )
    assert (shop.deps.paid, len(await shop.runtime.cases())) == ([], 1)

    for method, path in walked:
        if "rollback" in path:
            await shop.ann.post("/api/memory", json={"text": "secret words"})
        right = shop.operator if path.startswith(("/api/console", "/api/reviews")) else shop.backend
        reply = await call(right, method, path, True)
        assert reply.is_success, (method, path, reply.text)


def _least_harm_first(route):
    method, path = route
    return (
        "signout" in path,
        "/users/" in path,
        "revoke" in path,
        "rollback" in path or method == "DELETE",
        method == "DELETE",
        route,
    )


async def test_a_link_signs_a_browser_in_as_user_and_as_operator(shop):
    made = (await shop.backend.post("/api/tokens", json={"user_id": "ann"})).json()
    browser = shop.nobody
    reply = await browser.get(f"/{made['link']}")
    assert (reply.status_code, reply.headers["location"]) == (303, "./")
    assert {"httponly", "samesite=strict"} <= set(reply.headers["set-cookie"].lower().split("; "))
    assert (await browser.get("/api/reviews")).status_code == 401
    await browser.get("/signin", params={"token": token("olive", "operator")})
    assert [(await browser.read(path))["name"] for path in ("/api/me", "/api/console/me")] == ["ann", "olive"]
    await browser.post("/api/signout")
    assert (await browser.get("/api/me")).status_code == 401


async def test_a_cookie_does_not_work_from_another_site(shop):
    await shop.nobody.get("/signin", params={"token": token("ann")})
    approve = f"/api/forms/{(await shop.ann.say('pay 5')).json()['form']['id']}/approve"
    for headers in (
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Origin": "http://["},
    ):
        assert (await shop.nobody.post(approve, headers=headers)).json()["code"] == "cross_site"
    assert shop.deps.paid == []
    for headers in ({"Sec-Fetch-Site": "same-origin"}, {"Origin": shop.url}):
        assert (await shop.nobody.post(approve, headers=headers)).is_success


async def test_wrong_credentials_are_refused(shop):
    rotated = Keys("another-api-key-1", KEYS.operator_key, "the-secret-0001")
    for key in (
        KEYS.api_key[:-1],
        token("ann", seconds=-1),
        token("ann")[:-3],
        jwt.encode({"sub": "ann"}, None, "none"),
        rotated.token(Caller("user", "ann"), 2**32),
    ):
        async with Client(shop.url, key) as client:
            reply = await client.get("/api/me")
            assert (reply.status_code, reply.headers["www-authenticate"]) == (401, "Bearer")
            assert (await client.get("/signin", params={"token": key})).status_code == 401
    assert (
        await shop.nobody.get("/api/me", headers={"Authorization": "Bearer 密".encode()})
    ).status_code == 401


async def test_an_expired_link_shows_a_browser_a_page(shop):
    query = {"token": token("ann", seconds=-1)}
    reply = await shop.nobody.get("/signin", params=query, headers={"Accept": "text/html,*/*"})
    assert (reply.status_code, reply.headers["content-type"][:9]) == (401, "text/html")
    assert "has expired" in reply.text


def test_keys_are_made_once_kept_private_and_overridden_by_the_environment(tmp_path, monkeypatch):
    first = Keys.load(tmp_path / "new")
    assert (tmp_path / "new/keys.json").stat().st_mode & 0o077 == 0
    assert Keys.load(tmp_path / "new").holder(first.token(Caller("user", "ann"), 2**32)) == Caller(
        "user", "ann"
    )
    monkeypatch.setenv("KAOPU_API_KEY", "mine")
    again = Keys.load(tmp_path / "new")
    assert (again.api_key, again.operator_key) == ("mine", first.operator_key)
    for text in ("[]", '{"api_key": "a", "operator_key": null, "secret": "s"}'):
        (tmp_path / "new/keys.json").write_text(text)
        with pytest.raises(ConfigError, match="damaged"):
            Keys.load(tmp_path / "new")


async def test_a_user_has_a_burst_of_100_whoever_calls_for_them(shop):
    for client in [shop.ann, shop.backend] * 50:
        await client.read("/api/me", user_id="ann")
    for client in (shop.ann, shop.backend):
        refused = await client.say("hi", user_id="ann")
        assert (refused.status_code, refused.headers["retry-after"]) == (429, "1")
    assert (await shop.backend.say("hi", user_id="bob")).is_success
    shop.clock.advance(0.1)
    assert [(await shop.ann.get("/api/me")).status_code for _ in range(2)] == [200, 429]


async def test_the_queue_refuses_when_full_and_has_room_again_later(open_shop):
    shop = await open_shop(limits=Limits(max_open=3, max_open_per_user=2))
    replies = [await client.say("hold", "run-async") for client in [shop.ann] * 3 + [shop.bob] * 2]
    assert [reply.status_code for reply in replies] == [202, 202, 429, 202, 503]
    assert len((await shop.operator.read("/api/console/runs"))["items"]) == 3
    shop.deps.released.set()
    await until(lambda: not shop.app.state.service.runs.taken)
    assert (await shop.bob.say("hi")).is_success


async def test_an_operator_gets_in_when_the_server_is_full(open_shop):
    shop = await open_shop(limits=Limits(max_open=1))
    waiting = asyncio.create_task(shop.ann.say("hold"))
    await until(lambda: shop.deps.holds)
    assert (await shop.bob.get("/api/me")).status_code == 503
    assert (await shop.operator.get("/api/reviews")).is_success
    shop.deps.released.set()
    assert (await waiting).is_success


async def test_a_body_of_undeclared_length_is_limited_too(open_shop):
    async def chunks():
        for _ in range(20):
            yield b"x" * 100

    shop = await open_shop(limits=Limits(max_body=1000))
    assert (await shop.ann.post("/api/agents/shop/run", content=chunks())).status_code == 413


async def test_pages_and_docs_are_open_and_load_nothing_from_elsewhere(shop):
    page = await shop.nobody.get("/docs")
    assert "script-src 'self';" in page.headers["content-security-policy"]
    for link in re.findall(r'(?:src|href)="(?!data:)([^"]+)', page.text):
        assert (await shop.nobody.get(f"/{link}")).is_success
    health = await shop.nobody.get("/healthz")
    assert "unsafe" not in health.headers["content-security-policy"]
    assert (await shop.nobody.get("/pages/%2e%2e/gate.py")).status_code == 404
    assert (await shop.ann.get("/metrics%0A")).status_code == 403
