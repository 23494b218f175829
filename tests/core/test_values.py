import pytest

from kaopu import InputError
from kaopu.core.values import gist, loads, plain


def test_nesting_is_limited_to_64_levels():
    assert loads("[" * 64 + "]" * 64)
    with pytest.raises(InputError, match="64 levels"):
        loads("[" * 65 + "]" * 65)
    (circle := []).append(circle)
    with pytest.raises(InputError):
        plain(circle)


def test_a_gist_ignores_spelling_but_not_meaning():
    assert gist('{"a": 100, "b": "X "}') == gist('{"b":"x","a":"100.00"}')
    assert (
        len({gist(f'{{"account": "{digits}"}}') for digits in ("12", "012", "6" * 30, "6" * 29 + "7")}) == 4
    )
