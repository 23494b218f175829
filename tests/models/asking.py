"""Short ways to ask a model in tests."""

import pytest

from kaopu.core.errors import Fault
from kaopu.core.messages import Message, Request, ToolSpec

FORMATS = ["openai:m", "openai-responses:m", "anthropic:m"]
HELLO = Request([Message("system", "Be brief."), Message("user", "你好")])
PAY = ToolSpec("pay", "Send money.", {"type": "object", "properties": {"payee": {"type": "string"}}})
SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}


def ignore(text):
    pass


async def fault(model, request=HELLO, on_text=None):
    with pytest.raises(Fault) as caught:
        await model.complete(request, on_text)
    return caught.value
