"""The sandbox bank as an HTTP service, and the `Bank` that calls it: `POST /{method}` with named arguments."""

from __future__ import annotations

import inspect
import secrets
from datetime import datetime
from decimal import Decimal
from functools import cache
from typing import TYPE_CHECKING, Any, get_type_hints

import httpx2
from pydantic import TypeAdapter, validate_call
from pydantic_core import to_jsonable_python

from kaopu.apps.teller.bank import Account, Destination, Order, Payee, Payment
from kaopu.apps.teller.sandbox import Mishap, SandboxBank
from kaopu.core.secrets import guard

if TYPE_CHECKING:
    from starlette.applications import Starlette


def bank_service(bank: SandboxBank, key: str) -> Starlette:
    """An ASGI app for the holders of `key`. A lost reply is a 504, and a failure a 503."""
    from starlette.applications import Starlette
    from starlette.requests import Request
    from starlette.responses import JSONResponse
    from starlette.routing import Route

    async def arrange(mishaps: list[Mishap]) -> None:
        bank.arrange(*mishaps)

    served = inspect.getmembers(bank, inspect.iscoroutinefunction)
    methods = {name: validate_call(fn) for name, fn in [*served, ("arrange", arrange)] if name[0] != "_"}

    async def call(request: Request) -> JSONResponse:
        if not secrets.compare_digest(
            request.headers.get("authorization", "").encode(), f"Bearer {key}".encode()
        ):
            return JSONResponse({"detail": "Send the bank's key as a bearer token."}, 401)
        if not (method := methods.get(request.path_params["method"])):
            return JSONResponse({"detail": f"The methods are: {', '.join(methods)}."}, 404)
        try:
            return JSONResponse(to_jsonable_python(await method(**await request.json())))
        except (ValueError, TypeError) as error:
            return JSONResponse({"detail": str(error)}, 422)
        except (TimeoutError, ConnectionError) as error:
            return JSONResponse({"detail": str(error)}, 504 if isinstance(error, TimeoutError) else 503)

    return Starlette(routes=[Route("/{method}", call, methods=["POST"])])


@cache
def _returns(method: str) -> TypeAdapter[Any]:
    return TypeAdapter(get_type_hints(getattr(SandboxBank, method))["return"])


class HttpBank:
    """A `Bank` behind `bank_service`. Anything but a well-formed 200 raises, and so is never taken for a decline."""

    sandbox = True

    def __init__(self, url: str, key: str, *, timeout: float = 10) -> None:
        guard(key)
        self._client = httpx2.AsyncClient(
            base_url=url, headers={"Authorization": f"Bearer {key}"}, timeout=timeout
        )

    async def call(self, method: str, **arguments: Any) -> Any:
        """Any method of the service, such as the sandbox's own `settle`, `ledger` and `arrange`."""
        reply = await self._client.post(f"/{method}", json=to_jsonable_python(arguments))
        return _returns(method).validate_json(reply.raise_for_status().content)

    async def aclose(self) -> None:
        await self._client.aclose()

    async def accounts(self, user: str) -> list[Account]:
        return list(await self.call("accounts", user=user))

    async def payees(self, user: str) -> list[Payee]:
        return list(await self.call("payees", user=user))

    async def history(self, user: str, limit: int, payee: str | None = None) -> list[Payment]:
        return list(await self.call("history", user=user, limit=limit, payee=payee))

    async def rates(self) -> dict[str, Decimal]:
        return dict(await self.call("rates"))

    async def locate(self, number: str, holder: str) -> Destination | None:
        where: Destination | None = await self.call("locate", number=number, holder=holder)
        return where

    async def add_payee(self, user: str, name: str, holder: str, number: str, bank: str = "") -> Payee:
        payee: Payee = await self.call(
            "add_payee", user=user, name=name, holder=holder, number=number, bank=bank
        )
        return payee

    async def pay(self, user: str, order: Order, reference: str) -> Payment:
        payment: Payment = await self.call("pay", user=user, order=order, reference=reference)
        return payment

    async def find(self, user: str, reference: str) -> Payment | None:
        payment: Payment | None = await self.call("find", user=user, reference=reference)
        return payment

    async def statement(self, start: datetime, end: datetime) -> list[Payment]:
        return list(await self.call("statement", start=start, end=end))

    async def erase(self, user: str, pseudonym: str) -> None:
        await self.call("erase", user=user, pseudonym=pseudonym)
