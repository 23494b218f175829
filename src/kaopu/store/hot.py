"""Redis, for what is hot and can be lost. When it fails, callers get None and go on without it."""

from __future__ import annotations

import asyncio
import time
from typing import Any
from urllib.parse import urlsplit

from kaopu.core.errors import ConfigError, require
from kaopu.core.logs import get_logger
from kaopu.core.secrets import guard, redact

log = get_logger()

TIMEOUT = 0.5
PAUSE = 2.0  # seconds for which it is left alone after a failure

Command = tuple[Any, ...]


class Hot:
    def __init__(self, url: str) -> None:
        redis = require("redis.asyncio", "redis")
        try:
            guard(urlsplit(url).password)
            self._client = redis.from_url(url, decode_responses=True, protocol=2)
        except ValueError:
            raise ConfigError(
                f"{redact(url)!r} is not a Redis URL. Write it as redis://host:6379/0."
            ) from None
        self._failures = (redis.RedisError, OSError)
        self._back_at: float | None = None

    async def ask(self, *commands: Command) -> list[Any] | None:
        """Each command's reply, in one round trip."""
        if self._back_at and time.monotonic() < self._back_at:
            return None
        try:
            async with asyncio.timeout(TIMEOUT), self._client.pipeline(transaction=False) as pipeline:
                for command in commands:
                    pipeline.execute_command(*command)
                replies: list[Any] = await pipeline.execute()
        except self._failures as error:
            if not self._back_at:
                log.warning("Redis cannot be used, and work goes on without it: %r", error)
            self._back_at = time.monotonic() + PAUSE
            return None
        self._back_at = None
        return replies

    async def deadlines(self, name: str, now: float, after: float, *first: Command) -> dict[str, float]:
        """Those later than `after` in a sorted set of times, once `first` has run and the past is dropped."""
        later = ("ZRANGEBYSCORE", name, after, "+inf", "WITHSCORES")
        replies = await self.ask(*first, ("ZREMRANGEBYSCORE", name, "-inf", now), later)
        flat = replies[-1] if replies else []
        return {member: float(score) for member, score in zip(flat[::2], flat[1::2], strict=True)}

    async def close(self) -> None:
        await self._client.aclose()
