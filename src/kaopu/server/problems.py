"""Errors as RFC 9457 problem documents."""

from __future__ import annotations

import math
from collections.abc import Mapping
from http import HTTPStatus

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import Response

from kaopu.core.errors import ConfigError, InputError, KaopuError, NotFound, NotOwner, Refused, StoreError
from kaopu.core.logs import get_logger
from kaopu.core.values import clean
from kaopu.server.shapes import ProblemDocument

log = get_logger()

MEDIA_TYPE = "application/problem+json"


class Problem(KaopuError):
    """Raise it in a route to answer with this status. `code` is for programs, and `detail` for people."""

    def __init__(self, status: int, code: str, detail: str, *, retry_after: float | None = None) -> None:
        super().__init__(detail)
        self.status, self.code, self.detail = status, code, detail
        self.headers: Mapping[str, str] = {}
        if retry_after is not None:
            self.headers = {"Retry-After": str(max(1, math.ceil(retry_after)))}
        elif status == 401:
            self.headers = {"WWW-Authenticate": "Bearer"}

    @property
    def document(self) -> ProblemDocument:
        title = HTTPStatus(self.status).phrase
        return ProblemDocument(title=title, status=self.status, code=self.code, detail=clean(self.detail))

    def response(self) -> Response:
        return Response(self.document.model_dump_json(), self.status, self.headers, MEDIA_TYPE)


def stopping() -> Problem:
    detail = "The server is stopping. Work that it accepted goes on when it starts again."
    return Problem(503, "stopping", detail, retry_after=5)


def problem_of(error: BaseException) -> Problem:
    """What the caller is told. A fault of the server's own is logged, and its text is not passed on."""
    match error:
        case Problem():
            return error
        case RequestValidationError() if isinstance(error.body, bytes) and error.errors()[0]["loc"] == (
            "body",
        ):
            return Problem(415, "not_json", "Send JSON, with the header `Content-Type: application/json`.")
        case RequestValidationError():
            found = (f"{'.'.join(map(str, e['loc']))[:100]}: {e['msg'][:200]}" for e in error.errors()[:10])
            return Problem(422, "invalid", "; ".join(found))
        case HTTPException():
            problem = Problem(
                error.status_code, HTTPStatus(error.status_code).name.lower(), str(error.detail)
            )
            problem.headers = error.headers or {}
            return problem
        case InputError():
            return Problem(422, "invalid", str(error))
        case Refused():
            return Problem(422, error.code, error.message)
        case NotFound():
            return Problem(404, "not_found", str(error))
        case NotOwner():
            return Problem(403, "forbidden", str(error))
        case ConfigError():
            return Problem(409, "conflict", str(error))
        case StoreError():
            log.error("%s", error)
            return Problem(503, "store", "The database cannot be used just now. Try again.", retry_after=5)
    if type(error) is KaopuError:  # the runtime has stopped
        return stopping()
    log.error("A request failed.", exc_info=error)
    return Problem(500, "error", "The server failed. Its log has the cause.")
