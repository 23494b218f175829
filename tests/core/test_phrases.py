import pytest

from kaopu.core.phrases import language_of


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("Pay 张三 12000", "en"),
        ("给Alice转200", "zh"),
        ("iPhone多少钱", "zh"),
        ("余额", "zh"),
        ("what does 的 mean in this line", "en"),
    ],
)
def test_a_name_does_not_decide_the_language(text, language):
    assert language_of(text, "en") == language_of(text, "zh") == language


def test_a_bare_number_or_word_keeps_the_language():
    assert [language_of(text, "zh") for text in ("500", "ok")] == ["zh", "zh"]
