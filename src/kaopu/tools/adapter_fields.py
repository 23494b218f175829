"""The fields of a raw reply: where each is, what it means, and what is noted when it has no value."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass, field
from datetime import UTC, date, datetime, timedelta, tzinfo
from decimal import Context, Decimal, Inexact, InvalidOperation, Overflow
from functools import cached_property, lru_cache
from typing import Any

from pydantic import PydanticUserError, TypeAdapter

from kaopu.core.errors import ConfigError
from kaopu.core.values import as_text, dumps

Path = str | tuple[str | int, ...]  # "data.items.0.price"; a tuple where a key has a dot in it

ABOUT = "_about"
MISSING: Any = object()
_EXACT = Context(prec=60, Emax=60, Emin=-60, traps=[Inexact, Overflow, InvalidOperation])


class _Gap(Exception):
    """There is no value, for the reason given. If the reason is `declared`, that is itself the answer."""

    def __init__(self, reason: str, *, declared: bool = False) -> None:
        self.reason, self.declared = reason, declared


@dataclass
class Notes:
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
            if self.scale is not None and not exact_number(self.scale):
                raise ValueError("its scale is zero")
        except (PydanticUserError, ValueError) as error:
            raise ConfigError(f"The field at {self.path!r} has a wrong type or scale: {error}") from error

    @cached_property
    def _validator(self) -> TypeAdapter[Any]:
        return TypeAdapter(self.type)

    def _read(self, parent: Any, name: str, notes: Notes) -> Any:
        raw = value_at(parent, self.path)
        if raw is MISSING:
            raise _no_value(raw, self.null)
        if (meaning := self._sentinel(raw)) is not None:
            raise _Gap(meaning, declared=True)
        if raw is None or (isinstance(raw, str) and not raw.strip() and self.type not in (str, Any)):
            raise _no_value(raw, self.null)
        if self.codes is not None:
            if (words := match_code(raw, self.codes)) is MISSING:
                raise _Gap(f"unknown code {quote(raw)}")
            return words
        try:
            return self._typed(raw)
        except (ValueError, ArithmeticError):
            raise _Gap(f"unreadable: {quote(raw)}") from None

    def _sentinel(self, raw: Any) -> str | None:
        for sentinel, meaning in self.sentinels.items():
            if as_text(sentinel) == as_text(raw):
                return meaning
            with suppress(ValueError):
                if not isinstance(sentinel, str) and exact_number(sentinel) == exact_number(
                    raw
                ):  # -1 as "-1.00"
                    return meaning
        return None

    def _typed(self, raw: Any) -> Any:
        if self.scale is not None or self.type in (Decimal, int, float):
            raw = Decimal(f"{_EXACT.multiply(exact_number(raw), exact_number(self.scale or 1)):f}")
        if self.type is datetime and self.scale is not None:
            return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=float(raw))
        if self.type is datetime:
            # Not by pydantic, which takes 20270102 for a count of seconds, and guesses at milliseconds.
            time = raw if isinstance(raw, datetime) else datetime.fromisoformat(str(raw).replace("/", "-"))
            if not (time.tzinfo or self.zone):
                raise _Gap(f"no time zone: {quote(raw)}")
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

    def _read(self, parent: Any, name: str, notes: Notes) -> Any:
        rows = value_at(parent, self.path)
        if rows is MISSING or rows is None:
            raise _no_value(rows, self.null)
        if not isinstance(rows, list | tuple):
            raise _Gap(f"not a list: {quote(rows)}")
        shown = [self._item(row, f"{name}.{index}", notes) for index, row in enumerate(rows[: self.limit])]
        total = None
        if self.total is not None:
            with suppress(ValueError):
                total = int(exact_number(value_at(parent, self.total)))
        more = MISSING if self.more is None else value_at(parent, self.more)
        continues = more is not MISSING and more and as_text(more).lower() not in ("0", "false", "n", "no")
        if total is not None and total > len(shown):
            notes.partial[name] = f"{len(shown)} of {total}"
        elif continues:
            notes.partial[name] = f"{len(shown)}, and there are more"
        elif len(rows) > len(shown):
            notes.partial[name] = f"{len(shown)} of {len(rows)}"
        elif self.total is not None and total is None:
            notes.partial[name] = f"{len(shown)}, of an unknown total"
        return shown

    def _item(self, row: Any, name: str, notes: Notes) -> Any:
        if isinstance(self.fields, Value):  # a gap keeps its place, so that later items keep theirs
            return read_fields({name: self.fields}, row, "", notes).get(name)
        return read_fields(self.fields, row, f"{name}.", notes)


Fields = Mapping[str, "Value | Items | str"]


def _no_value(raw: Any, null: str) -> _Gap:
    if raw is MISSING:
        return _Gap("not in the reply")
    return _Gap(null or "null in the reply", declared=bool(null))


def read_fields(fields: Fields, parent: Any, prefix: str, notes: Notes) -> dict[str, Any]:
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


def describe(fields: Fields, prefix: str, meanings: dict[str, str]) -> dict[str, Any]:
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
        item = {} if isinstance(single, Value) else describe(single, f"{prefix}{name}.*.", meanings)
        properties[name] = {"type": "array", "items": item} if isinstance(spec, Items) else item
    return {"type": "object", "properties": properties}


def _spec(given: Value | Items | str) -> Value | Items:
    return _bare(given) if isinstance(given, str) else given


@lru_cache(1024)
def _bare(path: str) -> Value:
    return Value(path)


def lacks(reply: Any, given: Value | Items | str) -> bool:
    return value_at(reply, _spec(given).path) is MISSING


def value_at(found: Any, path: Path) -> Any:
    steps: Sequence[str | int] = (path.split(".") if path else ()) if isinstance(path, str) else path
    for step in steps:
        if isinstance(found, Mapping):
            found = found.get(step, MISSING)
        elif isinstance(found, list | tuple) and str(step).isdecimal() and int(step) < len(found):
            found = found[int(step)]
        else:
            return MISSING
    return found


def match_code(code: Any, table: Mapping[Any, Any]) -> Any:
    """Codes are compared as written: 0 is "0", but neither false nor "0000"."""
    written = as_text(code)
    return next((entry for known, entry in table.items() if as_text(known) == written), MISSING)


def exact_number(raw: Any) -> Decimal:
    """Raises `ValueError` for "1,234", NaN, true, and all else that is not plainly a number."""
    with suppress(ArithmeticError):
        if (number := _EXACT.create_decimal(str(raw).strip())).is_finite():
            return number
    raise ValueError("not a number")


def quote(raw: Any, width: int = 40) -> str:
    text = dumps(raw)
    return text if len(text) <= width else text[:width] + "…"
