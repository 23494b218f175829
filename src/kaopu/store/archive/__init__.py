"""Old months, out of the tables that are in daily use and still readable.

Chats take part by themselves. An app's table joins with `archive_by`, and reads its old rows with `archived`.
"""

from kaopu.store.archive.moving import Archive, Held, Moved
from kaopu.store.archive.sources import archive_by, archived

__all__ = ["Archive", "Held", "Moved", "archive_by", "archived"]
