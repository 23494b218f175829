"""Versioned changes to the schema. `NNNN_name.py` has `upgrade(op)`; a released file never changes."""

from __future__ import annotations

import importlib
import pkgutil
from typing import Literal

from sqlalchemy import Connection, inspect

from kaopu.core.errors import StoreError


def _modules() -> list[str]:
    return sorted(module.name for module in pkgutil.iter_modules(__path__))


def declared(what: Literal["PSEUDONYMISED", "DEPENDANTS"]) -> set[str]:
    """What migrations say of erasure under that name, which holds even in a process without their feature.

    `PSEUDONYMISED` lists tables whose rows outlive their owner. `DEPENDANTS` lists queries of `:user` for the
    users who are erased with them.
    """
    modules = (importlib.import_module(f"{__name__}.{module}") for module in _modules())
    return {name for module in modules for name in getattr(module, what, ())}


def is_current(connection: Connection) -> bool:
    return inspect(connection).has_table("kaopu_version") and _version(connection) == len(_modules())


def _version(connection: Connection) -> int:
    return connection.exec_driver_sql("SELECT max(version) FROM kaopu_version").scalar() or 0


def migrate(connection: Connection) -> None:
    """Bring the schema up to date. The caller's write transaction keeps other processes out meanwhile."""
    modules = _modules()
    connection.exec_driver_sql("CREATE TABLE IF NOT EXISTS kaopu_version (version INTEGER NOT NULL)")
    version = _version(connection)
    if version > len(modules):
        raise StoreError(
            f"This database was written by a newer release of kaopu (schema {version}; this release knows "
            f"{len(modules)}). Upgrade kaopu to open it. Nothing was changed."
        )
    if version == len(modules):
        return

    from alembic.migration import MigrationContext  # slow to import, and seldom needed
    from alembic.operations import Operations

    op = Operations(MigrationContext.configure(connection))
    for number, module in enumerate(modules[version:], version + 1):
        importlib.import_module(f"{__name__}.{module}").upgrade(op)
        connection.exec_driver_sql(f"INSERT INTO kaopu_version VALUES ({number})")
