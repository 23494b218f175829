import pytest
from hypothesis import given, settings, strategies as st

from kaopu.forms import find_amounts, parse_amount


def found(text):
    return {
        mention.text: f"{mention.amount.value} {mention.amount.currency or ''}".strip()
        if mention.amount
        else mention.reason
        for mention in find_amounts(text)
    }


@pytest.mark.parametrize(
    ("text", "mentions"),
    [
        ("给张三转 1 万 2，谢谢", {"1 万 2": "12000"}),
        ("给张三500块", {"500块": "500 CNY"}),
        ("全市有1.2万人，去年是两千五。", {"1.2万": "12000", "两千五": "2500"}),
        ("合计（大写）壹万贰仟元整 ￥12,000.00", {"壹万贰仟元整": "12000 CNY", "￥12,000.00": "12000 CNY"}),
        ("苹果三块五，梨100元3个", {"三块五": "3.5 CNY", "100元": "100 CNY", "3": "3"}),
        ("他住了三年，得了20分", {"三": "3", "20": "20"}),
        ("要三五百吧，最多一万", {"三五百": "range", "最多一万": "approximate"}),
        ("一万多人花了十几块", {"一万多": "approximate", "十几块": "approximate"}),
        ("共1,2345元", {"1,2345元": "ambiguous"}),
        ("气温-5度，加上300元", {"-5": "-5", "300元": "300 CNY"}),
        ("It has two million people and a $5.50 fare.", {"two million": "2000000", "$5.50": "5.5 USD"}),
        ("Pay US$ 20 to 3 people", {"US$ 20 to 3": "range"}),
        ("It cost 5 dollars 20 years ago", {"5 dollars": "5 USD", "20": "20"}),
        ("$5 and $6, or 1, 2 and 3", {"$5": "5 USD", "$6": "6 USD", "1": "1", "2": "2", "3": "3"}),
        ("about 40 people paid 10-20 euros", {"about 40": "approximate", "10-20 euros": "range"}),
        ("twenty-one of them ran 5km in 2019.", {"twenty-one": "21", "5": "5", "2019": "2019"}),
        ("100 200 300", {"100 200 300": "ambiguous"}),
        ("1000 2000 3000", {"1000": "1000", "2000": "2000", "3000": "3000"}),
    ],
)
def test_expressions_are_found_whole(text, mentions):
    assert found(text) == mentions


@pytest.mark.parametrize(
    "text",
    [
        "万一张三和李四一起去四川，千万要十分小心",
        "大陆的队伍在收拾",
        "someone often tends to the one I won",
        "2024-11-15 at 10:30, version 1.2.3, on an A100 for COVID-19",
    ],
)
def test_words_dates_and_codes_are_not_numbers(text):
    assert found(text) == {}


@settings(max_examples=500)
@given(
    st.lists(st.sampled_from([*"一两五零十百万点半块毛多几到，的.,-015kｗ$ İ", "one ", "and "]), max_size=14)
)
def test_spans_are_in_order_and_read_as_they_do_alone(pieces):
    text, end = "".join(pieces), 0
    for mention in find_amounts(text):
        assert end <= mention.start < mention.end
        assert text[mention.start : mention.end] == mention.text
        assert mention.reason or parse_amount(mention.text) == mention.amount
        end = mention.end
