"""Health and metrics, of a server or of a worker."""

from __future__ import annotations

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.responses import PlainTextResponse

from kaopu.server.service import Service
from kaopu.server.shapes import Health

router = APIRouter(tags=["health"])


@router.get("/healthz")
async def health() -> Health:
    """The process answers."""
    return Health()


@router.get("/readyz")
async def ready(request: Request) -> Health:
    """It takes work: the runtime runs, the database answers, and it is not stopping."""
    service: Service = request.app.state.service
    service.start()
    await service.runtime.journal.find("")
    return Health()


@router.get("/metrics", response_class=PlainTextResponse)
async def metrics(request: Request) -> Response:
    """In Prometheus's text format, for an operator or a back end."""
    service: Service = request.app.state.service
    return Response(service.metrics.text(await service.runtime.cases()), media_type=CONTENT_TYPE_LATEST)
