"""The one hybrid index behind skills, memory and evidence. See docs/search.md."""

from .cache import FileCache, MemoryCache, VectorCache
from .embedders import CheckedEmbedder, Embedder, OpenAIEmbedder, load_embedder
from .index import Index, Query
from .rerank import CheckedReranker, Reranker, load_reranker
from .scores import Hit, Hits, Scores
from .service import Degradation
from .text import content_terms, fold, terms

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
