"""The result adapter: a declaration of what a raw reply means, so that no model has to guess.

An observation is a dict of the declared fields. A value that the reply does not give is left out of it,
never defaulted, so a later call that refers to it fails. `_about` says what was left out and why.
"""

from __future__ import annotations

import json
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import KW_ONLY, asdict, dataclass, field, is_dataclass
from datetime import UTC, date, datetime, timedelta, tzinfo
from decimal import Context, Decimal, Inexact, InvalidOperation, Overflow
from functools import cached_property, lru_cache
from typing import Any

from pydantic import BaseModel, PydanticUserError, TypeAdapter

from kaopu.core.clock import Clock, SystemClock
from kaopu.core.errors import ConfigError, Fault, Kind, Refused
from kaopu.core.outcomes import Pending
from kaopu.core.values import as_text, dumps
from kaopu.tools.function import fault_from

Path = str | tuple[str | int, ...]  # "data.items.0.price"; a tuple where a key has a dot in it
Verdict = str | Kind | Fault | Refused | Pending

ABOUT = "_about"
_MISSING: Any = object()
_EXACT = Context(prec=60, Emax=60, Emin=-60, traps=[Inexact, Overflow, InvalidOperation])


class _Gap(Exception):
    """There is no value, for the reason given. If the reason is `declared`, that is itself the answer."""

    def __init__(self, reason: str, *, declared: bool = False) -> None:
        self.reason, self.declared = reason, declared


@dataclass
class _Unsuccessful(Exception):
    response: Any


@dataclass
class _Notes:
    absent: dict[str, list[str]] = field(default_factory=dict)  # the fields, by reason
    partial: dict[str, str] = field(default_factory=dict)
    incomplete: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Value:
    """One field: where it is, and its `type`, which is any that pydantic validates.

    `scale` multiplies it exactly ("0.01" turns fen into yuan), and `unit` names what comes out. `codes`
    puts values into words. `null` says what a null or blank means, and `sentinels` what stand-ins such as
    -1 mean. For a `datetime`, `zone` is that of times written without one, and `scale` gives seconds.
    """

    path: Path
    type: Any = Any
    _: KW_ONLY
    means: str = ""
    unit: str = ""
    scale: Decimal | str | int | float | None = None
    codes: Mapping[Any, Any] | None = None
    null: str = ""
    sentinels: Mapping[Any, str] = field(default_factory=dict)
    zone: tzinfo | None = None
    required: bool = True

    def __post_init__(self) -> None:
        try:
            self._validator  # noqa: B018
            if self.scale is not None and not _number(self.scale):
                raise ValueError("its scale is zero")
        except (PydanticUserError, ValueError) as error:
            raise ConfigError(f"The field at {self.path!r} has a wrong type or scale: {error}") from error

    @cached_property
    def _validator(self) -> TypeAdapter[Any]:
        return TypeAdapter(self.type)

    def _read(self, parent: Any, name: str, notes: _Notes) -> Any:
        raw = _at(parent, self.path)
        if raw is _MISSING:
            raise _no_value(raw, self.null)
        if (meaning := self._sentinel(raw)) is not None:
            raise _Gap(meaning, declared=True)
        if raw is None or (isinstance(raw, str) and not raw.strip() and self.type not in (str, Any)):
            raise _no_value(raw, self.null)
        if self.codes is not None:
            if (words := _match(raw, self.codes)) is _MISSING:
                raise _Gap(f"unknown code {_quote(raw)}")
            return words
        try:
            return self._typed(raw)
        except (ValueError, ArithmeticError):
            raise _Gap(f"unreadable: {_quote(raw)}") from None

    def _sentinel(self, raw: Any) -> str | None:
        for sentinel, meaning in self.sentinels.items():
            if as_text(sentinel) == as_text(raw):
                return meaning
            with suppress(ValueError):
                if not isinstance(sentinel, str) and _number(sentinel) == _number(raw):  # -1 as "-1.00"
                    return meaning
        return None

    def _typed(self, raw: Any) -> Any:
        if self.scale is not None or self.type in (Decimal, int, float):
            raw = Decimal(f"{_EXACT.multiply(_number(raw), _number(self.scale or 1)):f}")
        if self.type is datetime and self.scale is not None:
            return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=float(raw))
        if self.type is datetime:
            # Not by pydantic, which takes 20270102 for a count of seconds, and guesses at milliseconds.
            time = raw if isinstance(raw, datetime) else datetime.fromisoformat(str(raw).replace("/", "-"))
            if not (time.tzinfo or self.zone):
                raise _Gap(f"no time zone: {_quote(raw)}")
            return time if time.tzinfo else time.replace(tzinfo=self.zone)
        if self.type is date and not isinstance(raw, date):
            return date.fromisoformat(str(raw).replace("/", "-"))
        if self.type is str and type(raw) in (int, Decimal):
            return str(raw)
        return self._validator.validate_python(raw)


