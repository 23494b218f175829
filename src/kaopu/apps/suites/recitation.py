"""The recitation coach, whose whole world is its tables in the run's own store."""

from __future__ import annotations

from collections import Counter
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, select

from kaopu.acceptance import Sandbox
from kaopu.apps.recite import recitation
from kaopu.apps.recite.records.tables import error_pattern, history, review_schedule


def _facts(db: Connection) -> dict[str, Any]:
    attempts = db.execute(
        select(history.c.owner, history.c.content, history.c.status, history.c.passed)
    ).all()
    plans = db.execute(
        select(review_schedule.c.owner, review_schedule.c.content, review_schedule.c.reviews)
    ).all()
    passed = {(row.owner, row.content) for row in attempts if row.passed}
    return {
        "attempts": len(attempts),
        "graded": sum(row.status == "graded" for row in attempts),
        "passed": sum(bool(row.passed) for row in attempts),
        "mistakes": sum(db.scalars(select(error_pattern.c["count"]))),
        "plans": len(plans),
        "plans_of_a_text": max(Counter((row.owner, row.content) for row in plans).values(), default=0),
        "unearned_plans": sum((row.owner, row.content) not in passed for row in plans),
    }


def sandbox(folder: Path) -> Sandbox:
    invariants = {
        "only a pass starts a review plan": lambda facts: not facts["unearned_plans"],
        "a text has one plan": lambda facts: facts["plans_of_a_text"] <= 1,
    }
    return Sandbox(recitation(), observe=lambda runtime: runtime.database.read(_facts), invariants=invariants)
