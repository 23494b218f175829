import json
from dataclasses import asdict
from datetime import UTC, date, datetime
from pathlib import Path

import pytest
from hypothesis import given, strategies as st

from kaopu.core.errors import Fault, InputError, Kind
from kaopu.evidence import Document, find_conflicts
from kaopu.testing import ScriptedModel

LINES = Path(__file__).with_name("everyday.txt").read_text("utf-8").splitlines()
CASES = [line.replace("\\n", "\n").split(" || ") for line in LINES if not line.startswith("#")]
PRICE = "How much is shipping?"


def price(amount, *args, **options):
    return Document(f"Shipping costs ${amount}.", *args, **options)


async def settle(*documents, question=PRICE):
    [conflict] = await find_conflicts(question, documents, today=date(2027, 1, 1))
    return conflict.sides[0].value, conflict.resolved, conflict.reason


@pytest.mark.parametrize("case", CASES, ids=[f"{at} {case[0]}" for at, case in enumerate(CASES, 3)])
async def test_everyday_cases_in_either_order(case):
    expected, question, *documents = case
    for ordered in (documents, documents[::-1]):
        assert len(await find_conflicts(question, ordered)) == (expected == "conflict")


async def test_a_conflict_gives_both_sides_and_is_json():
    old = Document("欢迎光临。單筆限額為1.2萬元。", "旧版.md", "official", "2024年3月1日")
    new = Document("单笔限额为20,000元。", "新版.md", "official", date(2026, 5, 1))
    [conflict] = await find_conflicts("单笔限额是多少？", [old, new])
    sides = json.loads(json.dumps(asdict(conflict)))["sides"]
    assert [side["value"] for side in sides] == ["20,000元", "1.2萬元"]
    assert sides[1]["statements"][0]["quote"] == "單筆限額為1.2萬元。"
    assert conflict.text == (
        "资料说法不一：新版.md（官方，2026-05-01）写的是“20,000元”；旧版.md（官方，2024-03-01）写的是“1.2萬元”。"
        "以“20,000元”为准，因为它的时间更新。"
    )


@pytest.mark.parametrize(
    ("loser", "winner", "resolved", "reason"),
    [
        ({"authority": "official", "at": "2026-12-31"}, {"authority": "live"}, True, "live"),
        ({"at": "2025-12"}, {"at": datetime(2026, 1, 1, tzinfo=UTC)}, True, "newer"),
        (
            {"version": "1.9", "source": "fees-1.md"},
            {"version": "1.10", "source": "fees-2.md"},
            True,
            "newer",
        ),
        ({}, {"authority": "official"}, True, "official"),
        (
            {"authority": "unofficial", "at": "2026"},
            {"authority": "official", "at": "2025"},
            True,
            "official",
        ),
        ({"at": "2026"}, {"authority": "official", "at": "2020"}, False, "more_official"),
        ({"at": "2027-06-01"}, {"at": "2026-06-01"}, False, "in_force"),
    ],
)
async def test_rules_choose_the_side_whatever_the_order(loser, winner, resolved, reason):
    documents = price(5, **loser), price(7, **winner)
    assert await settle(*documents) == await settle(*documents[::-1]) == ("$7", resolved, reason)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ({}, {}),
        ({"at": "2026"}, {"at": "2026-05-01"}),
        ({"at": "2026"}, {}),
        ({"version": "1", "source": "fees.md"}, {"version": "9", "source": "faq.md"}),
    ],
)
async def test_no_side_is_chosen_without_a_reason(one, other):
    assert (await settle(price(5, **one), price(7, **other)))[1:] == (False, None)


async def test_newer_does_not_settle_what_never_changes():
    documents = (
        Document("Acme was founded in 1998.", at="2020"),
        Document("Acme was founded in 2001.", at="2026"),
    )
    assert await settle(*documents, question="When was Acme founded?") == ("2001", False, "more_recent")


async def test_a_date_in_the_sentence_counts():
    new = Document("Effective 1 March 2026, shipping costs $7.")
    assert await settle(price(5, at="2025-01-01"), new) == ("$7", True, "newer")


async def test_copies_of_one_source_count_once():
    copies = [price(5, f"https://mirror{n}.example/fees") for n in range(3)]
    copies.append(Document("You pay $5 for shipping.", "https://www.mirror0.example/faq"))
    others = [price(7, "a.md"), Document("For delivery we charge seven dollars.", "b.md")]
    [conflict] = await find_conflicts(PRICE, copies + others)
    assert [(side.value, len(side.statements), side.sources) for side in conflict.sides] == [
        ("$7", 2, 2),
        ("$5", 4, 1),
    ]
    assert (conflict.resolved, conflict.reason) == (False, "more_sources")


