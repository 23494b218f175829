from sqlalchemy import select

from kaopu.store import served
from kaopu.store.served import requests, sweep, tasks


async def test_a_sweep_clears_what_has_expired_in_batches_and_nothing_else(shop, monkeypatch):
    monkeypatch.setattr(served, "SWEEP_BATCH", 2)
    database, later = shop.runtime.database, shop.clock.now() + 100
    ends = {"a": later - 2, "b": later - 1, "c": later, "kept": later + 1}
    task = {"owner": "ann", "agent": "elsewhere", "chat": "c", "input": "i", "status": "succeeded", "at": 0}
    key = {"owner": "ann", "fingerprint": "f", "seed": "s", "held_until": 0}

    def fill(db):
        db.execute(requests.insert(), [{**key, "key": name, "expires_at": end} for name, end in ends.items()])
        db.execute(tasks.insert(), [{**task, "id": name, "expires_at": end} for name, end in ends.items()])
        db.execute(tasks.insert(), {**task, "id": "pending", "status": "pending"})

    await database.write(fill)
    assert [await database.write(lambda db: sweep(db, later)) for _ in range(2)] == [True, False]
    assert await database.read(lambda db: set(db.scalars(select(requests.c.key)))) == {"kept"}
    assert await database.read(lambda db: set(db.scalars(select(tasks.c.id)))) == {"kept", "pending"}
