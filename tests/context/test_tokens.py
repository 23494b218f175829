import json

import pytest
from hypothesis import given, strategies as st

from kaopu.context import clip, count_tokens, token_counter
from kaopu.core.errors import ConfigError


@pytest.mark.parametrize(
    ("text", "real"),  # the greatest of the Qwen, DeepSeek and o200k counts
    [
        ("请帮我订一间安静的酒店，预算不要超过两万元，最好离地铁站近一点。", 25),
        ("請幫我訂一間安靜的飯店，預算不要超過兩萬元，最好離捷運站近一點。", 31),
        ("Please book a quiet hotel near the station, and keep the total under two thousand dollars.", 18),
        ('{"id": 48213, "status": "paid", "items": [{"name": "钢笔", "price": 12.5}]}', 36),
        ("def total(rows):\n    return sum(row.price * row.count for row in rows if row.paid)\n", 22),
        ("Отправьте отчёт до пятницы, пожалуйста.", 15),
        ("明日までに資料を送ってください。", 10),
        ("👍🎉🚀🙏😀", 9),
        ("6222021234567890123 9f86d081884c7d659a2feaa0c55ad015", 49),
    ],
)
def test_the_estimate_is_near_the_real_count_and_errs_high(text, real):
    assert 0.95 * real <= count_tokens(text) <= 1.3 * real + 1


@given(st.text(), st.text())
def test_more_text_never_counts_less(text, more):
    assert count_tokens(text + more) >= count_tokens(text) >= bool(text)


@given(st.text(max_size=300) | st.just("\ud800 " * 90), st.integers(-1, 60))
def test_clipped_text_fits_and_shows_its_cut(text, budget):
    clipped = clip(text, budget)
    assert count_tokens(clipped) <= max(budget, 0)
    if count_tokens(text) <= budget:
        assert clipped == text
    else:
        assert clipped == "" or (clipped.endswith("…") and text.startswith(clipped[:-1]))


def test_clipping_reads_little_more_than_it_keeps():
    read = []
    assert clip("x" * 10**6, 10, lambda text: read.append(len(text)) or len(text)) == "x" * 9 + "…"
    assert sum(read) < 1000


def test_a_named_tokenizer_counts_without_its_truncation(tmp_path):
    pytest.importorskip("tokenizers")
    tokenizer = {
        "version": "1.0",
        "truncation": {"max_length": 2, "strategy": "LongestFirst", "stride": 0, "direction": "Right"},
        "added_tokens": [],
        "pre_tokenizer": {"type": "Whitespace"},
        "model": {"type": "WordLevel", "vocab": {"?": 0}, "unk_token": "?"},
    }
    (tmp_path / "tokenizer.json").write_text(json.dumps(tokenizer))
    assert token_counter(str(tmp_path))("one two three four") == 4
    with pytest.raises(ConfigError, match="Cannot load the tokenizer"):
        token_counter(tmp_path / "missing.json")
