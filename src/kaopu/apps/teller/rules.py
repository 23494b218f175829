"""The bank's rules: read from TOML, and applied by a pure function that no prompt can reach."""

from __future__ import annotations

import os
import tomllib
import unicodedata
from dataclasses import asdict, dataclass
from decimal import Decimal
from functools import cached_property
from importlib import resources
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    PositiveInt,
    ValidationError,
    model_validator,
)

from kaopu import ConfigError, Language
from kaopu.apps.teller.numbers import compact
from kaopu.apps.teller.wording import money, phrase
from kaopu.core.values import digest
from kaopu.documents import Unreadable
from kaopu.documents.text import decode

Verdict = Literal["allow", "review", "deny"]
MAX_BYTES = 20_000_000


def _name(text: str) -> str:
    """Case, width, accents, spacing, punctuation and the order of Latin words do not make another name."""
    folded = unicodedata.normalize("NFKD", text).casefold()
    kept = "".join(c if c.isalnum() else " " for c in folded if unicodedata.category(c) not in ("Mn", "Cf"))
    return "".join(sorted(kept.split()) if kept.isascii() else kept.split())


Sum = Annotated[Decimal, Field(gt=0, lt=10**15)]
Country = Annotated[str, Field(pattern="^[A-Za-z]{2}$"), AfterValidator(str.upper)]
Currency = Annotated[str, Field(pattern="^[A-Za-z]{3}$"), AfterValidator(str.upper)]
Numbers = frozenset[Annotated[str, AfterValidator(compact)]]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)  # a misspelt rule must not be a rule switched off


class Limits(_Table):
    single: Sum
    daily: Sum


class Lists(_Table):
    deny_names: frozenset[Annotated[str, AfterValidator(_name)]] = frozenset()
    deny_accounts: Numbers = frozenset()
    allow_accounts: Numbers = frozenset()


class Regions(_Table):
    countries: frozenset[Country] = frozenset()
    currencies: frozenset[Currency] = frozenset()
    attributes: frozenset[str] = frozenset()
    domestic_only: frozenset[str] = frozenset()


class Structuring(_Table):
    floor: Sum
    threshold: Sum
    count: PositiveInt
    hours: PositiveInt

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.floor >= self.threshold:
            raise ValueError("floor must be under threshold")
        return self


class Velocity(_Table):
    count: PositiveInt
    minutes: PositiveInt


class FirstPayment(_Table):
    amount: Sum


class Laundering(_Table):
    structuring: Structuring | None = None
    velocity: Velocity | None = None
    first_payment: FirstPayment | None = None


@dataclass(frozen=True)
class Facts:
    """All that a decision rests on. It outlives the user's erasure, so it has no name, number or memo.

    `value` is the amount in the rules' currency. The last three count earlier transfers, unsettled ones too.
    """

    payee: str
    listed: Literal["", "deny", "allow"]
    to_country: str
    attributes: tuple[str, ...] = ()
    from_country: str = ""
    card_attributes: tuple[str, ...] = ()
    currency: str = ""
    amount: Decimal = Decimal(0)
    value: Decimal = Decimal(0)
    card_limit: Decimal = Decimal(0)
    first: bool = False
    today: Decimal = Decimal(0)
    recent: int = 0
    near_threshold: int = 0


@dataclass(frozen=True)
class Decision:
    """`inputs` has the facts, and the figures of the rule that decided."""

    verdict: Verdict
    rule: str
    version: str
    inputs: dict[str, Any]

    def explain(self, language: Language = "en") -> str:
        """For operators only."""
        given = self.inputs
        sums = {
            n: money(Decimal(given[n]), given["base"])
            for n in ("value", "today", "most", "floor")
            if n in given
        }
        card = {n: money(Decimal(given[n]), given["currency"]) for n in ("amount", "card_limit")}
        return phrase(f"rule_{self.rule}", language, **(given | sums | card))


