import subprocess
import sys

import pytest
from hypothesis import given, strategies as st

from benchmarks import recite as measured
from kaopu import InputError
from kaopu.apps.recite import Text, curriculum, grade
from kaopu.apps.recite.grading.dictation import grade_dictation
from kaopu.apps.recite.grading.reading import Word, grade_reading

POEM = "床前明月光，疑是地上霜。举头望明月，低头思故乡。"
STAR = """Twinkle, twinkle, little star,
How I wonder what you are!
Up above the world so high,
Like a diamond in the sky."""


def found(result):
    return [(error.kind, error.expected, error.actual, error.position) for error in result.errors]


@pytest.mark.parametrize(
    ("reference", "attempt"),
    [
        (POEM, "床前明月光 疑是地上霜\n舉頭望明月;低頭思故鄉!!"),
        ("飞流直下三千尺，疑是银河落九天。", "飞流直下３０００尺疑是银河落9天"),
        ("两个黄鹂，二月春风", "2个黄鹂2月春风"),
        ("从小丘西行百二十步", "从小丘西行120步"),
        ("1949年10月1日，增长3.5%", "一九四九年十月一日增长百分之三点五"),
        ("I don't have twenty-one cats.", "ｉ DON’T have 21 cats"),
        ("只留清气满乾坤", "只留清氣滿乾坤"),
        ("舉頭望明月", "举头望明月"),
        ("他什么都看着", "他甚麼都看著"),
        (POEM, "1.床前明月光\n2、疑是地上霜\n（3）举头望明月\n4) 低头思故乡"),
        ("I cannot buy ice-cream for everyone.", "I can not buy icecream for every one"),
        ("It was on May 21st, his twentieth day.", "It was on May twenty-first his 20th day"),
    ],
)
@pytest.mark.parametrize("mode", ["spoken", "written"])
def test_punctuation_width_digits_and_script_make_no_difference(reference, attempt, mode):
    result = grade(reference, attempt, mode)
    assert (result.accuracy, result.errors) == (1, [])


@pytest.mark.parametrize(
    ("attempt", "accuracy", "error"),
    [
        (POEM.replace("霜", "雪"), 19 / 20, ("wrong", "霜", "雪", "第2句，第5字")),
        (POEM.replace("地上霜", "天边雪"), 17 / 20, ("wrong", "地上霜", "天边雪", "第2句，第3–5字")),
        (POEM.replace("地上", "地上的"), 20 / 21, ("extra", "", "的", "第2句，第4字后")),
        (POEM.replace("低头", "再低头"), 20 / 21, ("extra", "", "再", "第4句，第1字前")),
        (POEM[:13], 11 / 20, ("missing", "头望明月低头思故乡", "", "第3–4句，第2–5字")),
        (POEM.replace("故乡", "乡故"), 18 / 20, ("order", "故乡", "乡故", "第4句，第4–5字")),
        (POEM.replace("地上霜", "雪"), 17 / 20, ("other", "地上霜", "雪", "第2句，第3–5字")),
        (
            "床前明月光，疑是地上霜。低头思故乡，举头望明月。",
            15 / 20,
            ("order", "举头望明月低头思故乡", "低头思故乡举头望明月", "第3–4句，第1–5字"),
        ),
    ],
)
@pytest.mark.parametrize("mode", ["spoken", "written"])
def test_one_mistake_is_one_error(attempt, accuracy, error, mode):
    result = grade(POEM, attempt, mode)
    assert (found(result), result.accuracy, result.passed) == ([error], accuracy, accuracy >= 0.85)


@pytest.mark.parametrize(
    ("attempt", "errors"),
    [
        ("床前明月光，疑是地上雪。低头思故乡", ["wrong 霜 雪", "missing 举头望明月 "]),
        ("床前明月光抬头思故乡", ["missing 疑是地上霜举头望明月 ", "wrong 低 抬"]),
        ("床前明月光疑是地上雪抬头思故乡", ["wrong 霜 雪", "missing 举头望明月 ", "wrong 低 抬"]),
        ("床前明月光，疑是天", ["other 地上霜 天", "missing 举头望明月低头思故乡 "]),
        ("床前明月光，疑是地上雪，头思故乡", ["wrong 霜 雪", "missing 举头望明月低 "]),
    ],
)
@pytest.mark.parametrize("mode", ["spoken", "written"])
def test_a_skipped_line_and_a_wrong_word_beside_it_are_both_shown(attempt, errors, mode):
    assert [" ".join(error[:3]) for error in found(grade(POEM, attempt, mode))] == errors


def test_each_line_has_its_result_and_a_moved_line_its_own_slips():
    result = grade(POEM, "床前明月光，低头思家乡，疑是地上霜。举头望明月", "written")
    assert [error.kind for error in result.errors] == ["order", "wrong"]
    assert [(line.correct, line.right) for line in result.lines] == [
        (5, True),
        (5, True),
        (5, True),
        (0, False),
    ]


def test_a_line_left_out_of_a_refrain_is_that_whole_line():
    text = curriculum()["primary-01"].body
    assert found(grade(text, text.replace("鱼戏莲叶西，", ""))) == [
        ("missing", "鱼戏莲叶西", "", "第5句，第1–5字")
    ]


