"""Adding a payee: its form, and the screening that comes first."""

from __future__ import annotations

from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, Field, model_validator

from kaopu import Context, Language, Question, effect
from kaopu.apps.teller import bills
from kaopu.apps.teller.bank import REMEMBERS_FOR, Bank, Payee
from kaopu.apps.teller.guard import enforce, finish
from kaopu.apps.teller.numbers import compact, is_company_account, is_payable
from kaopu.apps.teller.request import one_line, slot
from kaopu.apps.teller.rules import Decision, Facts, Rules
from kaopu.apps.teller.transfer import row
from kaopu.apps.teller.wording import describe, phrase, refusal, worded
from kaopu.forms import Form
from kaopu.forms.slots import Values
from kaopu.forms.words import plain
from kaopu.tools import EffectTool

_WORD = r"(?!(?:with|and|account|card|number|iban|please|as|to|for|an?|new|my|name|now|thanks)\b)[a-z]+"
_NAME = (
    r"(?:(?<=收款人)|(?<=联系人))[,，]?[是叫为:]?_(?!谢谢|[账卡]号|姓名|名字|"
    r"户名)([\u4e00-\u9fff()]{2,40}?|[a-z]+(?: [a-z]+){0,4})"
    r"(?=_(?:[,，。0-9]|[账卡]号|$))|(?<=把)_(\w{2,20}?)_(?=添?加|存)|(?<=添加)(\w{2,20}?)(?=[为到])"
    rf"|(?:(?<=payee)|(?<=recipient)|(?<=contact))[:,]? (?:called |named )?({_WORD}(?: {_WORD}){{0,3}})"
    rf"|(?:(?<=add )|(?<=save ))({_WORD}(?: {_WORD}){{0,3}})(?= as| to my)"
)
_NUMBER = (
    r"(?<![a-z0-9])(?:[a-z]{2}[0-9]{2}(?:_(?-i:[A-Z0-9]{4})){2,7}(?:_(?-i:[A-Z0-9]{1,3}))?|"
    r"[0-9][0-9 -]{2,40}[0-9])(?![a-z0-9])"
)

Name = Annotated[str, Field(min_length=1, max_length=60), AfterValidator(one_line)]


def _is_a_companys(_: object, values: Values) -> bool:
    return is_company_account(values.get("number", ""), values.get("holder", ""))


Number = Annotated[str, AfterValidator(lambda text: compact(plain(text)))]


class NewPayee(BaseModel):
    name: Annotated[
        Name,
        Field(description="What the user calls them."),
        slot("name", names=["名字", "昵称"], pattern=_NAME),
    ]
    holder: Annotated[
        Name,
        Field(description="The name on the account, if the user gave another."),
        slot("holder", names=["开户名", "holder"], infer=lambda _, values: values.get("name")),
    ]
    number: Annotated[
        Number,
        Field(description="The whole account number or IBAN, exactly as the user gave it."),
        slot(
            "number",
            names=["卡号", "account", "card number", "number", "iban"],
            invalid=worded("invalid_number"),
            pattern=_NUMBER,
            fits=lambda _, values, number: is_payable(number, values.get("holder", "")),
            recorded=lambda *_: False,
        ),
    ]
    bank: Annotated[
        Name | None,
        Field(description="The bank and branch of a company's account (开户行), if the user gave it."),
        slot("bank", names=["开户银行"], pattern=r"\bbank(?::| is) ([^,，]+)", when=_is_a_companys),
    ] = None
    # With no check digits, only a second entry shows a slip of the finger or of OCR.
    again: Annotated[
        Number | None,
        Field(exclude=True),
        slot(
            "again",
            when=_is_a_companys,
            depends_on=["number"],
            invalid=worded("invalid_again"),
            pattern="^[0-9][0-9 -]*$",
            cue="(?!)",
            fits=lambda _, values, number: number == values["number"],
            recorded=lambda *_: False,
        ),
    ] = None

    @model_validator(mode="after")
    def _can_be_paid(self) -> Self:
        if not is_payable(self.number, self.holder):
            raise ValueError("it is no whole card number or IBAN, and no account in a company's name")
        return self


FORM = Form(
    NewPayee,
    intent=(
        r"(?:添加|新增|增加|新建|加|保存|存)(?:一?[个位下]|<name>)?新?的?[为到成]?(?:常用)?(?:收款人|联系人)"
        r"|(?:add|save|create|set up) (?:<name> (?:as|to) )?(?:(?:a|an|my|another) )?(?:new )?(?:payee|"
        r"recipient|contact)s?"
    ),
    words=[
        "添加|新增|增加|新建|保存|常用|收款人|联系人|对公|[加存新位到成他她]",
        "add|save|new|payees?|recipients?|contacts?|his|her|their",
    ],
)


async def screen(bank: Bank, rules: Rules, user: str, new: NewPayee, language: Language) -> Decision:
    """The lists' and regions' verdict. Raises `Refused` for a payee who cannot be saved for another reason."""
    if not await bank.accounts(user):
        raise refusal("no_account", language)
    for saved in await bank.payees(user):
        if saved.number == new.number or (saved.name, saved.tail) == (new.name, new.number[-4:]):
            raise refusal("saved", language, payee=describe(saved, language))
    if not (where := await bank.locate(new.number, new.holder)):
        raise refusal("number", language)
    return rules.decide(
        Facts("", rules.listing(new.number, new.holder, new.name), where.country, where.attributes)
    )


async def add_payee(
    ctx: Context[Bank], name: str, number: str, holder: str, bank: str | None, *, key: str
) -> Payee:
    """Save a new payee. The user is asked for what is left out, and confirms a form."""
    return await ctx.deps.add_payee(ctx.user, name, holder, number, bank or "")


async def _lookup(ctx: Context[Bank], number: str) -> Payee | None:
    return next((payee for payee in await ctx.deps.payees(ctx.user) if payee.number == number), None)


def _form(ctx: Context[Bank], **values: str) -> str:
    rows = [row(ctx, name, value) for name, value in values.items() if value]
    return "\n".join([phrase("payee_form", ctx.language), *rows])


def add_payee_effect(rules: Rules) -> EffectTool[Payee]:
    async def check(ctx: Context[Bank], key: str, **arguments: Any) -> Question | dict[str, Any]:
        draft, _ = await bills.resume(FORM, ctx, arguments, None)
        if isinstance(settled := await finish(ctx, key, draft), Question):
            return settled
        return await enforce(
            ctx, key, await screen(ctx.deps, rules, ctx.user, draft.value, ctx.language), settled
        )

    return effect(
        add_payee,
        parameters=FORM,
        description=add_payee.__doc__ or "",
        check=check,
        confirm=_form,
        label=lambda ctx, name: phrase("payee_label", ctx.language, name=name),
        say=lambda ctx, result: phrase("payee_added", ctx.language, payee=describe(result, ctx.language)),
        lookup=_lookup,
        dedupes_for=REMEMBERS_FOR,
        resource="number",
    )
