import pytest

from kaopu.apps.recite import recitation


@pytest.fixture
async def chat(start):
    return (await start(recitation())).chat(user="ann")


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("静夜思的第二句是什么", "疑是地上霜"),
        ("静夜思的最后一句", "低头思故乡"),
        ("静夜思的第九句", "不能乱猜"),
        ("静夜思是杜甫写的吗", "李白"),
        ("学而时习之的下一句", "《〈论语〉十二章》"),
    ],
)
async def test_a_line_or_an_author_is_given_only_from_the_library(chat, question, answer):
    assert answer in (await chat.send(question)).text


async def test_a_question_that_names_no_text_is_asked_which(chat):
    assert "哪一篇" in (await chat.send("这首诗是谁写的")).text
    assert "孟浩然" in (await chat.send("春晓")).text