@pytest.mark.parametrize(
    "attempt",
    [
        "窗前明月光，一是地上双。局头忘明月，低头师故香。",
        "床前民月光疑四地上霜举头望明月低头思故乡",
        "嗯，床前明月光，呃，那个，疑是地上霜。举头望明月，啊低头思故乡。",
        "床前，床前明，床前明月光，疑是地上霜。举头望明月，低头思故乡。",
        "床前明月光，疑是地上雪，不对，霜。举头望明月，低头思故乡。",
        "床前明月光疑是地上雪疑是地上霜举头望明月低头思故乡",
        "床前明月光，疑是地上霜。低头，举头望明月，低头思故乡。",
        "床前明月光，疑是地上霜。举头，我重来，" + POEM,
        "床前明月光，举头望明月，疑是地上霜，举头望明月，低头思故乡。",
        "床前明月光，疑是地上霜。下一句是什么，我忘了。举头望明月儿，低头思故乡。",
        "静夜思，唐，李白。" + POEM + "背完了，谢谢大家",
        "我要背的是敬业思唐代诗人李白" + POEM,
    ],
)
def test_what_a_speaker_or_a_recogniser_adds_is_an_error_only_in_writing(attempt):
    assert found(grade(POEM, attempt, "spoken")) == []
    assert grade(POEM, attempt, "written").errors


def test_forgiving_a_speaker_hides_no_real_mistake():
    assert found(grade(POEM, "静夜思李白疑是地上霜举头望明月低头思故乡"))[0][:3] == (
        "missing",
        "床前明月光",
        "",
    )
    assert found(grade(POEM, "床前明月，床前明月亮" + POEM[5:]))[0][:3] == ("wrong", "光", "亮")
    assert found(grade(POEM, POEM.replace("霜。", "霜，春眠不觉晓，")))[0][:3] == ("extra", "", "春眠不觉晓")
    assert grade("风吹草低见牛羊", "风吹草低现牛羊").accuracy == 1


@pytest.mark.parametrize(
    "attempt",
    [
        POEM.replace("故", "家"),  # 家 was once read gū, but no recogniser writes it for that
        POEM + "不对，低头思家乡",
        POEM + "再来一遍。" + POEM.replace("故", "家"),
    ],
)
def test_the_speakers_last_version_is_graded(attempt):
    assert found(grade(POEM, attempt)) == [("wrong", "故", "家", "第4句，第4字")]


def test_a_written_text_may_have_its_title_and_author_above_it():
    assert grade(POEM, f"《静夜思》\n[唐] 李白\n{POEM}", "written").errors == []
    assert found(grade(POEM, f"静夜思 杜甫 {POEM}", "written"))[0][:3] == ("extra", "", "杜甫")
    lotus = curriculum()["primary-01"].body  # 江南, which begins with its own title
    assert grade(lotus, f"江南\n{lotus}", "written").errors == []
    assert [e.expected for e in grade(lotus, lotus.replace("采", "摘"), "written").errors] == ["采"]


def test_a_contraction_is_an_error_only_in_writing():
    text, said = "I am sorry that I could not come.", "I'm sorry that I couldn't come"
    assert (grade(text, said).errors, len(grade(text, said, "written").errors)) == ([], 2)
    assert grade(text, said.replace("couldn't", "could")).errors


def test_an_unknown_texts_title_is_forgiven_too():
    assert (
        grade(
            "小小的船儿两头尖。我在小小的船里坐。", "小小的船，叶圣陶。小小的船儿两头尖我在小小的船里坐"
        ).errors
        == []
    )


@pytest.mark.parametrize(
    ("right", "wrong", "labels"),
    [
        ("霜", "双", (True, False)),
        ("晴", "睛", (True, True)),
        ("待", "侍", (False, True)),
        ("月", "猫", (False, False)),
        ("乾", "干", (True, True)),
    ],
)
def test_a_written_character_is_labelled(right, wrong, labels):
    (error,) = grade(f"只留清气满{right}坤", f"只留清气满{wrong}坤", "written").errors
    assert (error.sounds_alike, error.looks_alike) == labels


def test_english_goes_by_words():
    result = grade(STAR, STAR.replace("diamond", "candle").replace("so high", "um so hi"))
    assert (found(result), result.accuracy) == ([("wrong", "diamond", "candle", "line 4, word 3")], 21 / 22)


def test_known_variants_are_accepted():
    hill = curriculum()["primary-45"]
    assert grade(hill.body, hill.body.replace("生处", "深处"), "written").errors == []
    text = Text("愿驰千里足，送儿还故乡。", variants=(("愿驰千里足", "愿借明驼千里足"),))
    assert grade(text, "愿借明驼千里足，送儿还故乡", "written").accuracy == 1


