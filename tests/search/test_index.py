import subprocess
import sys
import weakref

import numpy as np
import pytest
from hypothesis import given, strategies as st

from kaopu.core.errors import ConfigError, InputError
from kaopu.search import Index, content_terms, fold, terms


def index_of(**texts):
    index = Index()
    for id, text in texts.items():
        index.add(id, text)
    return index


async def found(index, query, **options):
    return [hit.id for hit in await index.search(query, **options)]


@pytest.mark.parametrize(
    ("written", "asked"),
    [
        ("booking flights", "booked a flight"),
        ("getAirQuality", "air quality"),
        ("get_air_quality", "AIR"),
        ("parseHTTPHeaders", "http"),
        ("listURLs", "urls"),
        ("YouTube", "youtube"),
        ("ＶＩＰ１２", "vip12"),
        ("café", "cafe"),
        ("查询天气", "天氣"),
        ("轉賬記錄", "记录"),
        ("打开uc浏览器", "UC"),
        ("pass\u200bword", "password"),
        ("Привет", "привет"),
    ],
)
async def test_a_text_is_found_however_it_is_spelled(written, asked):
    assert await found(index_of(other="something else", wanted=written), asked) == ["wanted"]


def test_chinese_is_read_in_characters_and_pairs_that_stop_at_punctuation():
    assert terms("天气，好") == ["天", "气", "天气", "好"]
    assert content_terms("the rain 的") == ["rain"]
    assert fold("Ｃafé 天氣！") == "cafe 天气!"


@given(st.text(st.characters()))
async def test_any_text_can_be_added_and_finds_itself(text):
    assert await found(index_of(a=text + "\ud800"), text) == (["a"] if terms(text) else [])


async def test_function_words_count_only_when_there_is_nothing_else():
    index = index_of(band="The Who", other="rain")
    assert await found(index, "who is the president") == []
    assert await found(index, "the who") == ["band"]


async def test_a_heavier_field_wins():
    index = Index({"title": 3, "text": 1})
    index.add("in text", {"title": "notes", "text": "refund"})
    index.add("in title", {"title": "refund", "text": "notes"})
    assert await found(index, "refund") == ["in title", "in text"]


def test_wrong_fields_are_refused_and_nothing_changes():
    index = index_of(a="rain")
    with pytest.raises(InputError, match="titel"):
        index.add("b", {"titel": "x"})
    assert index.ids == ["a"]
    with pytest.raises(ConfigError, match="above 0"):
        Index({"text": 0})


WORDS = st.lists(st.sampled_from(["rain", "sun", "wind", "snow", "天气"]), max_size=5).map(" ".join)


@given(st.lists(st.tuples(st.sampled_from("abcdefghijklmnopqrst"), st.none() | WORDS), max_size=60), WORDS)
async def test_any_series_of_changes_scores_like_a_fresh_index(changes, query):
    index, kept = Index(), {}
    for id, text in changes:
        if text is None:
            index.remove(id)
            kept.pop(id, None)
        else:
            index.add(id, text)
            kept[id] = text
        await index.search(query)  # fills the caches that the next change must drop
    changed, fresh = await index.score(query), await index_of(**kept).score(query)
    assert changed.lexical[[index.row(id) for id in kept]] == pytest.approx(fresh.lexical)
    assert {hit.id for hit in changed.top(99)} <= kept.keys()


async def test_rows_are_stable_and_equals_come_in_order_of_arrival():
    index = index_of(a="rain", b="rain", c="sun", d="rain")
    index.remove("a")
    assert index.add("c", "rain") == 2
    assert index.ids == [None, "b", "c", "d"]
    assert await found(index, "rain", k=2) == ["b", "c"]


async def test_a_filter_applies_before_the_top_k():
    index = index_of(a="rain rain", b="rain and sun", c="rain, sun and wind")
    assert await found(index, "rain", k=1, where=["c", "unknown"]) == ["c"]
    assert await found(index, "rain", where=np.array([False, True, False])) == ["b"]
    assert await found(index, "rain", where=[]) == []


async def test_a_callers_signal_ranks_and_is_explained_but_revives_nothing():
    index = index_of(a="heavy rain", b="yes, all day", c="gone")
    index.remove("c")
    scores = await index.score("heavy rain in Paris")
    scores.add("recent", [0, 2, 5])
    second, first = reversed(scores.top(5))
    assert (first.id, first.signals, first.terms) == ("b", {"recent": 2}, ())
    assert (second.signals, second.terms) == ({"lexical": 1}, ("heavi", "rain"))
    assert scores.coverage == pytest.approx([2 / 3, 0, 0])


async def test_a_weighted_query_prefers_its_heavier_part():
    assert await found(index_of(a="rain", b="sun"), {"rain": 0.3, "sun": 1}) == ["b", "a"]


async def test_empty_and_huge_queries():
    assert await found(Index(), "rain") == []
    index = index_of(a="rain")
    assert await found(index, " ?") == await found(index, "rain", k=0) == []
    assert await found(index, "x " * 2_000_000 + "rain") == ["a"]


def test_reading_words_does_not_load_numpy():
    code = "import sys; from kaopu.search import terms; print(terms('Cats'), 'numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "['cat'] False\n"


def test_an_index_is_freed_without_waiting_for_a_collection():
    dropped = weakref.ref(Index())
    assert dropped() is None
