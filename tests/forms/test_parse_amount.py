from collections import Counter
from contextlib import suppress
from decimal import Decimal, localcontext

import pytest
from hypothesis import given, settings, strategies as st

from benchmarks import amounts as benchmark
from kaopu.forms import Amount, AmountError, parse_amount, parse_number

NUMBERS = {
    "1万2": "12000", "1 万 2": "12000", "１万２": "12000", "1w2": "12000", "1.2W": "12000", "2k5": "2500",
    "两千五": "2500", "一万零二": "10002", "1万零2": "10002", "1万0500": "10500", "1万2000": "12000",
    "1万500": "10500", "一万五百": "10500", "一万零二百五": "10250", "一亿二": "120000000",
    "一亿零五千": "100005000", "1亿2.5万": "100025000", "3千万": "30000000", "12000万": "120000000",
    "两万亿": "2000000000000", "五千十": "5010", "十二": "12", "廿五": "25", "一百一": "110",
    "兩萬叄仟": "23000", "五二零": "520", "两万半": "25000", "一点五万": "15000", "三点零五": "3.05",
    "四分之三": "0.75", "负三": "-3", "0": "0", ".5": "0.5", "1,234": "1234", "1.234": "1.234",
    "1,234.56": "1234.56", "1.234,56": "1234.56", "1 234,5": "1234.5", "1'234.50": "1234.5",
    "12,34,567": "1234567", "1\u202f200": "1200", "two million": "2000000", "twelve hundred": "1200",
    "a hundred and five": "105", "twenty-one": "21", "One Thousand, Two Hundred": "1200",
    "half a million": "500000", "a quarter of a million": "250000", "two and a half thousand": "2500",
    "a million and a half": "1500000", "one point oh five": "1.05", "5 grand": "5000",
    "2.5bn": "2500000000", "one hundred and two thousand": "102000",
}  # fmt: skip

MONEY = {
    "三块五": "3.5 CNY", "三块零五": "3.05 CNY", "3块5毛2": "3.52 CNY", "一块半": "1.5 CNY",
    "五毛": "0.5 CNY", "九块九九": "9.99 CNY", "十块零五分": "10.05 CNY", "3块50": "3.5 CNY",
    "1万2块": "12000 CNY", "壹万贰仟元整": "12000 CNY", "人民币：壹佰元零伍角": "100.5 CNY",
    "壹萬圓零角零分": "10000 CNY", "￥1,200.00": "1200 CNY", "RMB 500": "500 CNY", "-¥5": "-5 CNY",
    "¥-5": "-5 CNY", "500块钱": "500 CNY", "100块美金": "100 USD", "新臺幣100元": "100 TWD",
    "JPY ¥300": "300 JPY", "五十欧元": "50 EUR", "$20": "20 USD", "HK$ 20": "20 HKD", "$20 CAD": "20 CAD",
    "1.234,56 €": "1234.56 EUR", "£3": "3 GBP", "50 pence": "0.5 GBP",
    "five dollars and five cents": "5.05 USD", "15 dollars 50": "15.5 USD",
    "one hundred Euros only": "100 EUR", "two hundred yuan": "200 CNY", "$1.5m": "1500000 USD",
}  # fmt: skip

REFUSED = {
    "range": [
        "三五百", "七八", "十五六块", "一万二三", "三块五六", "100-200", "1万到2万", "一到两千元",
        "$5 to $10", "two or three hundred", "between one and two thousand", "two three hundred",
        "100～200元",
    ],
    "approximate": [
        "一万多", "一千多万", "十几块", "几百", "好几千块", "上万", "大约500元", "500左右", "二十来块",
        "不到一百", "100+", "~500", "about 50 dollars", "a few hundred", "hundreds of dollars", "50ish",
        "三分之一", "几块钱",
    ],
    "ambiguous": [
        "1,2345", "5,00", "1.234.567", "€1.200", "1万25", "1千50", "一亿五千", "一万两", "一千万五",
        "1万块2", "一百五毛", "一万二点五", "$100 人民币", "two fifty", "one million five", "15 dollars 5",
        "a hundred and a half",
    ],
    "unreadable": [
        "", " ", "元", "万", "万一", "千万", "张三", "一万万万", "三万五万", "一百一千", "1.2万3", "一万零",
        "1 2", "0500", "10²", "½", "1e5", "3/5", "NaN", "Infinity", "5%", "100元200元", "3块15毛",
        "1.5元5角", "--5", "五块肉", "块五", "十.1", "5kw", "5 and 6", "one million two million", "1_000",
        "٣", "零分之一", "5\x00",
    ],
}  # fmt: skip


