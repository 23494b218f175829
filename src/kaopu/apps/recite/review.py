"""When a text is next due, along the forgetting curve."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import Any, Literal, cast

from fsrs import Card, Rating, Scheduler

from kaopu.apps.recite.attempts import Result, Review

LONGEST = 90  # days
_FLUENT = 0.95  # below which a pass was hard-won

Change = Literal["created", "lengthened", "shortened"]

# A text must come back word for word, so it is reviewed sooner than a flash card, whose usual target is 0.9.
_SCHEDULER = Scheduler(
    desired_retention=0.95,
    learning_steps=(),
    relearning_steps=(),
    maximum_interval=LONGEST,
    enable_fuzzing=False,
)


@dataclass(frozen=True)
class Plan:
    next_review: date
    days: int
    reviews: int
    card: dict[str, Any]


def is_review(plan: Plan, today: date, review: Review) -> bool:
    return plan.next_review <= today if review == "if_due" else review


def replan(plan: Plan | None, today: date, result: Result, review: Review) -> tuple[Plan, Change] | None:
    """The plan after an attempt. None if the attempt leaves it alone, as reading from the page does."""
    accuracy, passed = result.accuracy, result.passed
    if (
        result.status != "graded"
        or result.mode == "reading"
        or not (is_review(plan, today, review) if plan else passed)
    ):
        return None
    # The scheduler counts whole days in UTC, so it is told the family's date as if that were one.
    noon = datetime.combine(today, time(12), UTC)
    rating = Rating.Again if not passed else Rating.Good if accuracy >= _FLUENT else Rating.Hard
    card = Card.from_dict(cast("Any", plan.card)) if plan else Card(card_id=1, due=noon)
    card, _ = _SCHEDULER.review_card(card, rating, noon)
    days = (card.due - noon).days
    change: Change = "created"
    if not plan:
        days = 1
    elif passed:
        days, change = min(LONGEST, max(days, plan.days + 1)), "lengthened"
    else:
        days, change = max(1, min(days, plan.days // 2)), "shortened"
    return Plan(today + timedelta(days), days, plan.reviews + 1 if plan else 0, dict(card.to_dict())), change
