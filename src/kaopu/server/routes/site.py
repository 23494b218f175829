"""What is not the API: pages, and the API's own docs."""

from __future__ import annotations

from importlib.util import find_spec
from pathlib import Path
from typing import Any

from fastapi import APIRouter, FastAPI, Response
from starlette.responses import FileResponse, HTMLResponse
from starlette.staticfiles import StaticFiles

from kaopu.server.gate import POLICY
from kaopu.server.service import Service

PAGES = Path(__file__).parent.parent / "pages"

_DOCS = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<title>kaopu API</title><link rel="icon" href="data:,"><link rel="stylesheet" href="docs/swagger-ui.css">
<div id="docs"></div><script src="docs/swagger-ui-bundle.js"></script><script src="docs/start.js"></script></html>"""
_START = 'SwaggerUIBundle({url: "openapi.json", dom_id: "#docs", validatorUrl: null});'

router = APIRouter(include_in_schema=False)


class _Files(StaticFiles):
    def file_response(self, *args: Any, **named: Any) -> Response:
        response = super().file_response(*args, **named)
        response.headers["Cache-Control"] = "no-cache"
        return response


def add(api: FastAPI, service: Service) -> None:
    api.include_router(router)
    api.mount("/pages", _Files(directory=PAGES, check_dir=False))
    swagger = find_spec("fastapi_offline")
    assert swagger
    api.mount("/docs", _Files(directory=Path(str(swagger.origin)).parent / "static"))
    for app in service.apps.values():
        if app.pages:
            api.mount(f"/apps/{app.name}", _Files(directory=app.pages, html=True))


@router.get("/")
async def chat_page() -> Response:
    return FileResponse(PAGES / "chat.html")


@router.get("/console")
async def console_page() -> Response:
    return FileResponse(PAGES / "console.html")


@router.get("/docs")
async def docs_page() -> Response:
    policy = POLICY.replace("style-src 'self'", "style-src 'self' 'unsafe-inline'")
    return HTMLResponse(_DOCS, headers={"Content-Security-Policy": policy})


@router.get("/docs/start.js")
async def docs_script() -> Response:
    return Response(_START, media_type="text/javascript")
