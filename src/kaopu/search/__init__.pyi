from .cache import FileCache as FileCache, MemoryCache as MemoryCache, VectorCache as VectorCache
from .embedders import (
    CheckedEmbedder as CheckedEmbedder,
    Embedder as Embedder,
    OpenAIEmbedder as OpenAIEmbedder,
    load_embedder as load_embedder,
)
from .index import Index as Index, Query as Query
from .rerank import CheckedReranker as CheckedReranker, Reranker as Reranker, load_reranker as load_reranker
from .scores import Hit as Hit, Hits as Hits, Scores as Scores
from .service import Degradation as Degradation
from .text import content_terms as content_terms, fold as fold, terms as terms
