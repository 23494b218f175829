"""The journal and its database.

A feature with tables of its own declares them on `metadata`, adds the next numbered file to
`migrations/`, and reaches them through `Database.read` and `Database.write`.
"""

from kaopu.store import served  # noqa: F401  (declares its tables)
from kaopu.store.database import Database
from kaopu.store.tables import metadata

DEFAULT_STORE = "sqlite:///.kaopu/kaopu.db"

__all__ = ["DEFAULT_STORE", "Database", "metadata"]
