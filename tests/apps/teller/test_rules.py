import asyncio
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from functools import partial
from importlib import resources

import pytest

from kaopu import ConfigError, Status, Unsettled
from kaopu.apps.teller import Account, Order, Payee, Rules, compare_statement, decided
from tests.apps.teller.kit import ALLOWED, DENIED, NEW_NUMBER, pay, spent, talk

SAMPLE = resources.files("kaopu.apps.teller").joinpath("rules.toml").read_text("utf-8")
LOW = {"single": 1000, "daily": 1000}


async def latest(runtime, outcome):
    return (await runtime.database.read(partial(decided, key=outcome.effects[0].key)))[0].decision


async def test_a_decision_is_stored_with_its_rule_version_and_inputs(runtime):
    allowed = await latest(runtime, await pay(runtime, "给张三转五万"))
    assert (allowed.verdict, allowed.version, allowed.inputs["value"]) == (
        "allow",
        Rules.load().edition,
        "50000",
    )
    await pay(runtime, "给王五转四万")
    outcome = await pay(runtime, "给王五转两万")
    assert "每日限额 ¥100,000，今天还可以转 ¥10,000" in outcome.text
    assert (await latest(runtime, outcome)).explain() == (
        "¥20,000, with the ¥90,000 already sent or on its way today, is over the daily limit of ¥100,000."
    )


async def test_the_daily_limit_holds_across_chats_and_processes(open_teller, bank):
    runtimes = [await open_teller(limits=LOW) for _ in range(2)]
    names = ["张三", "王五", "妈妈", "Alice", "尾号3071的李四", "尾号8842的李四"]
    chats = [runtimes[n % 2].chat(user="demo") for n in range(6)]
    forms = [await chat.send(f"给{name}转400") for chat, name in zip(chats, names, strict=True)]
    outcomes = await asyncio.gather(*(chat.approve(form.id) for chat, form in zip(chats, forms, strict=True)))
    assert sorted(outcome.effects[0].code for outcome in outcomes) == ["", "", *["daily_limit"] * 4]
    assert sorted([(await latest(runtimes[0], o)).verdict for o in outcomes]) == ["allow"] * 2 + ["deny"] * 4
    assert await spent(bank) == 800


async def test_an_unsettled_transfer_counts_and_a_declined_one_does_not(open_teller, bank):
    runtime = await open_teller(limits=LOW)
    bank.arrange("decline", "delay")
    assert (await pay(runtime, "给张三转900")).effects[0].code == "declined"
    assert isinstance(await pay(runtime, "给张三转900"), Unsettled)
    assert (await pay(runtime, "给王五转101")).effects[0].code == "daily_limit"


async def test_a_day_ends_at_midnight_in_the_rules_time_zone(open_teller, clock):
    clock.advance((16 * 3600 - 60 - clock.now()) % 86400)  # 23:59 in Shanghai
    runtime = await open_teller(clock=clock, limits=LOW)
    codes = []
    for wait in (0, 30, 60):
        clock.advance(wait)
        codes.append((await pay(runtime, "给张三转600")).effects[0].code)
    assert codes == ["", "daily_limit", ""]


async def test_another_currency_counts_at_the_banks_rate(runtime):
    assert "¥50,000" in (await pay(runtime, "send Bob $7043", "yes", user="traveller")).text
    assert (await pay(runtime, "send Bob $7042", "yes", user="traveller")).effects[0].status is Status.SUCCESS


async def test_funds_are_checked_again_at_approval(open_teller, bank):
    runtime = await open_teller(limits={"single": 50_000, "daily": 10**6})
    chats = [runtime.chat(user="demo") for _ in range(5)]
    forms = [await chat.send("给张三转五万") for chat in chats]
    outcomes = [await chat.approve(form.id) for chat, form in zip(chats, forms, strict=True)]
    assert [outcome.effects[0].code for outcome in outcomes] == ["", "", "", "", "funds"]


