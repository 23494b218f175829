import time

import jwt
import pytest
from sqlalchemy import select

from kaopu import Agent, Runtime
from kaopu.server import create_app
from kaopu.store import revocations, served
from tests.server.shop import KEYS, Client, listening, token


async def works(shop, key, route="/api/me"):
    """Whether the token is taken. It must be the same as a bearer, as a cookie and as a link."""
    async with Client(shop.url) as client:
        kind = "operator" if "console" in route else "user"
        replies = [
            await client.get(route, headers={"Authorization": f"Bearer {key}"}),
            await client.get(route, headers={"Cookie": f"{KEYS.cookie(kind)}={key}"}),
            await client.get("/signin", params={"token": key}),
        ]
    (refused,) = {reply.status_code == 401 for reply in replies}
    return not refused


@pytest.mark.parametrize(("kind", "api"), [("user", "/api"), ("operator", "/api/console")])
async def test_signing_out_ends_that_token_on_every_server_and_no_other(open_shop, kind, api):
    one, other = await open_shop(), await open_shop()
    laptop, phone = token("ann", kind), token("ann", kind)
    assert await works(other, laptop, f"{api}/me")
    await one.nobody.get("/signin", params={"token": laptop})
    assert (await one.nobody.post(f"{api}/signout")).status_code == 204
    assert [await works(other, key, f"{api}/me") for key in (laptop, f"{laptop}=", phone)] == [
        False,
        False,
        True,
    ]


async def test_one_token_is_revoked_only_for_its_own_user(shop):
    lost, kept = token("ann"), token("ann")
    assert (await shop.bob.post("/api/tokens/revoke", json={"token": lost})).status_code == 404
    assert await works(shop, lost)
    for _ in range(2):
        reply = await shop.backend.post("/api/tokens/revoke", json={"user_id": "ann", "token": lost})
        assert reply.status_code == 204
    assert [await works(shop, key) for key in (lost, kept)] == [False, True]


@pytest.mark.parametrize("caller", ["ann", "backend", "operator"])
async def test_all_of_a_users_tokens_are_revoked_and_later_ones_work(shop, caller):
    from_first_release = jwt.encode({"sub": "ann", "exp": 2**32}, KEYS._signing["user"], "HS256")
    never_used = token("ann")
    assert await works(shop, from_first_release)
    route = "/api/console/tokens/revoke" if caller == "operator" else "/api/tokens/revoke"
    assert (await getattr(shop, caller).post(route, json={"user_id": "ann"})).status_code == 204
    later = token("ann")
    keys = from_first_release, never_used, later, token("bob")
    assert [await works(shop, key) for key in keys] == [False, False, True, True]
    await shop.backend.post("/api/tokens/revoke", json={"user_id": "ann"})
    assert not await works(shop, later)


async def test_an_operator_revokes_another_and_not_the_user_of_that_name(shop):
    operator, user = token("pat", "operator"), token("pat")
    assert (await shop.operator.post("/api/console/tokens/revoke", json={})).status_code == 422
    assert (await shop.operator.post("/api/console/tokens/revoke", json={"operator": "pat"})).is_success
    assert (await works(shop, operator, "/api/console/me"), await works(shop, user)) == (False, True)


async def test_a_revocation_holds_where_your_own_sign_in_falls_back_on_keys(store):
    app = create_app(Runtime(Agent("shop"), store=store), authenticate=lambda request: KEYS(request))
    async with listening(app) as url, Client(url, token("ann")) as ann:
        assert (await ann.post("/api/tokens/revoke", json={})).status_code == 204
        assert (await ann.get("/api/me")).status_code == 401


async def test_a_revocation_is_cleared_only_once_its_token_has_long_expired(shop):
    def work(db):
        revocations.revoke_one(db, "old", time.time() - 2 * 86_400)
        revocations.revoke_one(db, "live", time.time() + 60)
        revocations.revoke_all(db, "user", "ann")
        served.sweep(db, 2**40)
        return set(db.scalars(select(served.revocations.c.key)))

    left = await shop.runtime.database.write(work)
    assert (len(left), "live" in left, "old" in left) == (2, True, False)


async def test_an_erased_users_tokens_end_whoever_erased_them_and_a_later_one_works(shop):
    used, never_used = token("ann"), token("ann")
    assert await works(shop, used)
    await shop.runtime.erase(user="ann")
    keys = used, never_used, token("ann"), token("bob")
    assert [await works(shop, key) for key in keys] == [False, False, True, True]
