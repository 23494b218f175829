"""The teller, put together."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from kaopu import Agent, ConfigError, Context
from kaopu.apps.teller import bills, lookups, payees, request
from kaopu.apps.teller.bank import Bank
from kaopu.apps.teller.rules import Rules
from kaopu.apps.teller.sandbox import SandboxBank
from kaopu.apps.teller.transfer import transfer_effect
from kaopu.apps.teller.wording import phrase
from kaopu.forms import route_forms
from kaopu.forms.words import move_of
from kaopu.runtime.agent import ModelChoice

INSTRUCTIONS = """\
You are the teller of a bank. Answer briefly, in the user's language, and take figures only from tools.
Call `transfer` only when the user asks for a payment now, never for a question, a hypothetical or the past.
Pass the payee and amount as the user said them, and leave out what they did not say: it will be asked for.
You cannot schedule a transfer, make it depend on something, or change currency."""

Models = ModelChoice | Sequence[ModelChoice] | None


def unmatched(ctx: Context[Bank], text: str) -> str:
    return phrase("nothing_open" if move_of(text) in ("yes", "cancel") else "help", ctx.language)


def teller(model: Models = None, rules: Rules | None = None) -> Agent:
    """The agent, to be run with any `Bank` as its `deps`. What its routes do not take goes to `model`.

    Without `rules`, it has `Rules.configured()`.
    """
    rules = rules or Rules.configured()
    return Agent(
        "teller",
        model,
        description="Banking: balance, exchange rates, payees, history and transfers. 查余额、汇率、转账。",
        instructions=INSTRUCTIONS,
        tools=[
            *(lookups.balance, lookups.rates, lookups.payees, lookups.history),
            *(transfer_effect(rules), payees.add_payee_effect(rules)),
        ],
        routes=[
            bills.route(transfer=request.FORM, add_payee=payees.FORM),
            lookups.route_lookup,
            route_forms(add_payee=payees.FORM, transfer=request.FORM),
        ],
        unmatched=unmatched,
    )


def open_bank(data: Path) -> Bank:
    """The service at `KAOPU_BANK`, with the key `KAOPU_BANK_KEY`; or else a sandbox kept in the folder `data`."""
    if not (url := os.environ.get("KAOPU_BANK")):
        return SandboxBank(Path(data) / "bank.db")
    if not (key := os.environ.get("KAOPU_BANK_KEY")):
        raise ConfigError("KAOPU_BANK is set, so set KAOPU_BANK_KEY to that bank's key.")
    from kaopu.apps.teller.remote import HttpBank

    return HttpBank(url, key)


def build(data: Path, model: Models = None, rules: Rules | None = None) -> tuple[Agent, Bank]:
    """The teller and its `deps`, as `teller` and `open_bank` give them."""
    return teller(model, rules), open_bank(data)