@pytest.mark.parametrize(("text", "value"), NUMBERS.items())
def test_a_number_is_read_exactly(text, value):
    assert parse_number(text) == Decimal(value)
    assert parse_amount(text) == Amount(Decimal(value), None)


@pytest.mark.parametrize(("text", "money"), MONEY.items())
def test_money_is_read_with_its_currency(text, money):
    value, currency = money.split()
    assert parse_amount(text) == Amount(Decimal(value), currency)


@pytest.mark.parametrize(("reason", "text"), [(r, text) for r, texts in REFUSED.items() for text in texts])
def test_what_has_no_single_value_is_refused_with_its_reason(reason, text):
    with pytest.raises(AmountError, match="Cannot read") as refusal:
        parse_amount(text)
    assert refusal.value.reason == reason


def test_a_word_that_settles_no_currency_is_still_reported():
    amount = parse_amount("20 pesos")
    assert (amount.currency, amount.unit, parse_amount("20").unit) == (None, "pesos", None)


def test_money_is_not_a_bare_number():
    with pytest.raises(ValueError, match="use parse_amount"):
        parse_number("五毛")


def test_long_text_is_refused_without_being_quoted():
    with pytest.raises(ValueError, match=r"^An amount has at most 200 characters, and this has 1,000,000\.$"):
        parse_amount("1" * 1_000_000)


def test_the_value_is_plain_whatever_the_decimal_context():
    with localcontext(prec=3):
        assert str(parse_amount("1234.5678万").value) == "12345678"
        assert str(parse_amount("1" * 40 + ".25").value) == "1" * 40 + ".25"


def in_chinese(number, digits="零一二三四五六七八九", units="十百千"):
    for unit, size in [("亿", 10**8), ("万", 10**4), *zip(units[::-1], (1000, 100, 10), strict=True)]:
        if number >= size:
            head, tail = divmod(number, size)
            gap = digits[0] * (tail < size // 10)
            rest = gap + in_chinese(tail, digits, units) if tail else ""
            return in_chinese(head, digits, units) + unit + rest
    return digits[number]


def on_a_cheque(cents):
    digits = "零壹贰叁肆伍陆柒捌玖"
    yuan, jiao, fen = cents // 100, cents // 10 % 10, cents % 10
    change = (f"{digits[jiao]}角" if jiao else "零" * bool(fen)) + (f"{digits[fen]}分" if fen else "整")
    return f"人民币{in_chinese(yuan, digits, '拾佰仟')}元{change}"


def in_english(number):
    small = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen"
    small += " sixteen seventeen eighteen nineteen"
    tens = "- - twenty thirty forty fifty sixty seventy eighty ninety"
    for word, size in [("billion", 10**9), ("million", 10**6), ("thousand", 1000), ("hundred", 100)]:
        if number >= size:
            head, tail = divmod(number, size)
            rest = f"{' and' * (tail < 100)} {in_english(tail)}" if tail else ""
            return f"{in_english(head)} {word}{rest}"
    if number < 20:
        return small.split()[number]
    return tens.split()[number // 10] + (f"-{in_english(number % 10)}" if number % 10 else "")


# Zeros are where number words go wrong, so half the digits are zeros.
CENTS = st.lists(st.sampled_from("000000000123456789"), min_size=1, max_size=14).map(
    lambda d: int("".join(d))
)


@settings(max_examples=1000)
@given(CENTS)
def test_every_way_of_writing_an_amount_reads_back(cents):
    value, whole = Decimal(cents) / 100, cents // 100
    assert parse_number(in_chinese(whole)) == parse_number(in_english(whole)) == whole
    assert parse_amount(on_a_cheque(cents)) == parse_amount(f"¥{value:,.2f}") == Amount(value, "CNY")
    spoken = f"{in_english(whole)} dollars and {in_english(cents % 100)} cents"
    assert parse_amount(spoken) == Amount(value, "USD")


PIECES = [
    *"一两五零十百千万亿点半块毛分又之多几到负整.,-015kw$ ",
    "one ",
    "and ",
    "a ",
    "half ",
    "point ",
    "hundred ",
]


@settings(max_examples=2000)
@given(st.lists(st.sampled_from(PIECES), max_size=8).map("".join) | st.text(max_size=20))
def test_any_text_gives_a_finite_value_or_an_amount_error(text):
    with suppress(AmountError):
        assert parse_amount(text).value.is_finite()


def test_other_parsers_cases_are_never_misread(data):
    rows = list(benchmark.rows(data / "apps" / "amounts"))
    assert [row["text"] for row in rows if benchmark.verdict(row) == "misread"] == []
    payable = Counter(benchmark.verdict(row) for row in rows if benchmark.group(row) == "payable")
    assert payable["right"] >= 0.95 * payable.total()
