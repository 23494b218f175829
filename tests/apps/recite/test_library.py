import io
import json

import openpyxl
import pytest
from hypothesis import given, strategies as st
from pypinyin.contrib.tone_convert import to_tone

from kaopu import InputError
from kaopu.apps.recite import Text, curriculum, grade
from kaopu.apps.recite.grading.dictation import words_of
from kaopu.apps.recite.library import naming
from kaopu.apps.recite.library.importing import pasted, read_texts
from kaopu.apps.recite.library.naming import named_in
from kaopu.apps.recite.library.passages import asked_for, passage
from kaopu.apps.recite.library.pinyin import readings
from kaopu.apps.recite.library.texts import called, letters
from kaopu.apps.recite.records.shelf import MOST_TEXTS

TWO = [("静夜思", "李白", "床前明月光，疑是地上霜。"), ("春晓", "孟浩然", "春眠不觉晓，处处闻啼鸟。")]


def rows(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def test_the_library_is_whole_and_each_variant_is_accepted():
    texts = curriculum().values()
    assert [text.id.partition("-")[0] for text in texts] == ["primary"] * 75 + ["middle"] * 60
    for text in texts:
        assert all((text.title, text.author, text.meaning))
        assert all(
            map(
                bool, (r for r, c in zip(readings(text.body, text.id), text.body, strict=True) if c.isalpha())
            )
        )
        for usual, other in text.variants:
            assert usual in text.body
            assert grade(text, text.body.replace(usual, other), "written").errors == []


def test_the_library_agrees_with_other_editions(data):
    for row in rows(data / "apps/curriculum/texts.jsonl"):
        text, theirs = curriculum()[row["id"]], "".join(row["lines"])
        assert (text.title, text.author) == (row["title"], row["author"] or text.author)
        if row["id"] == "middle-59":  # theirs stops early
            assert letters(text.body).startswith(letters(theirs))
        else:
            assert grade(text, theirs, "written").errors == []


def test_classical_readings(data):
    for row in rows(data / "apps/polyphones/model_written_readings.jsonl"):
        text = curriculum()[row["text_id"]]
        assert readings(text.body, text.id)[text.body.index(row["line"]) + row["index"]] == to_tone(
            row["pinyin"]
        )


def test_a_pasted_text_and_a_passage_get_the_same_readings():
    assert readings("銀行，風吹草低見牛羊 ok")[:8] == ["yín", "háng", "", "fēng", "chuī", "cǎo", "dī", "xiàn"]
    part = passage(curriculum()["middle-41"], 2, 3)
    assert (part.id, part.body) == ("middle-41:2-3", "学而时习之，不亦说乎？")
    assert readings(part.body, "middle-41")[8] == "yuè"


def workbook(*lines):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for line in lines:
        book.active.append(line)
    book.save(saved)
    return saved.getvalue()


def table(separator, *above):
    return "\r\n".join([*above, *(separator.join(row) for row in TWO)])


@pytest.mark.parametrize(
    ("name", "saved"),
    [
        ("a.csv", table(",", "标题,作者,正文").encode("gbk")),
        ("a.csv", table(";", "三年级背诵;;", "", " Title ;AUTHOR;Text").encode("utf-8-sig")),
        ("a.txt", table("\t", "題目\t作者\t內容").encode("utf-16")),
        ("a.csv", table(",").encode()),
        (
            "a.xlsx",
            workbook(
                ["背诵篇目"], [], ["序号", "篇名", "作者", "原文"], *([n, *row] for n, row in enumerate(TWO))
            ),
        ),
        ("a.txt", "\n\n".join(f"《{t}》\n〔唐〕{a}\n\n{b}" for t, a, b in TWO).encode("gb18030")),
        ("a.txt", "\n".join(f"{n}. {t} 唐·{a}\n{b}" for n, (t, a, b) in enumerate(TWO, 1)).encode()),
        ("a.txt", ("三年级必背古诗\n\n" + "\n".join(map("\n".join, TWO))).encode()),
        ("a.txt", "\n".join(f"{t}\n{a}\n{b}\n【注释】\n疑：好像。\n" for t, a, b in TWO).encode()),
        (
            "a.txt",
            "\n".join(f"{t}\n{a}\nchūn mián，bù jué.\n{b[0]}(chūn){b[1:]}" for t, a, b in TWO).encode(),
        ),
        ("a.csv", table(",", "课文,作者,正文").encode()),
        ("a.md", "\n".join(f"## {t}\n{a}\n{b}" for t, a, b in TWO).encode()),
        ("", json.dumps([{"title": t, "author": a, "paragraphs": [b]} for t, a, b in TWO]).encode()),
        (
            "a.jsonl",
            "\n".join(json.dumps({"title": t, "author": a, "content": b}) for t, a, b in TWO).encode(),
        ),
    ],
    ids=range(14),
)
def test_files_as_people_save_them(name, saved):
    assert [(text.title, text.author, text.body) for text in read_texts(saved, name).texts] == TWO


@pytest.mark.parametrize(
    ("name", "saved"),
    [
        ("a.txt", "蜻蜓\n花园\n已经\n等待\n"),
        ("a.txt", "三年级上册词语表\n\n1. 蜻蜓(qīng tíng)、花园\n2. 已经、等待"),
        ("a.csv", "蜻蜓,花园\n已经,等待"),
        ("a.csv", "序号,词语,序号,词语\n1,蜻蜓,2,花园\n,,,\n3,已经,4,等待"),
        ("a.csv", "课文;词语;释义\n第一课;蜻蜓 花园;\n;已经 等待;等着"),
        ("a.csv", "```csv\n生字,拼音\n蜻蜓,\n花园,\n已经,\n等待,\n```\n"),
        ("a.json", '["蜻蜓", "花园", "已经", "等待"]'),
    ],
    ids=range(7),
)
def test_word_lists_as_people_save_them(name, saved):
    (text,) = read_texts(saved.encode(), name).texts
    words = [text.body[start:end] for start, end in words_of(text.body)]
    assert (text.kind, words) == ("words", ["蜻蜓", "花园", "已经", "等待"])


def test_lists_keep_their_lessons_and_verse_is_no_list():
    lists = read_texts("Unit 1\napple 苹果\nget up 起床\n\nUnit 2\nrun 跑".encode(), "a.txt").texts
    assert [(text.kind, text.title) for text in lists] == [("words", "Unit 1"), ("words", "Unit 2")]
    assert read_texts("画蛇添足 守株待兔".encode(), "成语.txt").texts[0].kind == "words"
    assert read_texts("人之初 性本善\n性相近 习相远".encode(), "a.txt").texts[0].kind == "text"
    (stanzas,) = read_texts(
        "小河\n王小明\n小河弯弯地流\n流过我家的门前\n\n鱼儿在游\n鸭子跟在后面".encode(), "a.txt"
    ).texts
    assert stanzas.body.count("\n") == 3


def test_every_text_of_the_library_comes_back_from_a_plain_file():
    texts = curriculum().values()
    saved = "\n\n".join(f"{text.title}\n{text.dynasty}·{text.author}\n{text.body}" for text in texts)
    assert [text.body for text in read_texts(saved.encode(), "a.txt").texts] == [text.body for text in texts]


def test_a_pasted_text_loses_its_heading_and_nothing_else():
    title, author, body = TWO[0]
    assert pasted(Text(f"{title}\n{author}\n{body}\n译文：月光很亮。", title)) == Text(
        body, title, author, meaning="月光很亮。"
    )
    assert pasted(Text(f"小小的船\n{body}", "船")).body == f"小小的船\n{body}"
    assert pasted(Text("蜻蜓 花园")).kind == "words"


PIECES = ["标题", "正文", "词语", "李白", "第一课", "译文", "好。", "by A", "ā", *',\t\n\n"#《》(：[]{} 1.']


@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join), st.sampled_from(["txt", "csv", "json"]))
def test_any_file_gives_texts_that_can_be_graded_or_says_why(saved, suffix):
    try:
        texts = read_texts(saved.encode(), f"a.{suffix}").texts
    except InputError:
        return
    for text in texts:
        assert words_of(text.body) if text.kind == "words" else grade(text, text.body).accuracy == 1


