"""A bank teller: from 给张三转 1 万 2 to one confirmed payment. Common requests need no model."""

from kaopu.apps.teller.agent import build, teller
from kaopu.apps.teller.bank import Account, Bank, Destination, Order, Payee, Payment
from kaopu.apps.teller.records import decided
from kaopu.apps.teller.rules import Rules
from kaopu.apps.teller.sandbox import SandboxBank
from kaopu.apps.teller.statement import compare_statement

__all__ = [
    "Account", "Bank", "Destination", "Order", "Payee", "Payment", "Rules", "SandboxBank",
    "build", "compare_statement", "decided", "teller",
]  # fmt: skip
