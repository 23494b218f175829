"""The child's and the parent's paths, on a phone. KAOPU_SCREENSHOTS names a folder to keep pictures in."""

import json
import os
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace

import pytest

from kaopu import Runtime
from kaopu.apps.recite import app, recitation
from kaopu.apps.recite.grading.reading import Word
from kaopu.apps.recite.speech import Heard
from kaopu.server import Limits, create_app
from kaopu.testing import FakeClock
from tests.browser import PHONE, browse, chromium, expect, serving  # noqa: F401
from tests.server.shop import KEYS, token

PICTURES = os.environ.get("KAOPU_SCREENSHOTS")
POEM = "床前明月光，疑是地上霜。举头望明月，低头思故乡。"
# A real recording stream, of silence, in place of the microphone.
MICROPHONE = """() => {
  navigator.mediaDevices.getUserMedia = async () => new AudioContext().createMediaStreamDestination().stream;
}"""


class Ear:
    """Hears what an uploaded file spells out."""

    async def transcribe(self, audio, language):
        said = audio.decode(errors="ignore").partition("said:")[2]
        return Heard(
            said, [Word(char, n / 2 + 2 * (n > 2), n / 2 + 2 * (n > 2) + 0.4) for n, char in enumerate(said)]
        )


@pytest.fixture
def site(store, browse):  # noqa: F811
    clock = FakeClock(datetime(2027, 1, 4, 11, tzinfo=UTC))
    api = create_app(
        Runtime(recitation(), store=store, clock=clock),
        authenticate=KEYS,
        apps=[app(Ear())],
        limits=Limits(burst=10_000),
    )
    with serving(api) as url:

        def phone(link=f"{url}/signin?token={token('mum')}&app=recitation", **options):  # noqa: B008
            return browse(link, **{"locale": "zh-CN", "timezone_id": "Asia/Shanghai", **PHONE, **options})

        yield SimpleNamespace(url=url, clock=clock, phone=phone)


def look(page, name):
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["viewport"]["width"]
    if PICTURES:
        page.screenshot(path=Path(PICTURES) / f"{name}.png", full_page=name in ("weekly", "family", "print"))


def tap(page, name, role="link"):
    page.get_by_role(role, name=name).first.click()


def upload(page, said):
    page.locator("input[type=file]").set_input_files(
        {"name": "a.m4a", "mimeType": "audio/mp4", "buffer": f"said:{said}".encode()}
    )


def test_a_child_studies_practises_recites_and_reviews(site):
    page = site.phone()
    tap(page, "书库")
    expect(page.locator(".entry")).to_have_count(75)
    look(page, "library")
    page.get_by_role("searchbox").fill("床前")
    tap(page, "静夜思")
    expect(page.locator("rt").first).to_have_text("chuáng")
    look(page, "study")
    tap(page, "读熟了")
    hidden = []
    for level in ("遮一点", "遮一半", "留首字", "全遮住"):
        tap(page, level, "button")
        hidden.append(page.locator(".covered").count())
        if level == "遮一半":
            page.locator(".covered").first.click()
            look(page, "practise")
    assert (hidden == sorted(set(hidden)), hidden[-1]) == (True, 20)

    tap(page, "会了")
    page.evaluate(MICROPHONE)
    expect(page.locator("main")).not_to_contain_text("明月光")
    tap(page, "录音", "button")
    expect(page.get_by_text("完了再点一下")).to_be_visible()
    look(page, "recording")
    tap(page, "录音", "button")
    expect(page.get_by_text("我没有听到你的声音")).to_be_visible()
    upload(page, "床前月光疑是地上雪举头望着明月低头思乡故")
    expect(page.locator("mark")).to_have_text(["明", "霜", "故", "乡"])
    expect(page.locator("rt.said, .added")).to_have_text(["雪", "着"])
    look(page, "result")
    tap(page, "再来一次", "button")
    page.get_by_text("改用打字").click()
    page.get_by_role("textbox").fill(POEM)
    tap(page, "看看对不对", "button")
    expect(page.get_by_text("下次复习：1月5日")).to_be_visible()
    look(page, "passed")

    site.clock.advance(timedelta(1))
    tap(page, "完成")
    expect(page.get_by_role("heading", level=1)).to_have_text("今天有 1 篇要复习")
    look(page, "today")
    tap(page, "去复习")
    upload(page, POEM)
    tap(page, "完成")
    expect(page.get_by_role("heading", level=1)).to_have_text("今天的复习都完成啦")
    page.goto(f"{site.url}/apps/recitation/#/text/primary-17/reading")
    upload(page, POEM)
    expect(page.get_by_text("停了 2.1 秒")).to_be_visible()
    look(page, "reading")
    page.goto(f"{site.url}/apps/recitation/#/text/middle-41")
    page.get_by_text("只背其中一段").wait_for()
    look(page, "prose")
    page.get_by_text("只背其中一段").click()
    tap(page, "就背这一段", "button")
    expect(page.get_by_role("heading", level=1)).to_have_text("《论语》十二章 (1–4)")


