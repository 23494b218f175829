from datetime import timedelta

import pytest

from kaopu import Question
from kaopu.apps.recite import recitation
from kaopu.testing import FakeClock

POEM = "床前明月光，疑是地上霜。举头望明月，低头思故乡。"


@pytest.fixture
async def chat(start):
    return (await start(recitation())).chat(user="ann")


@pytest.mark.parametrize(
    ("miss", "reply"), [("嗯", "没有听到"), ("春眠不觉晓，处处闻啼鸟", "春晓"), ("我忘了", "床前明月光")]
)
async def test_the_coach_goes_on_listening_after_what_was_no_attempt(chat, miss, reply):
    await chat.send("静夜思")
    assert reply in (await chat.send(miss)).text
    assert "100%" in (await chat.send(POEM)).text


async def test_it_does_not_listen_for_ever(chat):
    await chat.send("开始背诵静夜思")
    assert [isinstance(await chat.send("唱首歌"), Question) for _ in range(3)] == [True, True, False]


async def test_a_request_may_name_a_passage_and_bring_the_attempt(chat):
    assert "100%" in (await chat.send(f"背诵静夜思前两句：{POEM[:12]}")).text
    assert "1 到 4" in (await chat.send("背诵静夜思第九句")).text


async def test_yesterdays_report_is_not_todays(start):
    clock = FakeClock()
    chat = (await start(recitation(), clock=clock)).chat(user="ann")
    await chat.send(f"背诵静夜思：{POEM}")
    clock.advance(timedelta(1))
    assert "昨天练了 1 次" in (await chat.send("昨天背得怎么样")).text
    assert "今天还没有练习" in (await chat.send("今天的报告")).text
