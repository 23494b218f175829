"""Who the caller is, tokens for browsers, signing out, and revoking."""

from __future__ import annotations

import time
from urllib.parse import quote

from fastapi import APIRouter, Request, Response
from starlette.responses import FileResponse

from kaopu.server.callers import Caller, Keys
from kaopu.server.problems import Problem
from kaopu.server.routes.site import PAGES
from kaopu.server.service import Service
from kaopu.server.shapes import AgentSummary, Me, OperatorRevocation, Revocation, Token, TokenRequest
from kaopu.server.visit import Visit

router = APIRouter(tags=["sessions"])


@router.get("/api/me")
@router.get("/api/console/me", name="operator")
async def me(visit: Visit) -> Me:
    """Who these credentials stand for, and the agents that are served."""
    pages = {app.name: f"apps/{app.name}/" for app in visit.service.apps.values() if app.pages}
    modules = {
        app.name: f"apps/{app.name}/{app.console}" for app in visit.service.apps.values() if app.console
    }
    agents = [
        AgentSummary(
            name=name,
            description=agent.description,
            has_model=bool(agent.models),
            page=pages.get(name),
            console=modules.get(name),
        )
        for name, agent in visit.runtime.agents.items()
    ]
    return Me(kind=visit.caller.kind, name=visit.caller.name, agents=agents)


@router.post("/api/tokens")
async def token(body: TokenRequest, visit: Visit) -> Token:
    """For a back end: a token with which one user's browser can call the API."""
    if visit.caller.kind != "backend":
        raise Problem(403, "forbidden", "Only a back end makes tokens.")
    expires_at = int(time.time()) + body.seconds
    made = _keys(visit.service).token(Caller("user", visit.user(body.user_id)), expires_at)
    visit.owner = None  # a credential is never stored
    return Token(token=made, expires_at=expires_at, link=f"signin?token={made}")


@router.get("/signin", status_code=303, response_class=Response)
async def sign_in(token: str, request: Request, app: str | None = None) -> Response:
    """Put a token in a cookie, and go to the chat page, the console or an `app`'s pages.

    For an app, the cookie outlasts the browser's closing, until the token expires.
    """
    service: Service = request.app.state.service
    keys = _keys(service)
    if not (caller := keys.holder(token)) or await service.is_revoked(caller):
        if "text/html" in request.headers.get("accept", ""):
            return FileResponse(PAGES / "expired.html", 401)
        raise Problem(
            401, "unauthenticated", "This link is wrong, has expired or was revoked. Get a new one."
        )
    to_app = caller.kind == "user" and app in service.apps
    page = f"./apps/{quote(app or '')}/" if to_app else "./" if caller.kind == "user" else "./console"
    response = Response(status_code=303, headers={"Location": page})
    secure = request.url.scheme == "https"
    response.set_cookie(
        keys.cookie(caller.kind),
        token,
        max_age=365 * 86_400 if to_app else None,
        path=_root(request),
        secure=secure,
        httponly=True,
        samesite="strict",
    )
    return response


@router.post("/api/signout", status_code=204)
@router.post("/api/console/signout", status_code=204, name="operator_sign_out")
async def sign_out(visit: Visit, request: Request, response: Response) -> None:
    """Revoke the token that this request came with, and so the link that gave it, and remove the cookie."""
    if visit.caller.token:
        await visit.service.revoke(visit.caller)
    response.delete_cookie(_keys(visit.service).cookie(visit.caller.kind), _root(request))


@router.post("/api/tokens/revoke", status_code=204)
async def revoke(body: Revocation, visit: Visit) -> None:
    """Revoke one of a user's tokens, or with no `token`, all that have been made for them so far."""
    await _revoke(visit.service, Caller("user", visit.user(body.user_id)), body.token)


@router.post("/api/console/tokens/revoke", status_code=204)
async def operator_revoke(body: OperatorRevocation, visit: Visit) -> None:
    """The same, for the user or the operator who is named."""
    if bool(body.user_id) == bool(body.operator):
        raise Problem(422, "invalid", "Name either a user_id or an operator.")
    holder = Caller("user", body.user_id) if body.user_id else Caller("operator", body.operator or "")
    await _revoke(visit.service, holder, body.token)


async def _revoke(service: Service, holder: Caller, token: str | None) -> None:
    revoked = holder if token is None else _keys(service).holder(token)
    if revoked is None or revoked != holder:
        raise Problem(404, "not_found", "That is not a token of theirs, or it has expired.")
    await service.revoke(revoked)


def _root(request: Request) -> str:
    return request.scope.get("root_path") or "/"


def _keys(service: Service) -> Keys:
    if not service.keys:
        raise Problem(404, "not_found", "This server has its own way to sign in.")
    return service.keys
