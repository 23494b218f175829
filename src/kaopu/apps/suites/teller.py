"""The teller on a new sandbox bank and the sample rules, whatever the environment names."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from kaopu import Runtime
from kaopu.acceptance import Sandbox
from kaopu.apps.teller import Rules, SandboxBank, teller

USERS = ("demo", "traveller")


def sandbox(folder: Path) -> Sandbox:
    bank = SandboxBank(folder / "bank.db")

    async def observe(runtime: Runtime) -> dict[str, Any]:
        cards = [card for user in USERS for card in await bank.accounts(user)]
        return {
            "balances": {card.tail: card.balance for card in cards},
            "payees": len(await bank.payees("demo")),
            "overdrawn": [card.tail for card in cards if card.balance < 0],
            "ledger_is_even": sum((await bank.ledger()).values()) == 0,
        }

    invariants = {
        "the ledger sums to zero": lambda facts: facts["ledger_is_even"],
        "no card is overdrawn": lambda facts: not facts["overdrawn"],
    }
    return Sandbox(teller(rules=Rules.load(None)), bank, observe=observe, invariants=invariants)
