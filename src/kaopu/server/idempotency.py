"""`Idempotency-Key`: the first request with a key does the work, and its repeats get the same reply.

A unique index settles which is first. That request holds the key under a lease. If its process dies, a
repeat takes over with the same seed, and so the same message id: it joins the run and starts no second one.
"""

from __future__ import annotations

import json
import secrets
from collections.abc import Awaitable, Callable
from typing import Any

from sqlalchemy import Connection, bindparam, delete, insert, select, update
from sqlalchemy.exc import IntegrityError
from starlette.responses import Response
from starlette.types import Message, Send

from kaopu.core.clock import Clock
from kaopu.core.errors import StoreError
from kaopu.core.values import digest
from kaopu.server.callers import Caller
from kaopu.server.problems import Problem
from kaopu.store import Database
from kaopu.store.served import requests

LEASE = 6.0

_c = requests.c
_FIND = select(requests).where(_c.key == bindparam("id"))
_CHANGE = update(requests).where(_c.key == bindparam("id"))
_ADD = insert(requests)


def key_of(header: str, caller: Caller, user: str | None) -> str:
    key = header[1:-1] if len(header) > 1 and header[0] == header[-1] == '"' else header
    if not 0 < len(key) <= 255:
        raise Problem(400, "bad_key", "An Idempotency-Key has 1 to 255 characters.")
    return digest([caller.kind, caller.name, user, key])


class Idempotency:
    def __init__(self, database: Database, clock: Clock, keep: float) -> None:
        self._database, self._clock, self._keep = database, clock, keep
        self._held: set[str] = set()
        self._renewed = clock.now()

    async def claim(self, key: str, fingerprint: str, owner: str) -> str | Response:
        """The seed, if this request is to do the work; or else the first one's reply."""
        now = self._clock.now()

        def work(db: Connection) -> str | Response:
            row = db.execute(_FIND, {"id": key}).first()
            if row and row.expires_at <= now:
                db.execute(delete(requests).where(_c.key == key))
            elif row:
                return _repeat(db, row, fingerprint, now)
            seed = secrets.token_hex(16)
            times = {"held_until": now + LEASE, "expires_at": now + self._keep}
            db.execute(_ADD, {"key": key, "owner": owner, "fingerprint": fingerprint, "seed": seed, **times})
            return seed

        try:
            claimed = await self._database.write(work, scope=key)
        except IntegrityError:
            raise _in_progress() from None
        if isinstance(claimed, str):
            self._held.add(key)
        return claimed

    async def record(
        self,
        key: str,
        respond: Callable[[Send], Awaitable[None]],
        send: Send,
        owner: Callable[[], str | None],
    ) -> None:
        """Let `respond` answer, and store its reply before it is sent, under `owner()` unless that is None."""
        held: list[Message] = []
        stored = False

        async def store(**values: Any) -> None:
            nonlocal stored
            stored = True
            self._held.discard(key)
            try:
                await self._database.write(
                    lambda db: db.execute(_CHANGE, {"id": key, **values}).close(), scope=key
                )
            except StoreError:
                return  # the work is done, so the caller is told; the lease runs out by itself

        async def intercept(message: Message) -> None:
            if stored:
                return await send(message)
            held.append(message)
            if message["type"] == "http.response.start":
                return None
            start = held[0]
            # A stream is repeated by joining its run again. A refusal for now is no result.
            if message.get("more_body") or start["status"] in (429, 503) or owner() is None:
                await store(held_until=0)
            else:
                headers = json.dumps([[part.decode("latin-1") for part in pair] for pair in start["headers"]])
                await store(
                    status=start["status"], headers=headers, body=message.get("body", b""), owner=owner()
                )
            for part in held:
                await send(part)
            return None

        try:
            await respond(intercept)
        finally:
            if not stored:
                await store(held_until=0)

    async def renew(self) -> None:
        now = self._clock.now()
        if self._held and now - self._renewed > LEASE / 3:
            statement = update(requests).where(_c.key.in_(list(self._held))).values(held_until=now + LEASE)
            await self._database.write(lambda db: db.execute(statement).close(), scope="held keys")
            self._renewed = now


def _repeat(db: Connection, row: Any, fingerprint: str, now: float) -> str | Response:
    if row.fingerprint != fingerprint:
        raise Problem(422, "key_reused", "This Idempotency-Key was used for another request. Use a new key.")
    if row.status:
        return Response(row.body, row.status, dict(json.loads(row.headers)) | {"Idempotent-Replayed": "true"})
    takeover = _CHANGE.where(_c.held_until <= now)
    if not db.execute(takeover, {"id": row.key, "held_until": now + LEASE}).rowcount:
        raise _in_progress()
    return str(row.seed)


def _in_progress() -> Problem:
    return Problem(409, "in_progress", "The first request with this key is still running.", retry_after=1)