async def test_spaces_and_marks_that_nobody_sees_change_nothing():
    assert await find_conflicts(PRICE, ["Shipping\xa0costs\xa05\xa0dollars.", "Ship\xadping costs $\u200b7."])


async def test_three_values_are_one_conflict():
    [conflict] = await find_conflicts(PRICE, [price(5, at="2024"), price(9, at="2026"), price(7, at="2025")])
    assert [side.value for side in conflict.sides] == ["$9", "$7", "$5"]


async def test_one_plan_never_overrules_another():
    texts = ["A seat on the Pro plan is $9.", "A seat is $5.", "A seat on the Basic plan is $7."]
    conflicts = await find_conflicts("How much is a seat?", texts)
    assert [{side.value for side in conflict.sides} for conflict in conflicts] == [{"$9", "$5"}, {"$5", "$7"}]


async def test_the_answer_is_found_deep_in_a_long_document():
    padding = "Our story began with 3 friends and a van. " * 5000
    assert (await settle(Document(padding + "Shipping costs $5. " + padding), price(7, None, "official")))[
        0
    ] == "$7"


POLICY = "How should I store the ink?", ["Keep the ink in the fridge.", "Ink must stay at room temperature."]


def reply(*values, subjects="aa"):
    rows = [
        {"document": n, "value": v, "subject": s, "meaning": v}
        for n, (v, s) in enumerate(zip(values, subjects, strict=True), 1)
    ]
    return ScriptedModel([f"```json\n{json.dumps({'answers': rows})}\n```"])


async def test_a_model_reads_what_rules_cannot():
    assert await find_conflicts(*POLICY) == []
    [conflict] = await find_conflicts(*POLICY, reply("In the fridge", "room temperature"))
    assert [side.value for side in conflict.sides] == ["in the fridge", "room temperature"]


async def test_a_models_value_must_be_in_its_document_and_for_the_same_subject():
    assert await find_conflicts(*POLICY, reply("in the fridge", "in the freezer")) == []
    assert await find_conflicts(*POLICY, reply("in the fridge", "room temperature", subjects="ab")) == []


async def test_a_model_cannot_make_two_spellings_of_a_figure_disagree():
    assert (
        await find_conflicts(
            "规模如何？", ["规模为1.2万人。", "规模达12,000人。"], reply("1.2万人", "12,000人")
        )
        == []
    )


@pytest.mark.parametrize(
    "failure", [Fault(Kind.DOWN, "down"), "no idea", '{"answers": [1, {"document": []}]}']
)
async def test_a_failing_model_leaves_the_rules_result(failure):
    assert await find_conflicts(*POLICY, ScriptedModel([failure])) == []


async def test_no_model_is_asked_about_figures_that_rules_have_read():
    model = ScriptedModel()
    assert await find_conflicts(PRICE, [price(5), price(5)], model) == []
    assert await find_conflicts(PRICE, [price(5), price(7)], model)
    assert not model.requests


async def test_misuse_says_what_to_do():
    with pytest.raises(InputError, match="official"):
        Document("x", authority="boss")
    with pytest.raises(InputError, match="2026-03-01"):
        Document("x", at="03/04/2026")
    with pytest.raises(InputError, match="list"):
        await find_conflicts(PRICE, "Shipping costs $5.")
    with pytest.raises(InputError, match="At most 200"):
        await find_conflicts(PRICE, ["x"] * 201)


PIECES = (
    "5|12|2026|0|.|,|-|:|/|$|元|万|点|月|日|年|半|一|十|to |pm|%|(|)|# |\n|\n\n| |?|"
    "Acme |Ann Lee |张|伟|is |not |cost |价格|负责|---|free |over |İ|ß"
)
TEXT = st.lists(st.sampled_from([*PIECES.split("|"), "|"]), max_size=30).map("".join)


@given(st.sampled_from([case[1] for case in CASES]) | TEXT, TEXT, TEXT)
async def test_any_text_is_read_and_never_disputes_its_own_copy(question, one, other):
    assert await find_conflicts(question, [one, one]) == []
    for conflict in await find_conflicts(question, [one, other]):
        assert all(s.value in s.quote for side in conflict.sides for s in side.statements)
