"""Reading from a PostgreSQL standby, where that gives the same answer as the primary would."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable
from typing import Any, TypeVar

from sqlalchemy import Connection

from kaopu.core.errors import ConfigError
from kaopu.core.logs import get_logger
from kaopu.store.database import Database

log = get_logger()

T = TypeVar("T")

TIMEOUT = 1.0
PAUSE = 5.0  # seconds for which it is left alone after a failure


class Replica:
    """With no standby, or one that lags, is slow or is down, the primary is read."""

    def __init__(self, primary: Database, url: str | None = None) -> None:
        self._primary, self._standby = primary, None
        self._back_at = 0.0
        self._overdue: asyncio.Future[Any] | None = None
        if url:
            if not (primary.concurrent and Database(url).concurrent):
                raise ConfigError(
                    "A replica needs PostgreSQL: give both it and the store a postgresql:// URL."
                )
            from kaopu.store.standby import Standby

            self._standby = Standby(url)

    async def read(self, work: Callable[[Connection], T], *, if_: Callable[[Connection], bool]) -> T:
        """As `database.read`. `if_` tells, in the same snapshot, whether the standby has all that `work` needs.

        Usually it compares a version of the user's rows with the one that was just read from the primary.
        """
        stuck = self._overdue and not self._overdue.done()
        if self._standby and not stuck and time.monotonic() >= self._back_at:
            await self._standby.open()
            answer = self._standby.read(lambda db: [work(db)] if if_(db) else [])
            answer.add_done_callback(lambda _: answer.exception())  # nobody may be waiting by then
            await asyncio.wait([answer], timeout=TIMEOUT)
            if not answer.done():
                self._overdue = answer
                self._rest("It is too slow.")
            elif error := answer.exception():
                self._rest(str(error).partition("\n")[0])
            else:
                self._back_at = 0
                if found := answer.result():
                    return found[0]
        return await self._primary.read(work)

    async def close(self) -> None:
        if self._standby:
            await self._standby.close()

    def _rest(self, why: str) -> None:
        if not self._back_at:
            log.warning("The replica cannot be used, so the primary is read: %s", why)
        self._back_at = time.monotonic() + PAUSE
