from contextlib import suppress

import pytest
from hypothesis import given, strategies as st
from typer.testing import CliRunner

from kaopu import InputError
from kaopu.apps.teller.imports import read_payees
from kaopu.apps.teller.numbers import is_payable
from kaopu.cli import app
from tests.apps.teller.kit import DENIED, NEW_NUMBER

IBAN = "XB54SAND00000000009009"
CLEAN = f"name,account,holder\n赵敏,{NEW_NUMBER},赵敏\nBob,{IBAN},Robert Hale\n"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN.replace(",", ";").replace("\n", "\r\n"), "utf-8-sig"),
        ("我的收款人\n\n" + CLEAN.replace(",", "\t") + "\t\t\n", "utf-16"),
        (
            f"序号,户名,银行卡号,姓名\n1,,'9999 0000 0009 5566,赵敏\n\n2,Robert Hale,{IBAN.lower()},Bob\n",
            "gb18030",
        ),
        (
            CLEAN.replace(NEW_NUMBER, f'"=""{NEW_NUMBER}"""').replace("name,account", " NAME , Account No.")
            + CLEAN,
            "utf-8",
        ),
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_files_payees(text, encoding):
    found = [(p.name, p.number, p.holder) for p in read_payees(text.encode(encoding))]
    assert found == [("赵敏", NEW_NUMBER, "赵敏"), ("Bob", IBAN, "Robert Hale")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN.replace(NEW_NUMBER, "9.999E+15"), "line 2, a spreadsheet"),
        (CLEAN.replace("9009", "9090"), "line 3, the number"),
        (CLEAN + f"小赵,{NEW_NUMBER},\n", "line 4, an earlier line"),
        (CLEAN + "示例贸易有限公司,755912345610801,\n", "line 4, a company's account needs its bank"),
        (CLEAN + "示例贸易有限公司,11050161360000000000,\n", "line 4, a spreadsheet"),
        (CLEAN.replace("holder", "iban"), "Two columns"),
        (CLEAN.split("\n", 1)[1], "No line is a header"),
        ("name,account\n", "it has 0"),
        ("x" * 1_000_001, "over 1 MB"),
    ],
    ids=range(9),
)
def test_a_bad_file_imports_nothing_and_says_why(text, cause):
    with pytest.raises(InputError, match=cause):
        read_payees(text.encode())


def test_a_companys_account_comes_with_its_bank():
    (payee,) = read_payees("户名,账号,开户行\n示例贸易有限公司,755912345610801,示例银行\n".encode())
    assert (payee.number, payee.bank) == ("755912345610801", "示例银行")


CELLS = ["name", "account", "开户行", NEW_NUMBER, "某某公司", "12345678", *',;\t\r\n"\0=', "\xff"]


@given(st.lists(st.sampled_from(CELLS), max_size=20).map("".join), st.booleans())
def test_any_file_gives_payees_that_can_be_paid_or_a_message(text, headed):
    with suppress(InputError):
        payees = read_payees((f"name,account,bank\n{text}" if headed else text).encode())
        assert payees
        assert all(is_payable(payee.number, payee.holder) for payee in payees)


def test_the_command_screens_each_payee_and_is_safe_to_repeat(tmp_path):
    (tmp_path / "payees.csv").write_text(f"{CLEAN}某公司,{DENIED},\n", "utf-8")
    command = [
        "teller",
        "import-payees",
        str(tmp_path / "payees.csv"),
        "--user",
        "demo",
        "--data",
        str(tmp_path),
    ]
    assert CliRunner().invoke(app, command, input="n\n").exit_code == 1
    first, second = (CliRunner().invoke(app, [*command, "--yes"]).output for _ in range(2))
    assert "on the deny list" in first
    assert (first.splitlines()[-1], second.splitlines()[-1]) == ("Saved 2 of 3.", "Saved 0 of 3.")
    assert "agree" in CliRunner().invoke(app, ["teller", "statement", "--data", str(tmp_path)]).output
