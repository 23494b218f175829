"""Embedders: the protocol, the strings that name one, and the OpenAI-compatible one."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Protocol

import numpy as np
from numpy.typing import ArrayLike

from kaopu.core.clock import Clock
from kaopu.core.errors import ConfigError, Fault, Kind
from kaopu.core.secrets import guard

from .lexical import Floats
from .local import LocalEmbedder
from .service import Breaker

if TYPE_CHECKING:
    from openai import OpenAI

MAX_CHARACTERS = 2_000  # of a text; small models read far less, and hosted ones refuse much more


class Embedder(Protocol):
    """Turns texts into vectors."""

    @property
    def name(self) -> str:
        """Cached vectors are kept under this, so it must change when the vectors would."""

    async def embed(self, texts: Sequence[str]) -> ArrayLike:
        """One vector for each text, in order. Must not block the event loop."""


class OpenAIEmbedder:
    """A model at any OpenAI-compatible endpoint. `OPENAI_BASE_URL` and `OPENAI_API_KEY` are the defaults.

    `batch` is the number of texts in a request; the default is small because some providers refuse more.
    """

    def __init__(
        self,
        model: str,
        *,
        base_url: str | None = None,
        api_key: str | None = None,
        timeout: float = 10,
        batch: int = 10,
    ) -> None:
        self._model, self._timeout, self._batch = model, timeout, batch
        self._base_url = base_url or os.environ.get("OPENAI_BASE_URL") or None
        # The variable's key is for the variable's endpoint, not for one named in code.
        self._api_key = api_key or (None if base_url else os.environ.get("OPENAI_API_KEY"))
        guard(self._api_key)
        if not (self._api_key or self._base_url):
            raise ConfigError(f"openai:{model} needs OPENAI_API_KEY, or OPENAI_BASE_URL for a local server.")
        host = (self._base_url or "").split("//")[-1].split("@")[-1].rstrip("/")
        self.name = f"openai:{model}@{host}" if host else f"openai:{model}"

    @cached_property
    def _client(self) -> OpenAI:
        # The synchronous client, in a thread, is tied to no event loop and needs no closing by the caller.
        from openai import OpenAI

        key = self._api_key or "none"
        return OpenAI(base_url=self._base_url, api_key=key, timeout=self._timeout, max_retries=0)

    def _request(self, texts: Sequence[str]) -> list[list[float]]:
        reply = self._client.embeddings.create(model=self._model, input=list(texts), encoding_format="float")
        return [item.embedding for item in sorted(reply.data, key=lambda item: item.index or 0)]

    async def embed(self, texts: Sequence[str]) -> ArrayLike:
        vectors: list[list[float]] = []
        for start in range(0, len(texts), self._batch):
            vectors += await asyncio.to_thread(self._request, texts[start : start + self._batch])
        return vectors


class CheckedEmbedder:
    """An embedder whose vectors are checked and have length 1, and which rests after a slow failure."""

    def __init__(self, embedder: Embedder, clock: Clock | None = None) -> None:
        self.name = embedder.name
        self._embedder = embedder
        self._breaker = Breaker(embedder.name, clock)

    async def embed(self, texts: Sequence[str]) -> Floats:
        """Raises `Fault`."""
        return await self._breaker.call(lambda: self._embed(texts))

    async def _embed(self, texts: Sequence[str]) -> Floats:
        readable = [text[:MAX_CHARACTERS].encode(errors="replace").decode() for text in texts]
        vectors = np.asarray(await self._embedder.embed(readable), np.float32)
        if vectors.ndim != 2 or len(vectors) != len(texts) or not vectors.size:
            raise Fault(Kind.BAD_FORMAT, f"{len(texts)} texts gave an array of shape {vectors.shape}")
        if not np.isfinite(vectors).all():
            raise Fault(Kind.BAD_FORMAT, "a vector holds a value that is not a number")
        return unit(vectors)


def unit(vectors: Floats) -> Floats:
    """Vectors scaled to length 1 along the last axis."""
    scaled: Floats = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
    return scaled


def load_embedder(embedder: str | Embedder, *, clock: Clock | None = None) -> CheckedEmbedder:
    """The embedder for `"local:<hub name or folder>"` or `"openai:<model>"`; a model loads on first use.

    Give the result to many indexes, and they share the model and what is known of its health.
    """
    if isinstance(embedder, CheckedEmbedder):
        return embedder
    if isinstance(embedder, str):
        match embedder.partition(":"):
            case "local", _, model if model:
                return CheckedEmbedder(LocalEmbedder(model), clock)
            case "openai", _, model if model:
                return CheckedEmbedder(OpenAIEmbedder(model), clock)
    elif hasattr(embedder, "embed") and hasattr(embedder, "name"):
        return CheckedEmbedder(embedder, clock)
    raise ConfigError(
        f"{embedder!r} is not an embedder. Give 'local:<hub name or folder>', 'openai:<model>', "
        "or an object with a `name` and an async `embed(texts)`."
    )
