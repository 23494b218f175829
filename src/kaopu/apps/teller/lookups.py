"""What the teller answers at once: balance, rates, payees and history."""

from __future__ import annotations

from decimal import Decimal

from kaopu import Call, Context, tool
from kaopu.apps.teller.bank import Bank
from kaopu.apps.teller.wording import describe, describe_card, money, phrase
from kaopu.forms.kinds import Currency, Doubt
from kaopu.forms.words import MAX_LENGTH, bare, pattern

_ASIDE = (
    r"(?:(?:等一?[等下]|对了|顺便问?|问一?下|能不能|可以|能|wait|hold on|first|by the way|btw|"
    r"before that|sorry)[,， ]*)*(?:先|帮我|请)*"
)
_SHOW = rf"{_ASIDE}(?:查询|查看|查查|查|看看|看|显示|列出|告诉我|知道)?(?:一下|下)?_(?:我的?)?"
_ASK = (
    rf"{_ASIDE}(?:i (?:want|need|would like) to |i'd like to |can i |let me )?"
    r"(?:(?:what|who)(?:'s|s| is| are) |(?:show|tell|give)(?: me)? |check |list |see |view |know )?(?:my |the )?"
)
_LOOKUPS = {
    "balance": (
        rf"{_SHOW}(?:现在)?(?:账户|账上|(?:银行|储蓄|工资)?卡)?[里上的]?(?:余额(?:查询|是多少|"
        r"还?有?多少钱?|还剩多少钱?)?"
        r"|还?(?:有|剩|剩下)多少(?:钱|余额)?|还有钱)"
        rf"|{_ASK}(?:current |account |bank |card |savings |checking )*balances?(?: again| first)?"
        rf"|{_ASIDE}how much (?:money )?(?:do i have|have i got|is(?: there| left)?)(?: left)?(?: (?:in|"
        r"on) my (?:account|card))?"
    ),
    "payees": (
        rf"{_SHOW}(?:(?:都?有哪些|所有的?|常用)+(?:收款人|联系人)|联系人|收款人|(?:收款人|联系人)(?:列表|"
        r"名单|都?有哪些|都?有谁))"
        rf"|我?(?:可以|能)(?:给谁转账?|转账?给谁)|{_ASK}(?:saved )?(?:payees|recipients|contacts)"
        r"|who can i (?:pay|send money to)"
    ),
    "history": (
        rf"{_SHOW}(?:(?:最近的?)?(?:(?:转账|交易|汇款|历史)(?:记录|历史|明细)|流水|明细|账单)|最近的?(?:转账|交易))"
        rf"|{_ASK}(?:recent |latest |last )?(?:(?:transfer |transaction |payment )?history"
        r"|transfers|transactions|payments)"
    ),
    "rates": (
        rf"{_SHOW}(?:今天|今日|现在)?的?(?P<zh>\w{{0,4}}?)(?:[兑对]换?人民币)?的?(?:汇率|牌价)(?:是?多少|怎么样|查询)?"
        rf"|{_ASK}(?:today's |current )?(?:(?P<en>\w+) )??(?:exchange |"
        r"fx )?rates?(?: for (?:the )?(?P<of>\w+))?(?: today)?"
    ),
}


def route_lookup(ctx: Context[Bank], text: str) -> Call | None:
    for name, shape in _LOOKUPS.items() if len(text) <= MAX_LENGTH else ():
        if found := pattern(shape).fullmatch(bare(text)):
            words = next(filter(None, found.groupdict().values()), None)
            if name != "rates" or not words:
                return Call(name)
            if not isinstance(code := Currency().read(words), Doubt):
                return Call(name, currency=code)
    return None


def _listing(ctx: Context[Bank], title: str, lines: list[str]) -> str:
    return "\n- ".join([phrase(title if lines else f"no_{title}", ctx.language), *lines])


@tool(say=lambda result: result)
async def balance(ctx: Context[Bank]) -> str:
    """The user's cards, each with its balance."""
    lines = [
        phrase(
            "balance",
            ctx.language,
            card=describe_card(card, ctx.language),
            amount=money(card.balance, card.currency),
        )
        for card in await ctx.deps.accounts(ctx.user)
    ]
    return "\n".join(lines) or phrase("refused_no_account", ctx.language)


@tool(say=lambda result: result)
async def payees(ctx: Context[Bank]) -> str:
    """The people whom the user can pay."""
    return _listing(
        ctx, "payees", [describe(payee, ctx.language) for payee in await ctx.deps.payees(ctx.user)]
    )


@tool(say=lambda result: result)
async def history(ctx: Context[Bank]) -> str:
    """The user's last ten transfers, newest first."""
    lines = [
        phrase(
            f"history_{payment.status}",
            ctx.language,
            day=payment.at.astimezone().date(),
            amount=money(payment.order.amount, payment.order.currency),
            payee=describe(payment.order.payee, ctx.language),
        )
        for payment in await ctx.deps.history(ctx.user, 10)
    ]
    return _listing(ctx, "history", lines)


@tool(say=lambda result: result)
async def rates(ctx: Context[Bank], currency: str | None = None) -> str:
    """The bank's exchange rates.

    Args:
        currency: An ISO 4217 code, to ask for one rate alone.
    """
    prices = await ctx.deps.rates()
    home = next(code for code, price in prices.items() if price == Decimal(1))
    wanted = [code for code in prices if code != home and (currency or home).upper() in (home, code)]
    return _listing(ctx, "rates", [f"1 {code} = {prices[code]} {home}" for code in wanted])
