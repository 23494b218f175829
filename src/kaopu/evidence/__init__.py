"""Evidence that is found, compared and checked by code. See docs/evidence.md."""

from kaopu.core.evidence import Authority, CitationProblem, Conflict, Evidence, Passage, Side, Statement
from kaopu.evidence.answer import extract_answer, list_sources, render_evidence
from kaopu.evidence.citations import check_citations
from kaopu.evidence.conflicts import find_conflicts
from kaopu.evidence.document import Document, Retriever
from kaopu.evidence.gather import gather
from kaopu.evidence.knowledge import Ingested, KnowledgeBase

__all__ = [
    "Authority",
    "CitationProblem",
    "Conflict",
    "Document",
    "Evidence",
    "Ingested",
    "KnowledgeBase",
    "Passage",
    "Retriever",
    "Side",
    "Statement",
    "check_citations",
    "extract_answer",
    "find_conflicts",
    "gather",
    "list_sources",
    "render_evidence",
]