@dataclass(frozen=True)
class Items:
    """A list, each item read by `fields`: a mapping of names as in `Adapter`, or one `Value`.

    `total` and `more` are the paths of the full count and of a flag or cursor for the next page. Either of
    them, or more than `limit` items, marks the list as partial. `null` says what a null list means.
    """

    path: Path
    fields: Fields | Value
    _: KW_ONLY
    means: str = ""
    total: Path | None = None
    more: Path | None = None
    limit: int = 100
    null: str = ""
    required: bool = True

    def _read(self, parent: Any, name: str, notes: _Notes) -> Any:
        rows = _at(parent, self.path)
        if rows is _MISSING or rows is None:
            raise _no_value(rows, self.null)
        if not isinstance(rows, list | tuple):
            raise _Gap(f"not a list: {_quote(rows)}")
        shown = [self._item(row, f"{name}.{index}", notes) for index, row in enumerate(rows[: self.limit])]
        total = None
        if self.total is not None:
            with suppress(ValueError):
                total = int(_number(_at(parent, self.total)))
        more = _MISSING if self.more is None else _at(parent, self.more)
        continues = more is not _MISSING and more and as_text(more).lower() not in ("0", "false", "n", "no")
        if total is not None and total > len(shown):
            notes.partial[name] = f"{len(shown)} of {total}"
        elif continues:
            notes.partial[name] = f"{len(shown)}, and there are more"
        elif len(rows) > len(shown):
            notes.partial[name] = f"{len(shown)} of {len(rows)}"
        elif self.total is not None and total is None:
            notes.partial[name] = f"{len(shown)}, of an unknown total"
        return shown

    def _item(self, row: Any, name: str, notes: _Notes) -> Any:
        if isinstance(self.fields, Value):  # a gap keeps its place, so that later items keep theirs
            return _record({name: self.fields}, row, "", notes).get(name)
        return _record(self.fields, row, f"{name}.", notes)


Fields = Mapping[str, "Value | Items | str"]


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
        self.schema = _describe(fields, "", self._meanings)  # call graphs are checked against it
        self.schema["properties"][ABOUT] = {}

    def __call__(self, raw: Any) -> dict[str, Any] | Pending:
        """The observation. Raises `Refused` or `Fault` for a reply that reports a failure."""
        reply, failure = _opened(raw)
        code = _MISSING if self._status is None else _at(reply, self._status)
        code = None if code is _MISSING else code
        if self._status is not None and (verdict := _match(code, self._errors)) is not _MISSING:
            return self._act_on(verdict, code, reply)
        if failure:
            raise Fault(failure.kind, failure.message + self._said(reply), retry_after=failure.retry_after)
        if self._status is not None and _match(code, self._ok) is _MISSING:
            if code is None:
                raise Fault(
                    Kind.BAD_FORMAT, f"The reply has no status at {self._status!r}.{self._said(reply)}"
                )
            raise Fault(Kind.ERROR, f"The reply has the unknown code {_quote(code)}.{self._said(reply)}")
        # With no code to vouch for it, a reply that has none of its fields may well be an error.
        if code is None and self._fields and all(_lacks(reply, spec) for spec in self._fields.values()):
            raise Fault(Kind.BAD_FORMAT, f"The reply has none of the expected fields.{self._said(reply)}")
        return self._observe(reply)

    def _act_on(self, verdict: Verdict, code: Any, reply: Any) -> Pending:
        match verdict:
            case Pending():
                return verdict
            case Kind():
                raise Fault(verdict, f"The reply has the code {_quote(code)}.{self._said(reply)}")
            case Fault():
                raise Fault(verdict.kind, verdict.message, retry_after=verdict.retry_after)
            case Refused():
                raise Refused(verdict.code, verdict.message)
        raise Refused(as_text(code), verdict)

    def _said(self, reply: Any) -> str:
        said = _MISSING if self._message is None else _at(reply, self._message)
        return "" if said is _MISSING or not said else f" It says {_quote(said, 300)}."

    def _observe(self, reply: Any) -> dict[str, Any]:
        notes = _Notes()
        observation = _record(self._fields, reply, "", notes)
        extras = {"as_of": self._as_of, "confidence": self._confidence}
        about = _record({n: s for n, s in extras.items() if isinstance(s, Value)}, reply, "", notes)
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


