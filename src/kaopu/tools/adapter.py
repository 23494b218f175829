"""The result adapter: a declaration of what a raw reply means, so that no model has to guess.

An observation is a dict of the declared fields. A value that the reply does not give is left out of it,
never defaulted, so a later call that refers to it fails. `_about` says what was left out and why.
"""

from __future__ import annotations

import json
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, is_dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any

from pydantic import BaseModel

from kaopu.core.clock import Clock, SystemClock
from kaopu.core.errors import ConfigError, Fault, Kind, Refused
from kaopu.core.outcomes import Pending
from kaopu.core.values import as_text
from kaopu.tools.adapter_fields import (
    ABOUT,
    MISSING,
    Fields,
    Items,
    Notes,
    Path,
    Value,
    describe,
    exact_number,
    lacks,
    match_code,
    quote,
    read_fields,
    value_at,
)
from kaopu.tools.function import fault_from

__all__ = ["ABOUT", "Adapter", "Items", "Value"]

Verdict = str | Kind | Fault | Refused | Pending


@dataclass
class _Unsuccessful(Exception):
    response: Any


class Adapter:
    """Give it as `adapter=` to a tool or an effect, or call it on a reply: a dict, JSON, or an HTTP response.

    `status` is the path of the business code, `ok` the codes of success, and `message` the path of the
    sender's explanation. `errors` says what each other code means: words (a definite refusal), a `Kind` or
    `Fault` (the retry policy applies), or `Pending`. A code that is in neither is never taken for a refusal.

    `fields` maps each name to a `Value`, `Items` or bare path. `as_of` is when the data was true, and it is
    marked stale after `stale_after`. `confidence`, from 0 to 1, is a number or a field of the reply.
    """

    def __init__(
        self,
        fields: Fields,
        *,
        status: Path | None = None,
        ok: Collection[Any] = (),
        message: Path | None = None,
        errors: Mapping[Any, Verdict] | None = None,
        as_of: Value | None = None,
        stale_after: timedelta | None = None,
        confidence: Value | float | None = None,
        clock: Clock | None = None,
    ) -> None:
        self._ok = dict.fromkeys([ok] if isinstance(ok, str | int) else ok, True)
        self._errors = dict(errors or {})
        problems = {
            "give status= and ok= together": (status is None) == bool(self._ok),
            "errors= needs status=": self._errors and status is None,
            "a code is in both ok= and errors=": {*map(as_text, self._ok)} & {*map(as_text, self._errors)},
            "the lack of a code cannot be one of errors=": None in self._errors,
            "each of errors= is words, a Kind, a Fault, a Refused or Pending()": not all(
                isinstance(verdict, Verdict) for verdict in self._errors.values()
            ),
            "as_of= is a Value(path, datetime)": as_of and getattr(as_of, "type", None) is not datetime,
            "stale_after= needs as_of=": stale_after is not None and not as_of,
            "confidence= is from 0 to 1": isinstance(confidence, int | float) and not 0 <= confidence <= 1,
        }
        if found := [problem for problem, holds in problems.items() if holds]:
            raise ConfigError(f"In an Adapter, {found[0]}.")
        self._fields, self._status, self._message = fields, status, message
        self._as_of, self._stale_after, self._confidence = as_of, stale_after, confidence
        self._clock = clock or SystemClock()
        self._meanings: dict[str, str] = {}
        self.schema = describe(fields, "", self._meanings)  # call graphs are checked against it
        self.schema["properties"][ABOUT] = {}

    def __call__(self, raw: Any) -> dict[str, Any] | Pending:
        """The observation. Raises `Refused` or `Fault` for a reply that reports a failure."""
        reply, failure = _opened(raw)
        code = MISSING if self._status is None else value_at(reply, self._status)
        code = None if code is MISSING else code
        if self._status is not None and (verdict := match_code(code, self._errors)) is not MISSING:
            return self._act_on(verdict, code, reply)
        if failure:
            raise Fault(failure.kind, failure.message + self._said(reply), retry_after=failure.retry_after)
        if self._status is not None and match_code(code, self._ok) is MISSING:
            if code is None:
                raise Fault(
                    Kind.BAD_FORMAT, f"The reply has no status at {self._status!r}.{self._said(reply)}"
                )
            raise Fault(Kind.ERROR, f"The reply has the unknown code {quote(code)}.{self._said(reply)}")
        # With no code to vouch for it, a reply that has none of its fields may well be an error.
        if code is None and self._fields and all(lacks(reply, spec) for spec in self._fields.values()):
            raise Fault(Kind.BAD_FORMAT, f"The reply has none of the expected fields.{self._said(reply)}")
        return self._observe(reply)

    def _act_on(self, verdict: Verdict, code: Any, reply: Any) -> Pending:
        match verdict:
            case Pending():
                return verdict
            case Kind():
                raise Fault(verdict, f"The reply has the code {quote(code)}.{self._said(reply)}")
            case Fault():
                raise Fault(verdict.kind, verdict.message, retry_after=verdict.retry_after)
            case Refused():
                raise Refused(verdict.code, verdict.message)
        raise Refused(as_text(code), verdict)

    def _said(self, reply: Any) -> str:
        said = MISSING if self._message is None else value_at(reply, self._message)
        return "" if said is MISSING or not said else f" It says {quote(said, 300)}."

    def _observe(self, reply: Any) -> dict[str, Any]:
        notes = Notes()
        observation = read_fields(self._fields, reply, "", notes)
        extras = {"as_of": self._as_of, "confidence": self._confidence}
        about = read_fields({n: s for n, s in extras.items() if isinstance(s, Value)}, reply, "", notes)
        if isinstance(self._confidence, int | float):
            about["confidence"] = self._confidence
        elif "confidence" in about:
            about["confidence"] = _share(about["confidence"])
        if self._stale_after is not None:
            # Not the age itself: equal replies must read the same, or a repeated call would seem to be news.
            age = self._clock.now() - about["as_of"].timestamp() if "as_of" in about else None
            about["stale"] = "unknown" if age is None else age > self._stale_after.total_seconds()
        about |= {
            name: entry for name, entry in {"meanings": {**self._meanings}, **vars(notes)}.items() if entry
        }
        return {**observation, ABOUT: about} if about else observation


def _opened(raw: Any) -> tuple[Any, Fault | None]:
    """The reply as data, with its decimals exact, and the failure that its HTTP status or syntax shows."""
    failure = None
    if isinstance(status := getattr(raw, "status_code", None), int) and hasattr(raw, "headers"):
        if not 200 <= status < 300:
            fault = fault_from(_Unsuccessful(raw))
            failure = Fault(fault.kind, f"The reply is HTTP {status}.", retry_after=fault.retry_after)
        raw = raw.text
    if isinstance(raw, str | bytes):
        try:
            return json.loads(raw.encode() if isinstance(raw, str) else raw, parse_float=Decimal), failure
        except (ValueError, RecursionError):
            return None, failure or Fault(Kind.BAD_FORMAT, "The reply is not JSON.")
    if isinstance(raw, BaseModel):
        return raw.model_dump(by_alias=True, exclude_unset=True), None  # a default was not in the reply
    return asdict(raw) if is_dataclass(raw) and not isinstance(raw, type) else raw, None


def _share(value: Any) -> float | str:
    with suppress(ValueError):
        if 0 <= exact_number(value) <= 1:
            return float(value)
    return "unknown"
