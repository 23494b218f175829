"""Pupils, their families and groups, and the settings that follow from them."""

from __future__ import annotations

import secrets
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any
from zoneinfo import ZoneInfo

from sqlalchemy import Connection, bindparam, insert, select

from kaopu.apps.recite.grading import PASS_MARK
from kaopu.apps.recite.records.tables import families, groups, pupils, upsert

TIMEZONE = "Asia/Shanghai"

_PUPIL = (
    select(pupils, families.c.owner.label("parent"), families.c.timezone)
    .add_columns(families.c.pass_mark.label("family_mark"), groups.c.pass_mark.label("group_mark"))
    .outerjoin(families, families.c.key == pupils.c.family)
    .outerjoin(groups, groups.c.name == pupils.c.group)
    .where(pupils.c.owner == bindparam("user"))
)
_FAMILY = select(families).where(families.c.owner == bindparam("user"))
_CHILDREN = (
    select(pupils.c.owner)
    .join(families, families.c.key == pupils.c.family)
    .where(families.c.owner == bindparam("user"))
    .order_by(pupils.c.name)
)


@dataclass(frozen=True)
class Pupil:
    """Any user. The pass mark is their own, or else their group's, their family's or the default."""

    id: str
    name: str
    parent: str | None
    group: str | None
    pass_mark: float
    timezone: str

    def day(self, timestamp: float) -> date:
        return datetime.fromtimestamp(timestamp, ZoneInfo(self.timezone)).date()


def pupil(db: Connection, user: str) -> Pupil:
    row: Any = db.execute(_PUPIL, {"user": user}).mappings().first() or {}
    home: Any = {} if row.get("parent") else db.execute(_FAMILY, {"user": user}).mappings().first() or {}
    mark = row.get("pass_mark") or row.get("group_mark") or row.get("family_mark") or home.get("pass_mark")
    zone = row.get("timezone") or home.get("timezone") or TIMEZONE
    return Pupil(user, row.get("name") or "", row.get("parent"), row.get("group"), mark or PASS_MARK, zone)


def children(db: Connection, parent: str) -> list[Pupil]:
    return [pupil(db, child) for child in db.scalars(_CHILDREN, {"user": parent}).all()]


def family_key(db: Connection, parent: str) -> str:
    """The family is founded if need be."""
    if found := db.execute(_FAMILY, {"user": parent}).first():
        return str(found.key)
    db.execute(insert(families), {"owner": parent, "key": (key := secrets.token_hex(12))})
    return key


def set_family(db: Connection, parent: str, **settings: Any) -> None:
    upsert(db, families, [{"owner": parent, "key": family_key(db, parent), **settings}])


def set_pupil(db: Connection, user: str, **settings: Any) -> Pupil:
    if settings:
        upsert(db, pupils, [{"owner": user, **settings}])
    return pupil(db, user)


def set_group(db: Connection, name: str, pass_mark: float, members: list[str]) -> None:
    upsert(db, groups, [{"name": name, "pass_mark": pass_mark}])
    upsert(db, pupils, [{"owner": member, "group": name} for member in sorted(set(members))])