@pytest.mark.parametrize(
    ("card", "payee", "rule"),
    [
        ({"country": "XB", "residence": "CN"}, {"country": "XC"}, "none"),
        ({"country": "XB", "residence": "XA"}, {"country": "XC"}, "none"),
        ({"country": "XB", "residence": "CN"}, {"country": "XA"}, "country"),
        ({"attributes": ("class_2",)}, {"country": "XC"}, "domestic_only"),
        ({"attributes": ("class_2",)}, {}, "none"),
        ({}, {"attributes": ("frozen",)}, "attribute"),
        ({}, {"number": DENIED}, "deny_list"),
        ({}, {"holder": "TRADING, Sámple  blocked"}, "deny_list"),
        ({}, {"number": ALLOWED, "country": "XA"}, "country"),
    ],
)
async def test_accounts_and_lists_decide_and_the_customer_is_told_nothing(runtime, bank, card, payee, rule):
    receiver = Payee(**{"id": "p", "name": "Bob", "holder": "Bob", "number": "9000"} | payee)
    await bank.enrol("u", [Account("1", "CNY", Decimal(900), Decimal(900), **card)], [receiver])
    outcome = await pay(runtime, "send Bob 5", *["yes"] * ("country" in payee), user="u")
    decision = await latest(runtime, outcome)
    assert (decision.rule, outcome.effects[0].code) == (rule, "" if rule == "none" else "not_allowed")
    assert decision.explain("zh") != decision.explain("en")
    assert (
        rule == "none"
        or outcome.text == "Not carried out: This cannot be done here. Please contact the bank."
    )


async def test_a_restricted_currency_or_a_listed_new_payee_is_refused(open_teller):
    runtime = await open_teller(regions={"currencies": ["usd"]})
    assert (
        await latest(runtime, await pay(runtime, "send Bob $5", "yes", user="traveller"))
    ).rule == "currency"
    assert (await pay(runtime, f"添加收款人赵敏，账号{DENIED}")).effects[0].code == "not_allowed"


@pytest.mark.parametrize(
    ("laundering", "texts"),
    [
        (
            {"structuring": {"floor": 90, "threshold": 100, "count": 3, "hours": 1}},
            ["95", "100", "99", "89", "90"],
        ),
        ({"velocity": {"count": 2, "minutes": 60}}, ["1", "2", "3"]),
    ],
)
async def test_a_pattern_is_held_for_review_until_its_window_has_passed(
    open_teller, clock, laundering, texts
):
    runtime = await open_teller(clock=clock, laundering=laundering)
    outcomes = [await pay(runtime, f"给张三转{amount}") for amount in texts]
    assert [outcome.kind for outcome in outcomes] == ["answer"] * (len(texts) - 1) + ["unsettled"]
    assert (await runtime.cases())[0].note.startswith(*laundering)
    clock.advance(3601)
    assert (await pay(runtime, f"给王五转{texts[-1]}")).kind == "answer"


async def test_racing_transfers_cannot_slip_past_a_review(open_teller, bank):
    runtime = await open_teller(laundering={"velocity": {"count": 1, "minutes": 60}})
    outcomes = await asyncio.gather(
        *(pay(runtime, f"给{name}转1") for name in ("张三", "王五", "妈妈", "Alice"))
    )
    assert (sorted(outcome.kind for outcome in outcomes), await spent(bank)) == (
        ["answer", *["unsettled"] * 3],
        1,
    )


@pytest.mark.parametrize(("allow", "paid"), [(True, 20_000), (False, 0)])
async def test_a_large_first_payment_waits_for_an_operator(runtime, bank, allow, paid):
    await bank.add_payee("demo", "赵敏", "赵敏", NEW_NUMBER)
    held = await pay(runtime, "给赵敏转两万")
    assert (held.text, await spent(bank)) == ("处理中：向赵敏转账 ¥20,000。结果尚未确定，请不要重复提交。", 0)
    (case,) = await runtime.cases()
    assert "¥20,000 is a first payment" in case.note
    await runtime.review(case.key, allow=allow, operator="olive", reason="called the customer")
    assert await spent(bank) == paid