@pytest.mark.parametrize(
    ("asked", "titles"),
    [
        ("背诵风", ["风"]),
        ("背李峤的风吧", ["风"]),
        ("开始背诵敬夜思", ["静夜思"]),
        ("窗前明月光的下一句", ["静夜思"]),
        ("背诵大风歌", []),
        ("背诵夜书所见", []),
        ("recite it", ["It"]),
        ("write out something", []),
    ],
)
def test_a_title_is_not_found_inside_another_word(asked, titles):
    assert [text.title for text in named_in(asked, [Text("A cat.", "It"), *curriculum().values()])] == titles


def test_a_full_shelf_of_alike_texts_is_split_into_lines_once(monkeypatch):
    shelf = [Text(f"床前明月光，疑是地上霜。第{number}遍。", f"第{number}课") for number in range(MOST_TEXTS)]
    assert named_in("床前明月光的下一句", shelf) == shelf
    monkeypatch.setattr(naming, "tokenize", None)
    assert named_in("疑是地上霜的上一句", shelf) == shelf


def test_a_title_is_found_in_either_script():
    assert [text.id for text in called("《靜夜思》", curriculum().values())] == ["primary-17"]


def test_a_request_can_name_a_passage():
    text = Text("一，二。\n三，四，五。\n六。")
    asked = ["前两句", "第2到4句", "第二段", "第二至三自然段", "第九段", "全文"]
    assert [asked_for(one, text) for one in asked] == [(1, 2), (2, 4), (3, 5), (3, 6), (1, 7), None]


