import asyncio
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from kaopu import Runtime
from kaopu.apps.teller import Rules, teller, web
from kaopu.server import create_app
from tests.browser import PHONE, browse, chromium, expect, serving  # noqa: F401
from tests.server.shop import KEYS, token


@pytest.fixture
def visit(browse, bank, store):  # noqa: F811
    runtime = Runtime(teller(rules=Rules.load()), store=store, deps=bank)
    with serving(create_app(runtime, authenticate=KEYS, apps=[web.app(bank)])) as url:

        def visit(console=None, **options):
            if console:
                return browse(f"{url}/signin?token={token('olive', 'operator')}#/{console}", **options)
            page = browse(f"{url}/signin?token={token('demo')}", **options)
            page.goto(f"{url}/apps/teller/")
            return page

        yield visit


def say(page, text):
    page.locator(".composer textarea").fill(text)
    page.locator(".composer button:visible").click()


def test_the_form_fills_in_beside_the_chat_and_a_slow_payment_settles_in_place(visit, bank):
    page = visit(locale="zh-CN")
    aside = page.locator("aside")
    expect(page.get_by_text("这是沙盒银行")).to_be_visible()
    say(page, "给李四转 1 万 2，备注“<img src=x>”")
    expect(aside.locator("[name=amount]")).to_have_value("12000")
    page.get_by_role("button", name="李四（尾号 8842）").click()
    expect(aside.locator("[name=payee]")).to_have_value("李四 (8842)")
    expect(aside.locator("[data-field=account]")).to_contain_text("默认值")
    expect(page.locator(".form.open")).to_contain_text("备注：<img src=x>")

    bank.arrange("delay")
    page.get_by_role("button", name="确认", exact=True).click()
    newest = aside.locator(".movements li").first
    expect(newest).to_contain_text("处理中")
    with ThreadPoolExecutor() as thread:
        thread.submit(asyncio.run, bank.settle()).result()
    expect(newest).to_contain_text("已转出")
    expect(aside.locator(".cards")).to_contain_text("188,000")


def test_on_a_phone_the_plain_form_takes_over_what_was_said(visit):
    page = visit(**PHONE)
    say(page, "send money to my mom")
    expect(page.get_by_text("How much would you like to send?")).to_be_visible()
    page.get_by_role("button", name="Form and history").click()
    expect(page.locator("[name=payee]")).to_have_value("妈妈")
    page.locator("[name=amount]").fill("1.2k")
    page.locator("[name=arrival]").select_option("next_day")
    page.locator("[name=memo]").fill("")
    page.get_by_role("button", name="Review this transfer").click()
    for row in ("Payee: 妈妈", "Amount: ¥1,200", "Arrival: next day", "Memo: none"):
        expect(page.locator(".form.open")).to_contain_text(row)
    expect(page.locator(".form.open [data-field=amount]")).to_be_visible()
    page.get_by_role("button", name="Approve").click()
    expect(page.locator(".receipt")).to_contain_text("Sent ¥1,200 to 妈妈")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_an_operator_sees_why_a_transfer_is_held_and_takes_a_hand_off(visit, bank):
    with ThreadPoolExecutor() as thread:
        thread.submit(asyncio.run, bank.add_payee("demo", "赵敏", "赵敏", "9999000000095566")).result()
    customer = visit(locale="zh-CN")
    say(customer, "给张三转账")
    expect(customer.get_by_text("请问转多少钱？")).to_be_visible()
    say(customer, "转人工")
    expect(customer.get_by_text("已转交人工客服")).to_be_visible()
    say(customer, "给赵敏转三万")
    customer.get_by_role("button", name="确认", exact=True).click()
    expect(customer.locator("aside .movements li").first).to_contain_text("处理中")

    page = visit("queues", locale="zh-CN")
    page.locator("a.main").click()
    rules = page.locator("section", has=page.get_by_role("heading", name="规则判定"))
    expect(rules).to_contain_text("first_payment")
    expect(rules.locator(".text")).to_contain_text(re.compile("[一-鿿].*¥20,000"))

    page.get_by_role("link", name="柜员", exact=True).click()
    expect(page.get_by_role("row").filter(has_text="first_payment")).to_contain_text("需复核")
    expect(page.get_by_role("row").filter(has_text="收款人: 张三")).to_be_visible()
    page.get_by_role("button", name="已处理").click()
    expect(page.get_by_text("没有客户在等待")).to_be_visible()
