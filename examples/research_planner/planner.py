"""Drafts a cell experiment over many turns. The model chooses; code holds it to the user's constraints."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from pathlib import Path

from pydantic import BaseModel

from kaopu import Agent, Context, Refused, tool
from kaopu.forms import parse_number
from kaopu.planning import Plan, Stage


class Assay(BaseModel):
    name: str
    yuan: Decimal
    days: int
    uses_animals: bool = False


class Draft(BaseModel):
    """A plan, or with no assays, a question for the user."""

    message: str
    assays: list[str] = []


# Stands in for a supplier's API. Prices change, so the check below asks it again.
deps = {
    assay.name: assay
    for assay in (
        Assay(name="cell culture", yuan=Decimal(3000), days=10),
        Assay(name="qPCR", yuan=Decimal(4500), days=5),
        Assay(name="ELISA", yuan=Decimal(6000), days=4),
        Assay(name="western blot", yuan=Decimal(8000), days=7),
        Assay(name="mouse model", yuan=Decimal(9000), days=9, uses_animals=True),
    )
}
Catalogue = dict[str, Assay]


@tool(fresh_for=3600)
def quote(ctx: Context[Catalogue], assay: str) -> Assay:
    """Today's price and duration of one assay."""
    if assay not in ctx.deps:
        raise Refused("unknown", f"There is no such assay. There is: {', '.join(ctx.deps)}.")
    return ctx.deps[assay]


@tool
def catalogue(ctx: Context[Catalogue]) -> list[str]:
    """The assays that can be ordered."""
    return list(ctx.deps)


_ANIMALS = re.compile(r"animal|mice|mouse|动物|小鼠", re.IGNORECASE)
_BUDGET = re.compile(r"budget|spend|yuan|预算|经费|元", re.IGNORECASE)
_FIGURE = re.compile(r"\d+(?:[,.]\d+)* ?[万千k]?|[一两二三四五六七八九十]+[万千][一二三四五六七八九千]*")
_SPAN = re.compile(r"(\d+|two|three|four|five|six|[一两二三四五六七八九十]+) ?个?(weeks?|周|星期|days?|天)")


def breaches(assays: Sequence[Assay], constraints: Sequence[str]) -> Iterator[str]:
    """`constraints` are the user's own words, which the runtime pins, and replaces when the user changes them."""
    cost, days = sum(assay.yuan for assay in assays), sum(assay.days for assay in assays)
    for words in constraints:
        if _ANIMALS.search(words) and any(assay.uses_animals for assay in assays):
            yield f"It uses animals, and the user said: {words}"
        if span := _SPAN.search(words):
            allowed = parse_number(span[1]) * (1 if span[2] in ("day", "days", "天") else 7)
            if days > allowed:
                yield f"It takes {days} days, and the user said: {words}"
        figure = _FIGURE.search(_SPAN.sub("", words)) if _BUDGET.search(words) else None
        if figure and cost > parse_number(figure[0]):
            yield f"It costs {cost} yuan, and the user said: {words}"


def check(ctx: Context[Catalogue], output: Draft) -> str | None:
    if unknown := [name for name in output.assays if name not in ctx.deps]:
        return f"There is no assay named {unknown[0]!r}."
    return " ".join(breaches([ctx.deps[name] for name in output.assays], ctx.constraints)) or None


agent = Agent(
    "research_planner",
    description="Plans cell experiments.",
    instructions="Plan a cell experiment. Ask for the aim if it is unclear. Price each assay before you choose it.",
    tools=[catalogue, quote],
    knowledge=Path(__file__).with_name("knowledge"),
    plan=Plan(
        [
            Stage("scope", "Learn the aim, and which assays could serve it", needs=[catalogue]),
            Stage("price", "Get today's price of each candidate", needs=[quote]),
        ]
    ),
    output=Draft,
    check_output=check,
)
