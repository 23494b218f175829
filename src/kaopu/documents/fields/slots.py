"""A pydantic schema as the things to look for."""

from __future__ import annotations

import datetime as dt
import re
import types
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel, TypeAdapter

from kaopu.core.errors import ConfigError
from kaopu.documents.fields.finder import Reader
from kaopu.documents.fields.values import Conventions

Kind = Literal["text", "identifier", "sum", "number", "date", "account", "tax_id", "currency"]

_BY_NAME: dict[Kind, str] = {
    "account": r"iban|(?:account|card)(?:_?(?:no|number))?$|[账帐卡]号",
    "tax_id": r"(?:tax|vat)_?(?:id|no|number)|税号|识别号",
    "currency": r"currency|币种",
    "identifier": r"(?:^|_)(?:number|no|id|code)$|[编单]号|号码",
}
_COUNTED = re.compile(r"quantity|qty|count|weight|rate|percent|hours|数量|重量")


class Label:
    """Marks a field with the words that introduce it: `Annotated[str, Label("运单号", "Waybill no.")]`.

    `kind` says how its value is read, where the field's type and name would say otherwise.
    """

    def __init__(self, *words: str, kind: Kind | None = None) -> None:
        self.words, self.kind = words, kind


@dataclass(frozen=True, slots=True)
class Slot:
    name: str  # with dots, inside a nested model
    kind: Kind
    labels: tuple[str, ...]
    description: str
    required: bool
    adapter: TypeAdapter[Any]

    def reader(self, read: Conventions) -> Reader:
        readers = {"sum": "numbers", "currency": "currencies"}
        reader: Reader = getattr(read, readers.get(self.kind, f"{self.kind}s"))
        return reader


@dataclass(frozen=True, slots=True)
class Slots:
    fields: tuple[Slot, ...]
    lines_name: str | None
    columns: tuple[Slot, ...]


@lru_cache(maxsize=128)
def slots_of(schema: type[BaseModel]) -> Slots:
    if not (isinstance(schema, type) and issubclass(schema, BaseModel)):
        raise ConfigError(f"A schema is a subclass of pydantic's BaseModel, not {schema!r}.")
    tables = {name: item for name, info in schema.model_fields.items() if (item := _item(info.annotation))}
    if len(tables) > 1:
        raise ConfigError(
            f"{schema.__name__} has several lists of line items ({', '.join(tables)}). Keep one."
        )
    name, item = next(iter(tables.items()), (None, None))
    return Slots(tuple(_slots(schema, "", (schema,))), name, tuple(_slots(item, "", (item,))) if item else ())


def _bare(annotation: Any) -> Any:
    """Without `| None` and `Annotated`."""
    while get_origin(annotation) in (Union, types.UnionType, Annotated):
        annotation = next(one for one in get_args(annotation) if one is not type(None))
    return annotation


def _is_model(annotation: Any) -> bool:
    return (
        isinstance(annotation, type) and get_origin(annotation) is None and issubclass(annotation, BaseModel)
    )


def _item(annotation: Any) -> type[BaseModel] | None:
    return next((one for one in get_args(_bare(annotation)) if _is_model(one)), None)


def _slots(schema: type[BaseModel], prefix: str, within: tuple[type, ...]) -> Iterator[Slot]:
    for name, info in schema.model_fields.items():
        bare = _bare(info.annotation)
        if _item(bare) or bare in within:
            continue
        if _is_model(bare):
            yield from _slots(bare, f"{prefix}{name}.", (*within, bare))
            continue
        marks = [one for one in info.metadata if isinstance(one, Label)]
        brief = info.description if len(info.description or "") <= 24 else None
        own = [info.title, info.alias, brief, f"{prefix}{name}", name]
        if name == "name" and prefix:
            own[-1] = prefix
        labels = [word for mark in marks for word in mark.words] + [word for word in own if word]
        kind = next((mark.kind for mark in marks if mark.kind), None) or _kind(name, bare)
        annotation: Any = Annotated[(info.annotation, *info.metadata)] if info.metadata else info.annotation
        yield Slot(
            prefix + name,
            kind,
            tuple(labels),
            info.description or "",
            info.is_required(),
            TypeAdapter(annotation),
        )


def _kind(name: str, annotation: Any) -> Kind:
    if annotation in (Decimal, float, int):
        priced = annotation is not int or re.search("amount|total|price|fee|cost|金额", name)
        return "sum" if priced and not _COUNTED.search(name.replace("discount", "")) else "number"
    if annotation in (dt.date, dt.datetime):
        return "date"
    return next((kind for kind, pattern in _BY_NAME.items() if re.search(pattern, name.lower())), "text")
