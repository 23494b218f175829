"""Many chats' commits in one round trip to PostgreSQL.

The journal's own statements are compiled into a function, so the fence is written once. The function belongs
to its connection, so processes of two releases can share a database.
"""

from __future__ import annotations

import re
from typing import Any

from sqlalchemy import ClauseElement
from sqlalchemy.dialects.postgresql.base import PGDialect

from kaopu.store.journal import CHANGE, KEEP
from kaopu.store.locks import SCOPES, STORE

Step = dict[str, Any]

CALL = "SELECT pg_temp.kaopu_steps(%s)"


def function() -> str:
    """It gives each commit's stream, or NULL where the chat has moved on."""
    return f"""
    CREATE FUNCTION pg_temp.kaopu_steps(given json) RETURNS bigint[] LANGUAGE plpgsql
    SET enable_seqscan = off  -- a plan that is made while a table is small is kept when it is large
    AS $$
    DECLARE
        c record;
        landed bigint[] := '{{}}';
    BEGIN
        PERFORM pg_advisory_xact_lock_shared({STORE}, 0);
        PERFORM pg_advisory_xact_lock({SCOPES}, lock)
        FROM (SELECT lock FROM json_to_recordset(given) AS (lock int) ORDER BY lock) AS locks;
        FOR c IN SELECT * FROM json_to_recordset(given) AS (
            stream bigint, seen int, revised int, new int, driver text, now float8, holds text, due float8,
            changes bool, chat text, owner text, agent text, rows json
        ) LOOP
            IF c.stream IS NULL THEN
                INSERT INTO kaopu_streams (name, owner, agent, head) VALUES (c.chat, c.owner, c.agent, 0)
                ON CONFLICT DO NOTHING RETURNING id INTO c.stream;
            END IF;
            IF c.changes THEN {_inline(CHANGE)}; ELSE {_inline(KEEP)}; END IF;
            IF NOT FOUND THEN
                c.stream := NULL;
            ELSE
                INSERT INTO kaopu_events (stream, seq, at, type, format, input, data)
                SELECT c.stream, c.seen + e.n, c.now, e.type, e.format, e.input, e.data
                FROM ROWS FROM (json_to_recordset(c.rows) AS (type text, format int, input text, data text))
                WITH ORDINALITY AS e (type, format, input, data, n);
            END IF;
            landed := array_append(landed, c.stream);
        END LOOP;
        RETURN landed;
    END $$
    """


def _inline(statement: ClauseElement) -> str:
    dialect = PGDialect(paramstyle="named")  # type: ignore[no-untyped-call]
    return re.sub(r":(\w+)", r"c.\1", str(statement.compile(dialect=dialect)))
