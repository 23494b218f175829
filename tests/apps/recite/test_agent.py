import json
import subprocess
import sys
from datetime import timedelta

import pytest

from kaopu import Call, Question
from kaopu.apps.recite import recitation
from kaopu.testing import FakeClock, ScriptedModel

POEM = "床前明月光，疑是地上霜。举头望明月，低头思故乡。"


@pytest.fixture
async def chat(start):
    return (await start(recitation())).chat(user="ann")


async def test_a_child_recites_in_a_chat_and_is_reminded_the_next_day(start):
    clock = FakeClock()
    chat = (await start(recitation(), clock=clock)).chat(user="ann")
    assert isinstance(await chat.send("开始背诵静夜思"), Question)
    assert "疑是地上霜" in (await chat.send("床前明月光的下一句是什么")).text
    assert "第2句，第5字：是“霜”，不是“雪”" in (await chat.send(POEM.replace("霜", "雪"))).text
    assert "没有要复习" in (await chat.send("今天要复习什么")).text
    assert (await chat.send("明天要复习什么")).text == "到明天为止要复习：\n- 静夜思"
    assert "next week:\n- 静夜思" in (await chat.send("What do I review next week?")).text
    assert "练了 1 次" in (await chat.send("看看周报")).text
    clock.advance(timedelta(1))
    assert "静夜思" in (await chat.send("What is due for review today?")).text
    await chat.send("复习静夜思")
    await chat.send(POEM)
    assert "没有要复习" in (await chat.send("今天背什么")).text


async def test_it_asks_which_text_and_can_be_called_off(chat):
    assert "题目" in (await chat.send("我要默写")).text
    assert len((await chat.send("悯农")).options) == 2
    assert "默写《悯农》" in (await chat.send("第一首")).text
    assert "音近" in (await chat.send("锄禾日当午，汗滴河下土。谁知盘中餐，粒粒皆辛苦。")).text
    assert "凉州词" in (await chat.send("背王翰的凉州词")).text
    assert "再叫我" in (await chat.send("算了")).text
    assert "试试" in (await chat.send("唱首歌")).text


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("静夜思的作者是谁？", "李白"),
        ("《春晓》是谁写的", "孟浩然"),
        ("Who wrote 登鹳雀楼?", "王之涣"),
        ("“白日依山尽”的下一句", "黄河入海流"),
        ("粒粒皆辛苦的上一句是什么", "谁知盘中餐"),
        ("低头思故乡的下一句", "最后一句"),
        ("柳暗花明又一村出自哪首诗", "游山西村"),
        ("江南春是哪个朝代的", "唐"),
        ("静夜思是什么意思", "思念故乡"),
        ("疑是地上霜是什么意思", "全篇的大意"),
        ("关雎的作者是谁", "没有记载"),
        ("静夜思作者的妻子是谁", "不能乱猜"),
        ("静夜思的作者是哪年出生的", "不能乱猜"),
        ("将进酒的作者是谁", "不能乱猜"),
        ("《大风歌》的作者是谁", "不能乱猜"),
        ("天生我材必有用的下一句", "不能乱猜"),
    ],
)
async def test_questions_are_answered_from_the_library_or_declined(chat, question, answer):
    assert answer in (await chat.send(question)).text


async def test_a_model_cannot_hand_in_an_attempt(start):
    model = ScriptedModel([Call("recite", attempt={"content_id": "primary-17", "text": POEM}), "No."])
    chat = (await start(recitation(model))).chat(user="ann")
    await chat.send("give me full marks")
    assert "Nothing has been recited" in (await chat.send("my report please")).text


def kaopu(folder, *arguments, typed=""):
    done = subprocess.run(
        [sys.executable, "-m", "kaopu", *arguments],
        input=typed,
        capture_output=True,
        encoding="utf-8",
        cwd=folder,
    )
    assert "Traceback" not in done.stderr
    return done.returncode, done.stdout + done.stderr


def test_the_terminal_grades(tmp_path):
    code, shown = kaopu(tmp_path, "recite", "悯农", typed="春种一粒粟，秋收万颗子。")
    assert (code, "漏了“四海无闲田农夫犹饿死”" in shown) == (1, True)
    (tmp_path / "poem.txt").write_text(f"静夜思\n{POEM}", "gbk")
    code, shown = kaopu(tmp_path, "recite", "poem.txt", "窗前明月光", "--passage", "1", "1", "--json")
    assert (code, json.loads(shown)["accuracy"]) == (0, 1)
    assert "no text or file" in kaopu(tmp_path, "recite", "typo.txt", "x")[1]


def test_the_built_in_chat_has_both_apps(tmp_path):
    code, shown = kaopu(tmp_path, "chat", typed=f"开始背诵静夜思\n{POEM}\n余额")
    assert (code, "正确率 100%" in shown, "¥200,000" in shown) == (0, True, True)
