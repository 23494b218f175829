import io
import json

import openpyxl
import pytest
from pypinyin.contrib.tone_convert import to_tone

from kaopu import InputError
from kaopu.apps.recite import curriculum, grade
from kaopu.apps.recite.library.importing import read_texts
from kaopu.apps.recite.library.passages import passage
from kaopu.apps.recite.library.pinyin import readings
from kaopu.apps.recite.library.texts import letters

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
        ("a.md", "\n".join(f"## {t}\n{a}\n{b}" for t, a, b in TWO).encode()),
        ("", json.dumps([{"title": t, "author": a, "paragraphs": [b]} for t, a, b in TWO]).encode()),
        (
            "a.jsonl",
            "\n".join(json.dumps({"title": t, "author": a, "content": b}) for t, a, b in TWO).encode(),
        ),
    ],
    ids=range(10),
)
def test_files_as_people_save_them(name, saved):
    assert [(text.title, text.author, text.body) for text in read_texts(saved, name).texts] == TWO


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
        ("a.xls", b"\xd0\xcf\x11\xe0" + bytes(99), ".xlsx"),
        ("a.xlsx", workbook(["a"])[:-200], "damaged"),
        ("a.png", b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "not text"),
        ("a.txt", "好。".encode() * 10_001, "20,000"),
    ],
    ids=range(7),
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
