from __future__ import annotations

import socket
from datetime import date, timedelta
from decimal import Decimal
from typing import Annotated, Literal

import httpx2
import pytest
from pydantic import BaseModel, Field

from kaopu import ConfigError, Context, InputError, effect, tool
from kaopu.tools.function import fault_from


def test_a_schema_comes_from_hints_and_the_docstring_and_hides_ctx_and_key():
    class Address(BaseModel):
        city: str

    @effect
    def ship(
        ctx: Context[Unimported],  # noqa: F821
        to: Address,
        schema: Annotated[int, Field(gt=0)],
        speed: Literal["slow", "fast"] = "slow",
        *,
        key: str,
    ):
        """Ship a parcel.

        Args:
            schema: How many boxes.
        """

    parameters = ship.spec.parameters
    assert ship.spec.description == "Ship a parcel."
    assert parameters["required"] == ["to", "schema"]
    assert parameters["properties"]["schema"] == {
        "description": "How many boxes.",
        "exclusiveMinimum": 0,
        "type": "integer",
    }
    assert ship.parameters.validate({"to": {"city": "深圳"}, "schema": "2"}) == {
        "to": Address(city="深圳"),
        "schema": 2,
        "speed": "slow",
    }
    for smuggled in ("key", "ctx", "p0"):
        with pytest.raises(InputError, match=smuggled):
            ship.parameters.validate({"to": {"city": "x"}, "schema": 1, smuggled: {"city": "y"}})


def test_money_and_dates_arrive_exact():
    @tool
    def quote(amount: Decimal, day: date, key: str): ...

    given = {"amount": 0.1, "day": "2027-01-02", "key": "k"}
    assert quote.parameters.validate(given) == {"amount": Decimal("0.1"), "day": date(2027, 1, 2), "key": "k"}
    for amount in ("NaN", "Infinity", True):
        with pytest.raises(InputError):
            quote.parameters.validate({**given, "amount": amount})


def test_a_tool_is_still_its_function():
    assert tool(lambda number: number + 1, name="next")(1) == 2


def pay(payee: str, *, key: str): ...
def keyless(payee: str): ...
def starred(*things): ...
def opaque(connection: socket.socket): ...
async def later(db): ...
def lazy():
    yield


def method(self, payee: str): ...


@pytest.mark.parametrize(
    ("declare", "told"),
    [
        (lambda: tool(starred), "named parameters only"),
        (lambda: tool(opaque), "ctx.deps"),
        (lambda: tool(lambda: 1), "name="),
        (lambda: effect(lazy), "generator"),
        (lambda: tool(method), "bound method"),
        (lambda: tool(pay, timout=3), "no option 'timout'"),
        (lambda: tool(3), "Give options by name"),
        (lambda: effect(keyless, dedupes_for=timedelta(hours=1)), "must take `key`"),
        (lambda: effect(pay, dedupes_for=3600), "timedelta"),
        (lambda: effect(pay, check=lambda amount: None), "asks for 'amount'"),
        (lambda: effect(pay, check="rules"), "must be a function"),
        (lambda: effect(pay, resource="account"), "one of its arguments"),
        (lambda: effect(pay, on_submit=later), "cannot be async"),
        (lambda: effect(pay, compensate=keyless), "@effect"),
    ],
)
def test_a_mistake_in_a_declaration_is_reported_at_once(declare, told):
    with pytest.raises(ConfigError, match=told):
        declare()


def status(code, **headers):
    request = httpx2.Request("GET", "http://127.0.0.1/")
    return httpx2.HTTPStatusError("no", request=request, response=httpx2.Response(code, headers=headers))


@pytest.mark.parametrize(
    ("error", "kind"),
    [
        (TimeoutError(), "timeout"),
        (httpx2.ReadTimeout("slow"), "timeout"),
        (httpx2.ConnectError("refused"), "down"),
        (PermissionError(), "permission"),
        (status(403), "permission"),
        (status(404), "no_evidence"),
        (status(422), "bad_arguments"),
        (status(500), "down"),
        (KeyError("x"), "error"),
    ],
)
def test_an_exception_has_a_kind(error, kind):
    assert fault_from(error).kind == kind


def test_a_downstreams_retry_after_is_kept():
    assert fault_from(status(429, **{"Retry-After": "4"})).retry_after == 4
