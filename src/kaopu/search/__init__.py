"""The one hybrid index behind skills, memory and evidence. See docs/search.md."""

import importlib
from typing import TYPE_CHECKING, Any

from .text import content_terms, fold, terms

if TYPE_CHECKING:
    from .cache import FileCache, MemoryCache, VectorCache
    from .embedders import CheckedEmbedder, Embedder, OpenAIEmbedder, load_embedder
    from .index import Index, Query
    from .rerank import CheckedReranker, Reranker, load_reranker
    from .scores import Hit, Hits, Scores
    from .service import Degradation

__all__ = [
    "CheckedEmbedder",
    "CheckedReranker",
    "Degradation",
    "Embedder",
    "FileCache",
    "Hit",
    "Hits",
    "Index",
    "MemoryCache",
    "OpenAIEmbedder",
    "Query",
    "Reranker",
    "Scores",
    "VectorCache",
    "content_terms",
    "fold",
    "load_embedder",
    "load_reranker",
    "terms",
]

# Lightest first. These are imported on first use, so that reading words does not load numpy.
_HOMES = ("service", "cache", "scores", "embedders", "index", "rerank")


def __getattr__(name: str) -> Any:
    for home in _HOMES if name in __all__ else ():
        if (value := getattr(importlib.import_module(f"{__name__}.{home}"), name, None)) is not None:
            globals()[name] = value
            return value
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