class Rules(_Table):
    """The contents of a rules file. `Rules.load()` gives the sample."""

    version: str
    currency: Currency
    time_zone: ZoneInfo
    limits: Limits
    lists: Lists = Lists()
    regions: Regions = Regions()
    laundering: Laundering = Laundering()

    @classmethod
    def load(cls, path: str | Path | None = None) -> Self:
        """Raises `ConfigError`, naming the setting at fault."""
        try:
            with (Path(path) if path else resources.files(__package__) / "rules.toml").open("rb") as file:
                data = file.read(MAX_BYTES + 1)
            if len(data) > MAX_BYTES:
                raise ValueError("it is over 20 MB")
            return cls.model_validate(tomllib.loads(decode(data), parse_float=Decimal))
        except ValidationError as error:
            problem = "; ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()[:5])
        except (OSError, ValueError, Unreadable) as error:
            problem = str(error)
        raise ConfigError(f"The rules in {path} cannot be used: {problem}")

    @classmethod
    def configured(cls) -> Self:
        """Those of the file that `KAOPU_TELLER_RULES` names, or else the sample's."""
        return cls.load(os.environ.get("KAOPU_TELLER_RULES"))

    @cached_property
    def edition(self) -> str:
        """The version with a fingerprint, since people forget to change the version."""

        def ordered(value: Any) -> Any:
            if isinstance(value, dict):
                return {name: ordered(entry) for name, entry in value.items()}
            return sorted(value) if isinstance(value, set | frozenset) else str(value)

        return f"{self.version}+{digest(ordered(self.model_dump()))[:8]}"

    def listing(self, number: str, *names: str) -> Literal["", "deny", "allow"]:
        lists = self.lists
        if compact(number) in lists.deny_accounts or not lists.deny_names.isdisjoint(map(_name, names)):
            return "deny"
        return "allow" if compact(number) in lists.allow_accounts else ""

    def decide(self, facts: Facts) -> Decision:
        """The first rule that objects: lists and regions, then limits, then the laundering checks."""
        verdict, rule, figures = self._objection(facts) or self._suspicion(facts) or ("allow", "none", {})
        return Decision(verdict, rule, self.edition, {**asdict(facts), "base": self.currency, **figures})

    def _objection(self, facts: Facts) -> tuple[Verdict, str, dict[str, Any]] | None:
        regions, limits = self.regions, self.limits
        barred = regions.attributes & {*facts.attributes, *facts.card_attributes}
        homebound = regions.domestic_only & {*facts.card_attributes}
        rules: list[tuple[str, object, dict[str, Any]]] = [
            ("deny_list", facts.listed == "deny", {}),
            ("country", facts.to_country.upper() in regions.countries, {}),
            ("currency", facts.currency in regions.currencies, {}),
            ("attribute", barred, {"found": ", ".join(sorted(barred))}),
            ("domestic_only", homebound and facts.to_country != facts.from_country, {}),
            ("card_limit", facts.amount > facts.card_limit, {}),
            ("single_limit", facts.value > limits.single, {"most": limits.single}),
            ("daily_limit", facts.today + facts.value > limits.daily, {"most": limits.daily}),
        ]
        return next((("deny", rule, figures) for rule, broken, figures in rules if broken), None)

    def _suspicion(self, facts: Facts) -> tuple[Verdict, str, dict[str, Any]] | None:
        if facts.listed == "allow":
            return "allow", "allow_list", {}
        split, pace, first = (getattr(self.laundering, name) for name in Laundering.model_fields)
        if split and split.floor <= facts.value < split.threshold and facts.near_threshold + 1 >= split.count:
            return (
                "review",
                "structuring",
                {"floor": split.floor, "most": split.threshold, "hours": split.hours},
            )
        if pace and facts.recent >= pace.count:
            return "review", "velocity", {"count": pace.count, "minutes": pace.minutes}
        if first and facts.first and facts.value >= first.amount:
            return "review", "first_payment", {"most": first.amount}
        return None