async def test_the_allow_list_spares_a_review_but_no_limit(runtime, bank):
    await bank.add_payee("demo", "赵敏", "赵敏", ALLOWED)
    assert (await latest(runtime, await pay(runtime, "给赵敏转两万"))).rule == "allow_list"
    assert (await pay(runtime, "给赵敏转六万")).effects[0].code == "limit"


async def test_the_statement_is_compared_both_ways(runtime, bank):
    keys = [(await pay(runtime, f"给张三转{amount}")).effects[0].key for amount in (1, 2, 3)]
    bank.arrange("decline", "delay")
    await pay(runtime, "给王五转4")
    slow = (await pay(runtime, "给王五转5")).effects[0].key
    await bank.pay("demo", Order("6688", (await bank.payees("demo"))[0], Decimal(6), "CNY"), "rogue")
    with closing(sqlite3.connect(bank.path)) as db, db:
        db.execute("DELETE FROM payments WHERE reference = ?", keys[:1])
        db.execute(
            "UPDATE payments SET details = replace(details, '\"2\"', '\"20\"') WHERE reference = ?", keys[1:2]
        )
        db.execute("UPDATE payments SET at = at + 86400 WHERE reference = ?", keys[2:])  # booked a day later
    found = await compare_statement(runtime.database, bank, datetime.now(UTC) + timedelta(minutes=1))
    assert {entry.reference: entry.kind for entry in found} == {
        keys[0]: "not_at_bank",
        keys[1]: "differs",
        slow: "unsettled",
        "rogue": "not_in_records",
    }


async def test_erasure_keeps_the_ledger_and_decisions_and_nothing_of_the_person(runtime, bank, tmp_path):
    await pay(runtime, "给妈妈转500，备注手术费")
    await talk(runtime.chat(user="demo"), "给妈妈转账", "转人工")
    ledger = await bank.ledger()
    assert await runtime.erase(user="demo")
    (entry,) = await runtime.database.read(decided)
    assert (entry.user[:7], await bank.ledger(), await bank.accounts("demo")) == ("erased-", ledger, [])
    assert await compare_statement(runtime.database, bank, datetime.now(UTC) + timedelta(minutes=1)) == []
    disk = b"".join(path.read_bytes() for path in tmp_path.iterdir())
    assert [word for word in ("手术费", "赵六", "妈妈", "demo") if word.encode() in disk] == []


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gb18030"])
def test_a_rules_file_is_read_however_it_was_saved(tmp_path, encoding):
    (tmp_path / "rules.toml").write_text(SAMPLE, encoding, newline="\r\n")
    assert Rules.load(tmp_path / "rules.toml").edition == Rules.load().edition


def test_a_changed_rule_is_another_edition(tmp_path):
    (tmp_path / "rules.toml").write_text(SAMPLE.replace('"XA"', '"XB"'), "utf-8")
    assert Rules.load(tmp_path / "rules.toml").edition != Rules.load().edition


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("deny_names", "deny_name", "lists.deny_name"),
        ("daily = 100000", "daily = -1", "limits.daily"),
        ("daily = 100000", "daily = 100,000", "line 10"),
        ('["XA"]', '["Atlantis"]', "regions.countries"),
        ("Asia/Shanghai", "Beijing", "time_zone"),
        ("floor = 45000", "floor = 55000", "floor must be under"),
    ],
)
def test_a_mistake_in_the_rules_is_named(tmp_path, old, new, named):
    (tmp_path / "rules.toml").write_text(SAMPLE.replace(old, new), "utf-8")
    with pytest.raises(ConfigError, match=named):
        Rules.load(tmp_path / "rules.toml")
