"""Which of a call's values are identifiers: things that name a record, and that a model may not make up."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from kaopu.core.graph import KEY
from kaopu.core.schemas import Schema, alternatives, member

KEYWORD = "x-grounded"

# Each of these is matched against the end of a parameter's name, written in lower case with underscores.
_NAMES_A_RECORD = re.compile(
    r"(?:(?:^|_)(?:id|uuid|guid|sku|barcode|iban|account)"
    r"|(?<!page)(?<!line)(?<!row)(?<!column)(?<!step)(?<!version)_(?:number|no))s?$|(?:编号|单号|账号|帐号|卡号|账户)$"
)
_NAMES_A_CONTACT = re.compile(
    r"(?:^|_)(?:e_?mail|phone|mobile|address(?:es)?|(?:phone|mobile)_number)s?$|(?:邮箱|电话|手机号?|号码|地址)$"
)
_NAMES_OWN_WORDS = re.compile(
    r"(?:^|_)(?:name|title|subject|text|body|content|message|note|memo|comment|reason|summary|description|query"
    r"|label|tag|slug|path|file|filename|branch|version|model|range|cell|colou?r|password|date|time"
    r"|algorithm|encoding|charset|format|standard|resolution|size|type)s?$"
)
# These ids are common knowledge, and name no record of the user's.
_NAMES_A_STANDARD = re.compile(r"(?:^|_)(?:time_?zone|tz|locale|language|currency|country|model)_id$")
_EMAIL = re.compile(r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+", re.ASCII)
_ADDRESSEES = re.compile(
    rf"(?:(?:[^<>@,;]{{1,60}}<{_EMAIL.pattern}>|{_EMAIL.pattern})[,; ]*+){{1,50}}+", re.ASCII
)
# Letters and digits in one word, or a long run of digits. A date, a period and a figure with its unit are not.
_CODE = re.compile(
    r"(?!(?:19|20)\d\d-|[\d_-]+[A-Za-z]{0,3}$)(?=(?:\D*\d){3})[\w-]{4,64}|\d(?: ?\d){9,}", re.ASCII
)


@dataclass(frozen=True)
class Grounded:
    """In `Annotated[str, Grounded()]`: the value must come from the user, a tool, the instructions or memory.

    `Grounded(False)` lets the model make it up, as it must for the id of something new.
    """

    required: bool = True

    def __get_pydantic_json_schema__(self, core: Any, handler: Any) -> dict[str, Any]:
        return {**handler(core), KEYWORD: self.required}


class Leaf(NamedTuple):
    """One text or number in a call's arguments, under the name of the nearest parameter or field."""

    name: str
    value: str | int | float
    is_identifier: bool


def leaves(value: Any, schema: Schema, root: Schema, *, writes: bool, name: str = "") -> Iterator[Leaf]:
    """Every text and number in `value`. In a call that `writes`, a value's shape alone can make it an identifier."""
    options = alternatives(schema, root)
    marked = {KEYWORD: mark} if (mark := _mark(options)) is not None else {}
    if isinstance(value, dict) and KEY not in value:
        for field, item in value.items():
            # Of an address in parts, a model may know the state or the country, but not a number.
            is_numbered = names_a_contact(name) and isinstance(item, str) and any(map(str.isdigit, item))
            inner = {**marked, **member(options, field)}
            yield from leaves(item, inner, root, writes=writes, name=name if is_numbered else field)
    elif isinstance(value, list):
        for item in value:
            yield from leaves(item, {**marked, **member(options, None)}, root, writes=writes, name=name)
    elif isinstance(value, str | int | float) and not isinstance(value, bool) and value != "":
        declared = any(value == option.get("default") for option in options)
        by_shape = writes and mark is None and _looks_like_one(name, value, options)
        checked = is_identifier(name, options) or by_shape
        if checked and not declared and isinstance(value, str) and _ADDRESSEES.fullmatch(value):
            yield from (Leaf(name, email, is_identifier=True) for email in _EMAIL.findall(value))
        else:
            yield Leaf(name, value, checked and not declared)


def is_identifier(name: str, options: list[Schema]) -> bool:
    """Whether whatever is given for this parameter is an identifier."""
    if _is_closed(options):
        return False
    if (mark := _mark(options)) is not None:
        return mark
    formats = {option.get("format") for option in options}
    return names_a_record(name) or names_a_contact(name) or bool(formats & {"email", "uuid"})


def names_a_record(name: str) -> bool:
    name = snake_case(name)
    return bool(_NAMES_A_RECORD.search(name)) and not (
        names_a_contact(name) or _NAMES_A_STANDARD.search(name)
    )


def names_a_contact(name: str) -> bool:
    return bool(_NAMES_A_CONTACT.search(snake_case(name)))


@lru_cache(4096)
def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[ -]", "_", name).lower()


def unmarked(schema: Any) -> Any:
    """A schema without our keyword, which some providers would reject."""
    if isinstance(schema, dict):
        return {name: unmarked(part) for name, part in schema.items() if name != KEYWORD}
    return [unmarked(part) for part in schema] if isinstance(schema, list) else schema


def _mark(options: list[Schema]) -> bool | None:
    return next((bool(option[KEYWORD]) for option in options if KEYWORD in option), None)


def _is_closed(options: list[Schema]) -> bool:
    """Whether the schema itself lists the values."""
    return all("enum" in option or "const" in option or option.get("type") == "null" for option in options)


def _looks_like_one(name: str, value: object, options: list[Schema]) -> bool:
    if not isinstance(value, str) or _is_closed(options) or _NAMES_OWN_WORDS.search(snake_case(name)):
        return False
    if any(option.get("type") == "number" or "format" in option for option in options):
        return False
    return len(value) < 255 and bool(_ADDRESSEES.fullmatch(value) or _CODE.fullmatch(value))
