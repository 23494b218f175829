"""Memory by agent, chats that are rewritten or wait for an erasure, and tombstones that can be applied again."""

from __future__ import annotations

import json

from alembic.operations import Operations
from sqlalchemy import Boolean, Column, Integer, Text, false, text

# The coach's children whose ids it made up itself. Only their parent can reach them.
DEPENDANTS = [
    "SELECT p.owner FROM kaopu_recite_pupils p JOIN kaopu_recite_families f ON f.key = p.family "
    f"WHERE f.owner = :user AND p.owner LIKE 'pupil-{24 * '_'}'"
]

_BATCH = 1000
_NEXT = text(
    f"SELECT position, owner, data FROM kaopu_memories WHERE position > :after ORDER BY position LIMIT {_BATCH}"
)
_ASSIGN = text(
    "UPDATE kaopu_memories SET agent = (SELECT agent FROM kaopu_streams WHERE name = :chat AND owner = :owner) "
    "WHERE position = :position"
)


def upgrade(op: Operations) -> None:
    op.add_column("kaopu_memories", Column("agent", Text))
    op.add_column("kaopu_streams", Column("revision", Integer, nullable=False, server_default="0"))
    op.add_column("kaopu_streams", Column("erasure", Text))
    op.add_column("kaopu_erasures", Column("cleared", Boolean, nullable=False, server_default=false()))
    op.add_column("kaopu_erasures", Column("fingerprint", Text))

    # What was learnt in a chat goes to that chat's agent. What the app stated stays every agent's.
    db, after = op.get_bind(), 0
    while rows := db.execute(_NEXT, {"after": after}).all():
        after = rows[-1].position
        places = (
            {"position": position, "owner": owner, "chat": json.loads(data).get("chat")}
            for position, owner, data in rows
        )
        if learnt := [place for place in places if place["chat"] is not None]:
            db.execute(_ASSIGN, learnt)
