"""A bank teller: from 给张三转 1 万 2 to one confirmed payment. Common requests need no model."""

from kaopu.apps.teller.agent import build, teller
from kaopu.apps.teller.bank import Account, Bank, Order, Payee, Payment
from kaopu.apps.teller.sandbox import SandboxBank

__all__ = ["Account", "Bank", "Order", "Payee", "Payment", "SandboxBank", "build", "teller"]
