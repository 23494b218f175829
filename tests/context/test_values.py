import pytest

from kaopu.context.cues import fold
from kaopu.context.values import values


@pytest.mark.parametrize(
    ("text", "measure", "value"),
    [
        ("２萬元", "money", 20000),
        ("1万2", "money", 12000),
        ("两万五", "money", 25000),
        ("一万零五块", "money", 10005),
        ("三千五百", "money", 3500),
        ("$20,000", "money", 20000),
        ("twenty-five grand", "money", 25000),
        ("2.5k", "money", 2500),
        ("十二个人", "people", 12),
        ("300 words", "length", 300),
        ("星期五", "day", "周五"),
        ("Fridays", "day", "friday"),
        ("5:00 pm", "time", "5pm"),
    ],
)
def test_a_value_is_read_however_it_is_written(text, measure, value):
    assert [found[:2] for found in values(fold(text))] == [(measure, value)]


@pytest.mark.parametrize("text", ["千万别忘", "万一下雨", "十分好", "找一个", "the other one", "I may go"])
def test_an_idiom_is_no_value(text):
    assert values(fold(text)) == []
