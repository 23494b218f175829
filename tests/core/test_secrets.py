from pathlib import Path

import pytest

import kaopu
from kaopu.core.logs import get_logger
from kaopu.core.secrets import guard, redact, redact_error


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


def test_a_credential_that_holds_another_is_masked_whole():
    for length in range(10, 30):
        guard("n3sted-0123456789abcdefghijklmnop"[:length])
    assert redact("n3sted-0123456789abcdefghijkl") == "[secret]"


def test_an_error_confirms_no_guess_at_a_short_credential_but_hides_it_in_its_place():
    guard("sh0rt-one")
    assert redact_error("no order sh0rt-one") == "no order sh0rt-one"
    assert redact_error("bad key sh0rt-one", own=["sh0rt-one"]) == "bad key [secret]"
    assert redact_error("x://a:sh0rt-one@b password=sh0rt-one c") == "x://a:[secret]@b password=[secret] c"


def test_a_plain_handler_is_given_no_credential(caplog):
    guard("l0gged-key")
    log = get_logger("kaopu.search")
    log.error("with %r", "l0gged-key", exc_info=ValueError("bad l0gged-key"))
    log.error("harmless", exc_info=(harmless := ValueError("bad")))
    assert "with '[secret]'\nValueError: bad [secret]" in caplog.text
    assert [record.exc_info and record.exc_info[1] for record in caplog.records] == [None, harmless]


def test_every_logger_of_ours_masks():
    sources = Path(kaopu.__file__).parent.rglob("*.py")
    plain = {path.name for path in sources if "= logging.getLogger(" in path.read_text("utf-8")}
    assert plain == {"logs.py"}
