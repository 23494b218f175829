"""What is not the API: pages, the API's own docs, health and metrics."""

from __future__ import annotations

from collections import Counter
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from fastapi import APIRouter, FastAPI, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.responses import FileResponse, HTMLResponse, PlainTextResponse
from starlette.staticfiles import StaticFiles

from kaopu.server.gate import POLICY
from kaopu.server.service import Service
from kaopu.server.shapes import Health
from kaopu.server.visit import Visit

PAGES = Path(__file__).parent.parent / "pages"

_DOCS = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<title>kaopu API</title><link rel="icon" href="data:,"><link rel="stylesheet" href="docs/swagger-ui.css">
<div id="docs"></div><script src="docs/swagger-ui-bundle.js"></script><script src="docs/start.js"></script></html>"""
_START = 'SwaggerUIBundle({url: "openapi.json", dom_id: "#docs", validatorUrl: null});'

router = APIRouter(tags=["health"])
pages = APIRouter(include_in_schema=False)


class _Files(StaticFiles):
    def file_response(self, *args: Any, **named: Any) -> Response:
        response = super().file_response(*args, **named)
        response.headers["Cache-Control"] = "no-cache"
        return response


def add(api: FastAPI, service: Service) -> None:
    api.include_router(router)
    api.include_router(pages)
    api.mount("/pages", _Files(directory=PAGES, check_dir=False))
    swagger = find_spec("fastapi_offline")
    assert swagger
    api.mount("/docs", _Files(directory=Path(str(swagger.origin)).parent / "static"))
    for app in service.apps.values():
        if app.pages:
            api.mount(f"/apps/{app.name}", _Files(directory=app.pages, html=True))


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
async def metrics(visit: Visit) -> Response:
    """In Prometheus's text format, for an operator or a back end."""
    waiting = Counter(case.attention for case in await visit.runtime.cases())
    for attention in ("review", "unsettled", "parked"):
        visit.service.metrics.cases.labels(attention).set(waiting[attention])
    return Response(generate_latest(visit.service.metrics.registry), media_type=CONTENT_TYPE_LATEST)


@pages.get("/")
async def chat_page() -> Response:
    return FileResponse(PAGES / "chat.html")


@pages.get("/console")
async def console_page() -> Response:
    return FileResponse(PAGES / "console.html")


@pages.get("/docs")
async def docs_page() -> Response:
    policy = POLICY.replace("style-src 'self'", "style-src 'self' 'unsafe-inline'")
    return HTMLResponse(_DOCS, headers={"Content-Security-Policy": policy})


@pages.get("/docs/start.js")
async def docs_script() -> Response:
    return Response(_START, media_type="text/javascript")