def _no_value(raw: Any, null: str) -> _Gap:
    if raw is _MISSING:
        return _Gap("not in the reply")
    return _Gap(null or "null in the reply", declared=bool(null))


def _record(fields: Fields, parent: Any, prefix: str, notes: _Notes) -> dict[str, Any]:
    record = {}
    for name, given in fields.items():
        spec = _spec(given)
        try:
            record[name] = spec._read(parent, prefix + name, notes)
        except _Gap as gap:
            notes.absent.setdefault(gap.reason, []).append(prefix + name)
            if spec.required and not gap.declared:
                notes.incomplete.append(prefix + name)
    return record


def _describe(fields: Fields, prefix: str, meanings: dict[str, str]) -> dict[str, Any]:
    """The schema of a record. Each field's unit and meaning go into `meanings`, once however long a list."""
    properties: dict[str, Any] = {}
    for name, given in fields.items():
        if not isinstance(given, Value | Items | str) or not name or "." in name or name == ABOUT:
            raise ConfigError(
                f"The field {name!r} needs a name with no dot, and a path, a Value or Items to read it by."
            )
        spec = _spec(given)
        single = spec.fields if isinstance(spec, Items) else spec
        words = (spec.means, single.means, single.unit) if isinstance(single, Value) else (spec.means,)
        if any(words):
            meanings[prefix + name] = "; ".join(filter(None, dict.fromkeys(words)))
        item = {} if isinstance(single, Value) else _describe(single, f"{prefix}{name}.*.", meanings)
        properties[name] = {"type": "array", "items": item} if isinstance(spec, Items) else item
    return {"type": "object", "properties": properties}


def _spec(given: Value | Items | str) -> Value | Items:
    return _bare(given) if isinstance(given, str) else given


@lru_cache(1024)
def _bare(path: str) -> Value:
    return Value(path)


def _lacks(reply: Any, given: Value | Items | str) -> bool:
    return _at(reply, _spec(given).path) is _MISSING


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


def _at(found: Any, path: Path) -> Any:
    steps: Sequence[str | int] = (path.split(".") if path else ()) if isinstance(path, str) else path
    for step in steps:
        if isinstance(found, Mapping):
            found = found.get(step, _MISSING)
        elif isinstance(found, list | tuple) and str(step).isdecimal() and int(step) < len(found):
            found = found[int(step)]
        else:
            return _MISSING
    return found


def _match(code: Any, table: Mapping[Any, Any]) -> Any:
    """Codes are compared as written: 0 is "0", but neither false nor "0000"."""
    written = as_text(code)
    return next((entry for known, entry in table.items() if as_text(known) == written), _MISSING)


def _number(raw: Any) -> Decimal:
    """Raises `ValueError` for "1,234", NaN, true, and all else that is not plainly a number."""
    with suppress(ArithmeticError):
        if (number := _EXACT.create_decimal(str(raw).strip())).is_finite():
            return number
    raise ValueError("not a number")


def _share(value: Any) -> float | str:
    with suppress(ValueError):
        if 0 <= _number(value) <= 1:
            return float(value)
    return "unknown"


def _quote(raw: Any, width: int = 40) -> str:
    text = dumps(raw)
    return text if len(text) <= width else text[:width] + "…"
