"""The documents that are known without a schema of your own. Subclass one to add fields."""

from __future__ import annotations

import datetime as dt
from decimal import Decimal

from pydantic import BaseModel, Field


class LineItem(BaseModel):
    description: str | None = None
    quantity: Decimal | None = None
    price: Decimal | None = None
    amount: Decimal | None = None
    tax: Decimal | None = None


class Invoice(BaseModel):
    """A Chinese VAT or fully digital invoice, a foreign invoice, or a credit note."""

    number: str | None = None
    code: str | None = Field(None, description="发票代码, which only older Chinese invoices have")
    date: dt.date | None = Field(None, description="When it was issued")
    due_date: dt.date | None = None
    seller: str | None = None
    seller_tax_id: str | None = None
    buyer: str | None = None
    buyer_tax_id: str | None = None
    payee: str | None = Field(None, description="Who is paid: the seller, unless another is named")
    currency: str | None = None
    net: Decimal | None = Field(None, description="The total without tax")
    tax: Decimal | None = None
    total: Decimal | None = Field(None, description="The total with tax")
    paid: Decimal | None = Field(None, description="What was paid in advance or is withheld")
    due: Decimal | None = Field(None, description="What is left to pay")
    account: str | None = Field(None, description="The payee's IBAN or account number")
    bank: str | None = Field(None, description="The payee's bank")
    type_code: str | None = Field(
        None, description="UNTDID 1001, from embedded data: 380 invoice, 381 credit note"
    )
    lines: list[LineItem] = []


class Contract(BaseModel):
    number: str | None = None
    party_a: str | None = Field(None, description="甲方, or else the buyer")
    party_b: str | None = Field(None, description="乙方, or else the seller")
    payee: str | None = Field(None, description="Who is paid")
    currency: str | None = None
    total: Decimal | None = Field(None, description="The whole price, not an instalment")
    date: dt.date | None = Field(None, description="When it was signed")
    start: dt.date | None = None
    end: dt.date | None = None
    payment_terms: str | None = None
    account: str | None = Field(None, description="The payee's account number")
    bank: str | None = Field(None, description="The payee's bank")
    lines: list[LineItem] = []


class Goods(BaseModel):
    code: str | None = Field(None, description="The HS commodity code")
    description: str | None = None
    quantity: Decimal | None = None
    price: Decimal | None = None
    amount: Decimal | None = None
    currency: str | None = None
    origin: str | None = None


class Declaration(BaseModel):
    """A customs declaration, for import or export."""

    number: str | None = None
    date: dt.date | None = Field(None, description="When it was declared")
    consignor: str | None = None
    consignee: str | None = None
    country: str | None = Field(None, description="The country traded with, as written")
    contract_number: str | None = None
    currency: str | None = None
    total: Decimal | None = Field(None, description="The value of all the goods")
    lines: list[Goods] = []