def test_merged_cells_word_lists_and_bare_verse():
    (poem,) = read_texts(
        workbook(["标题", "正文"], ["咏鹅", "鹅，鹅，鹅，"], [None, "曲项向天歌。"]), "a.xlsx"
    ).texts
    assert poem.body == "鹅，鹅，鹅，\n曲项向天歌。"
    (words,) = read_texts("词语\n蜻蜓\n花园\n".encode(), "第一课.csv").texts
    assert (words.kind, words.title, words.body) == ("words", "第一课", "蜻蜓\n花园")
    (bare,) = read_texts("静夜思\n床前明月光\n疑是地上霜".encode(), "a.txt").texts
    assert (bare.title, bare.author, bare.body) == ("静夜思", "", "床前明月光\n疑是地上霜")
    (star,) = read_texts(
        b"The Star\nby Jane Taylor\n\nTwinkle, twinkle, little star,\n"
        b"How I wonder\n\nWhen the sun is gone\nThen you show",
        "a.txt",
    ).texts
    assert (star.title, star.author, star.body.count("\n")) == ("The Star", "Jane Taylor", 3)


@pytest.mark.parametrize(
    ("name", "saved", "cause"),
    [
        ("a.txt", b"", "No text"),
        ("a.json", b'[{"title": ', "not valid JSON"),
        ("a.csv", b"title,text\nStar,Twinkle, twinkle", "Row 2"),
        ("a.csv", b'title,text\nA,"Twinkle\nB,Star', "Row 2 opens a double quote"),
        ("a.rtf", b"{\\rtf1 Twinkle}", "RTF"),
        ("a.xls", b"\xd0\xcf\x11\xe0" + bytes(99), ".xlsx"),
        ("a.xlsx", workbook(["a"])[:-200], "damaged"),
        ("a.png", b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "not text"),
        ("a.txt", "好。".encode() * 10_001, "20,000"),
    ],
    ids=range(9),
)
def test_a_file_that_gives_no_text_says_why(name, saved, cause):
    with pytest.raises(InputError, match=cause):
        read_texts(saved, name)


def test_every_entry_of_chinese_poetry_is_imported_or_accounted_for(data):
    for path in (data / "apps/chinese_poetry").glob("*/**/*.json"):
        entries, imported = json.loads(path.read_bytes()), read_texts(path.read_bytes(), path.name)
        entries = entries if isinstance(entries, list) else [entries]
        assert len(imported.texts) + len(imported.skipped) == len(entries)
        assert letters(imported.texts[0].body) == letters(
            "".join(entries[0].get("paragraphs") or entries[0]["content"])
        )
        assert all(text.title for text in imported.texts)
