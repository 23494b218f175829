import asyncio

from sqlalchemy import text

from kaopu.store import Database


async def test_scrubs_that_meet_wait_for_each_other(tmp_path):
    database = Database(f"sqlite:///{tmp_path / 'kaopu.db'}", lock_timeout=60)
    await database.open()
    try:
        for _ in range(5):
            await database.write(lambda db: db.execute(text("INSERT INTO kaopu_version VALUES (0)")).close())
            await asyncio.gather(*(database.scrub() for _ in range(4)))
            assert (tmp_path / "kaopu.db-wal").stat().st_size == 0
    finally:
        await database.close()