@pytest.mark.parametrize(
    ("attempt", "status"),
    [
        ("", "empty"),
        ("。。 ", "empty"),
        ("嗯……呃", "empty"),
        (curriculum()["primary-10"].body, "unrelated"),
        ("床前明月光", "graded"),
        ("床前明月光，处处闻啼鸟。夜来风雨声，花落知多少", "graded"),
    ],
)
def test_no_attempt_at_this_text_is_told_apart(attempt, status):
    result = grade(POEM, attempt)
    assert (result.status, result.passed) == (status, False)


@pytest.mark.parametrize(
    ("reference", "attempt", "mode"),
    [("，。", "a", "spoken"), (POEM, "好" * 20_001, "spoken"), (POEM, "", "sung")],
)
def test_what_cannot_be_graded_is_refused(reference, attempt, mode):
    with pytest.raises(InputError):
        grade(reference, attempt, mode)


MESS = st.text("床前明月光窗嗯不对重来，。、(:.) \n12ast'é", max_size=60)


@given(MESS, MESS, st.sampled_from(["spoken", "written"]))
def test_any_input_gives_a_consistent_grade(reference, attempt, mode):
    reference += "月"
    result = grade(reference, attempt, mode)
    assert 0 <= result.accuracy <= 1
    assert (result.accuracy == 1) == (not result.errors)
    assert sum(line.correct for line in result.lines) == result.correct
    assert grade(reference, reference, mode).accuracy == 1
    assert 0 <= grade_dictation(f"{reference}\n月", attempt).accuracy <= 1
    assert 0 <= grade_reading(reference, attempt)[1].completeness <= 1


def test_mistakes_injected_into_every_text_are_named_and_placed():
    results = dict(measured.injected(seed=2, rounds=1))["all injected mistakes"]
    assert sum(results) >= 0.98 * len(results)
    assert all(all(failed) for _, failed in measured.omissions(seed=2, rounds=1))


def test_real_recogniser_output_passes_and_real_misspellings_are_found(data):
    shares = {
        name: sum(r) / len(r)
        for part in (measured.recogniser, measured.spelling)
        for name, r in part(data / "apps", "all")
    }
    assert shares["correct readings that pass, spoken"] >= 0.98
    assert min(share for name, share in shares.items() if "located" in name) >= 0.98
    assert shares["sighan13: sound label agrees"] >= 0.9


def test_dictation_marks_whole_words():
    result = grade_dictation(
        "1. 蜻蜓\n2. 已经\n等待、ice cream、because、花园", "蜻蜓\n以经\n等侍\nIce Cream\nbecuase\n"
    )
    assert [(e.kind, e.expected) for e in result.errors] == [
        ("homophone", "已经"),
        ("lookalike", "等待"),
        ("misspelt", "because"),
        ("blank", "花园"),
    ]
    assert result.accuracy == 2 / 6
    assert (
        grade_dictation("春天 花朵", "花朵，春天").accuracy
        == grade_dictation("春天 花朵", "春天花朵").accuracy
        == 1
    )


@pytest.mark.parametrize(
    ("words", "attempt", "errors"),
    [
        ("在 再 做", "再\n在\n做", ["homophone 在", "homophone 再"]),
        ("蜻蜓 花园 已经", "\n公路\n已经", ["blank 蜻蜓", "wrong 花园"]),
        ("蜻蜓 花园 已经 等待", "蜻蜓花元已经", ["homophone 花园", "blank 等待"]),
        ("春天 花朵", "春天 花多\n", ["homophone 花朵"]),
        ("画蛇添足 春天", "画蛇 添足 春天", []),
        ("ice cream\nget up", "ice creem\n", ["misspelt ice cream", "blank get up"]),
        ("it's, Monday", "its monday", ["misspelt it's"]),
        ("第一课：蜻蜓(qīng tíng) 花园\n已经 yǐ jīng", "蜻蜓 花园 已经", []),
        ("1. apple /ˈæpl/ n. 苹果\n2. get up：起床；起来", "apple\nget up", []),
    ],
)
def test_dictation_takes_lists_and_answers_as_they_are_written(words, attempt, errors):
    assert [f"{e.kind} {e.expected}" for e in grade_dictation(words, attempt).errors] == errors


def test_reading_aloud_gives_completeness_pace_pauses_and_restarts():
    words = [
        Word("床前", 0, 1),
        Word("明月光", 2.5, 4),
        Word("疑是", 5.5, 6),
        Word("疑是地上霜", 6, 8),
        Word("举头望明月", 8, 10),
    ]
    result, fluency = grade_reading(POEM, "".join(word.text for word in words), words)
    assert [(e.kind, e.position) for e in result.errors] == [
        ("pause", "第1句，第3字前"),
        ("restart", "第2句，第1字前"),
        ("skipped", "第4句，第1–5字"),
    ]
    assert vars(fluency) == {"completeness": 0.75, "pace": 90, "speed": "steady", "pauses": 1, "restarts": 1}


def test_an_instant_reading_has_no_pace():
    assert grade_reading(POEM, "床前明月光", [Word("床前明月光", 0, 1e-320)])[1].pace is None


def test_grading_is_light_to_import():
    code = "import sys; from kaopu.apps.recite import grade; "
    code += "print({'pydantic', 'sqlalchemy', 'pypinyin'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
