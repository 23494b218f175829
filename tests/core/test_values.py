import pytest

from kaopu import InputError
from kaopu.core.secrets import guard, redact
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


@pytest.mark.parametrize(
    "secret",
    [
        "sk-proj-" + "a1" * 20,
        "AKIA" + "A" * 16,
        "ghp_" + "a" * 36,
        "Bearer " + "e1." * 9,
        "-----BEGIN RSA PRIVATE KEY-----\nMIIE\n",
    ],
)
def test_what_is_shaped_like_a_credential_is_masked(secret):
    assert redact(f"密钥是{secret}") == "密钥是[secret]"


def test_ordinary_text_is_not_masked():
    guard("password")
    text = "a risk-assessment-for-2027-first-quarter password, Bearer responsibilities, http://host:80/a@b"
    assert redact(text) == text
