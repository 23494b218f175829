from contextlib import AsyncExitStack
from decimal import Decimal
from types import SimpleNamespace

import pytest

from kaopu.apps.teller import Order, web
from kaopu.server import create_app
from tests.apps.teller.kit import NEW_NUMBER, pay, talk
from tests.server.shop import KEYS, Client, listening, token, until


@pytest.fixture
async def site(runtime, bank):
    async with AsyncExitStack() as stack:
        url = await stack.enter_async_context(
            listening(create_app(runtime, authenticate=KEYS, apps=[web.app(bank)]))
        )
        keys = {"demo": token("demo"), "operator": token("olive", "operator")}
        yield SimpleNamespace(
            **{n: await stack.enter_async_context(Client(url, key)) for n, key in keys.items()}
        )


async def test_a_question_carries_the_form_so_far(site):
    reply = (await site.demo.post("/api/agents/teller/run", json={"text": "给李四转300"})).json()
    assert (reply["fields"]["amount"], reply["fields"]["payee"]["value"]) == (
        {"value": "300", "source": "said"},
        None,
    )


async def test_a_review_is_only_processing_to_the_customer_and_explained_to_operators(site, runtime, bank):
    await bank.add_payee("demo", "赵敏", "赵敏", NEW_NUMBER)
    await pay(runtime, "给赵敏转三万")
    overview = await site.demo.read("/api/agents/teller/overview")
    assert [move["status"] for move in overview["transfers"][:2]] == ["processing", "paid"]
    assert (overview["sandbox"], overview["cards"][0]["balance"]) == (True, "200000.00")
    (decision,) = await site.operator.read("/api/console/teller/decisions", user_id="demo", language="zh")
    assert (decision["verdict"], decision["explanation"][:12]) == ("review", "¥30,000 是首次向")
    for path in (
        "console/teller/decisions",
        "console/teller/statement",
        "agents/teller/overview?user_id=traveller",
    ):
        assert (await site.demo.get(f"/api/{path}")).status_code == 403


async def test_an_operator_takes_a_hand_off(site, runtime):
    await talk(runtime.chat(user="demo"), "pay Alice", "talk to a human")
    (waiting,) = await site.operator.read("/api/console/teller/handoffs")
    path = f"/api/console/teller/handoffs/{waiting['key']}"
    assert [(await site.operator.delete(path)).status_code for _ in range(2)] == [204, 404]


async def test_the_server_compares_the_statement_by_itself(runtime, bank, caplog):
    await bank.pay("demo", Order("6688", (await bank.payees("demo"))[0], Decimal(6), "CNY"), "rogue")
    app = create_app(runtime, authenticate=KEYS, apps=[web.app(bank)])
    async with listening(app) as url, Client(url, token("olive", "operator")) as operator:
        await until(lambda: "'not_in_records': 1" in caplog.text)
        assert [entry["reference"] for entry in await operator.read("/api/console/teller/statement")] == [
            "rogue"
        ]