def test_a_parent_sets_up_reads_reports_exports_and_erases(site):
    page = site.phone()
    tap(page, "家长")
    page.get_by_label("孩子的名字").fill("小雨")
    tap(page, "添加孩子", "button")
    page.get_by_label("达标线").select_option("0.9")
    expect(page.get_by_text("已保存")).to_be_visible()
    page.get_by_label("题目").fill("<img src=x>第一课")
    page.get_by_label("正文").fill("已经 等待 花园")
    page.get_by_label("词语表").check()
    page.get_by_role("button", name="添加", exact=True).click()
    expect(page.get_by_text("《<img src=x>第一课》已加入书库")).to_be_visible()
    saved = "标题;正文\n小船;弯弯的月儿小小的船。".encode("gbk")
    page.locator("input[type=file]").set_input_files(
        {"name": "a.csv", "mimeType": "text/csv", "buffer": saved}
    )
    expect(page.get_by_role("link", name="小船")).to_be_visible()
    tap(page, "登录链接", "button")
    child = site.phone(page.get_by_label("设备上打开").input_value())
    look(page, "family")

    tap(child, "第一课")
    tap(child, "开始听写")
    for number, word in enumerate(["以经", "等侍", "花园"], 1):
        child.get_by_role("textbox", name=f"第 {number} 个词").fill(word)
    look(child, "dictation")
    tap(child, "看看对不对", "button")
    expect(child.locator(".mistakes .text")).to_contain_text(["音近", "形近"])
    for said in (POEM[:17], POEM.replace("霜", "双"), POEM.replace("霜", "双")):
        site.clock.advance(timedelta(1))
        child.goto(f"{site.url}/apps/recitation/#/text/primary-17/written")
        child.get_by_role("textbox", name="你的回答").fill(said)
        tap(child, "看看对不对", "button")
        expect(child.locator(".score")).to_be_visible()
        child.goto(f"{site.url}/apps/recitation/#/today")
        expect(child.locator("nav.bottom a:visible")).to_have_text(["今天", "书库", "报告"])

    tap(page, "报告")
    tap(page, "周报")
    expect(page.get_by_role("heading", level=1)).to_have_text("小雨的周报")
    expect(page.locator(".figures dd").first).to_have_text("4")
    expect(page.locator(".slip")).to_have_text("霜双")
    expect(page.locator(".chart circle")).to_have_count(4)
    look(page, "weekly")
    page.emulate_media(media="print")
    expect(page.locator("nav:visible, button:visible")).to_have_count(0)
    page.emulate_media(media="screen")

    tap(page, "家长")
    with page.expect_download() as download:
        tap(page, "导出数据")
    assert len(json.loads(download.value.path().read_bytes())["history"]) == 4
    tap(page, "删除数据", "button")
    page.get_by_role("dialog").get_by_role("button", name="删除数据").click()
    expect(page.locator("body")).not_to_contain_text("小雨")


def test_a_parent_signs_a_child_out_everywhere(site):
    page = site.phone()
    page.request.post(f"{site.url}/api/agents/recitation/pupils", data={"name": "小雨"})
    page.reload()
    tap(page, "家长")
    tap(page, "登录链接", "button")
    child = site.phone(page.get_by_label("设备上打开").input_value())
    expect(child.locator("header")).to_contain_text("小雨")
    tap(page, "退出所有设备", "button")
    expect(page.get_by_text("已在所有设备上退出")).to_be_visible()
    child.reload()
    expect(child.get_by_text("请先登录")).to_be_visible()


def test_english_in_the_dark_and_a_visitor_who_is_not_signed_in(site):
    expect(site.phone(f"{site.url}/apps/recitation/").get_by_text("请先登录")).to_be_visible()
    page = site.phone(locale="en-US", color_scheme="dark")
    tap(page, "Parents")
    page.get_by_label("Text", exact=True).fill(
        "The Star\nTwinkle, twinkle, little star,\nHow I wonder what you are!"
    )
    page.get_by_role("button", name="Add", exact=True).click()
    tap(page, "The Star")
    page.get_by_role("link", name="Recite", exact=True).click()
    upload(page, "twinkle twinkle big star how I wonder what you are")
    expect(page.locator("mark")).to_have_text("little")
    look(page, "english")


def test_a_list_with_meanings_is_dictated_and_marked_word_by_word(site):
    page = site.phone()
    tap(page, "家长")
    page.get_by_label("正文").fill("Unit 3\n1. because 因为\n2. get up 起床")
    page.get_by_role("button", name="添加", exact=True).click()
    tap(page, "Unit 3")
    expect(page.locator(".sheet p")).to_have_text(["because因为", "get up起床"])
    tap(page, "开始听写")
    page.get_by_role("textbox", name="第 1 个词").fill("becuase")
    tap(page, "看看对不对", "button")
    expect(page.locator("rt.said")).to_have_text("becuase")
    misspelt, blank, _ = (mark.bounding_box()["height"] for mark in page.locator("mark").all())
    assert blank == pytest.approx(misspelt, abs=2)
