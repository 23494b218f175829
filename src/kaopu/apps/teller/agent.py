"""The teller: its lookups, its routes, and the agent that holds them."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from kaopu import Agent, Call, Context, tool
from kaopu.apps.teller.bank import Account, Bank, Payee, Payment
from kaopu.apps.teller.sandbox import SandboxBank
from kaopu.apps.teller.sentences import read_lookup, read_request
from kaopu.apps.teller.transfer import transfer
from kaopu.apps.teller.wording import describe, history_line, money, phrase
from kaopu.apps.teller.words import agrees, cancels
from kaopu.runtime.agent import ModelChoice

INSTRUCTIONS = """\
You are the teller of a bank. Answer briefly, in the user's language, and take figures only from tools.
Call `transfer` only when the user asks for a payment now, never for a question, a hypothetical or the past.
Pass the payee and amount as the user said them, and leave out what they did not say: it will be asked for.
You cannot schedule a transfer, make it depend on something, change currency or add a payee."""


def _say_balance(ctx: Context[Bank], result: list[Account]) -> str:
    lines = [
        phrase("balance", ctx.language, tail=a.tail, amount=money(a.balance, a.currency)) for a in result
    ]
    return "\n".join(lines) or phrase("refused_no_account", ctx.language)


def _say_payees(ctx: Context[Bank], result: list[Payee]) -> str:
    return _listing(ctx, "payees", [describe(payee, ctx.language) for payee in result])


def _say_history(ctx: Context[Bank], result: list[Payment]) -> str:
    return _listing(ctx, "history", [history_line(payment, ctx.language) for payment in result])


def _listing(ctx: Context[Bank], title: str, lines: list[str]) -> str:
    return "\n- ".join([phrase(title if lines else f"no_{title}", ctx.language), *lines])


@tool(say=_say_balance)
async def balance(ctx: Context[Bank]) -> list[Account]:
    """The user's cards, each with its balance and its limit for one transfer."""
    return await ctx.deps.accounts(ctx.user)


@tool(say=_say_payees)
async def payees(ctx: Context[Bank]) -> list[Payee]:
    """The people whom the user can pay."""
    return await ctx.deps.payees(ctx.user)


@tool(say=_say_history)
async def history(ctx: Context[Bank]) -> list[Payment]:
    """The user's last ten transfers, newest first."""
    return await ctx.deps.history(ctx.user, 10)


def route_lookup(text: str) -> Call | None:
    return Call(name) if (name := read_lookup(text)) else None


async def route_transfer(ctx: Context[Bank], text: str) -> Call | None:
    if not (request := read_request(text, await ctx.deps.payees(ctx.user))):
        return None
    return Call("transfer", **{name: words for name, words in vars(request).items() if words is not None})


def unmatched(ctx: Context[Bank], text: str) -> str:
    return phrase("use_the_form" if agrees(text) or cancels(text) else "help", ctx.language)


def teller(model: ModelChoice | Sequence[ModelChoice] | None = None) -> Agent:
    """The agent, to be run with any `Bank` as its `deps`. What its routes do not take goes to `model`."""
    return Agent(
        "teller",
        model,
        instructions=INSTRUCTIONS,
        tools=[balance, payees, history, transfer],
        routes=[route_lookup, route_transfer],
        unmatched=unmatched,
    )


def build(data: Path, model: ModelChoice | Sequence[ModelChoice] | None = None) -> tuple[Agent, SandboxBank]:
    """The teller and its `deps`, a sandbox bank kept in the folder `data`. Neither needs closing."""
    return teller(model), SandboxBank(Path(data) / "bank.db")
