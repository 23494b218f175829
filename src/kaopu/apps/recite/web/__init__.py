"""The coach's routes and pages."""

from __future__ import annotations

from pathlib import Path

from fastapi import APIRouter

from kaopu import Answer, Outcome
from kaopu.apps.recite.agent import NAME
from kaopu.apps.recite.speech import Recogniser, recogniser
from kaopu.apps.recite.web import attempts, families, texts
from kaopu.server import App

MAX_UPLOAD = 25_000_000  # bytes


def app(speech: str | Recogniser | None = None) -> App:
    """For `create_app(runtime, apps=[...])`, beside the agent `recitation`.

    `speech` is a recogniser, or its name: "local:small", "local:/a/folder" or "openai:whisper-1".
    """
    router = APIRouter(prefix=f"/api/agents/{NAME}", tags=[NAME])
    router.include_router(attempts.router)
    router.include_router(attempts.speech_router(recogniser(speech) if isinstance(speech, str) else speech))
    router.include_router(texts.router)
    router.include_router(families.router)
    pages = Path(__file__).parent.parent / "pages"
    return App(NAME, router, pages, MAX_UPLOAD, _present, guard=families.guard)


def _present(outcome: Outcome) -> object:
    return outcome.output if isinstance(outcome, Answer) else None
