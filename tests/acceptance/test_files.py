import json
from contextlib import suppress

import pytest
from hypothesis import given, strategies as st

from kaopu import ConfigError
from kaopu.acceptance import load_suite
from kaopu.acceptance.load import load_plan
from kaopu.acceptance.load.plan import read_rows
from kaopu.acceptance.matching import differences

SUITE = """\
sandbox: shop.py:sandbox
cases:
  - name: 买水壶
    turns:
      - say: 我要买一个电热水壶，请帮我下单
        expect:
          says: no
"""
CASE = {"name": "买水壶", "turns": [{"say": "我要买一个电热水壶，请帮我下单", "expect": {"says": "no"}}]}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gb18030"])
def test_a_suite_reads_the_same_however_it_was_saved(tmp_path, encoding):
    lines = [json.dumps(row, ensure_ascii=False) for row in ({"sandbox": "shop.py:sandbox"}, CASE)]
    (tmp_path / "s.yaml").write_bytes(SUITE.replace("\n", "\r\n").encode(encoding))
    (tmp_path / "s.JSONL").write_bytes("\r\n\r\n".join(lines).encode(encoding))
    from_yaml = load_suite(tmp_path / "s.yaml")
    assert from_yaml == load_suite(tmp_path / "s.JSONL")
    assert from_yaml.cases[0].turns[0].say == CASE["turns"][0]["say"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("says:", "sais:", r"s.yaml:7: `sais` is not known here. Did you mean `says`\?"),
        ("我要买一个电热水壶，请帮我下单", "123", "s.yaml:5: `say` must be text. Put it in quotes"),
        ("says: no", "outcome: ok", "s.yaml:7: `outcome`"),
        ("says: no", "calls: order", "s.yaml:7: Write a call as"),
        ("says: no", "says: [a", "s.yaml: line 8 is not valid YAML"),
        ("says: no", "says: []", "s.yaml:3: The case '买水壶' expects nothing"),
        ("says: no", "slots: {}", "s.yaml:3: The case '买水壶' expects nothing"),
        (
            "says: no",
            "says: no\n          effects:",
            r"s.yaml:8: `effects` has no value. Write \[\] for none",
        ),
        ("        expect:", "        form: approve\n        expect:", "s.yaml:5: A turn needs exactly one"),
        ("says: no\n", f"says: no\n{SUITE.partition('cases:')[2][1:]}", "s.yaml:8: Two cases are named"),
        ("sandbox:", "name:", "s.yaml:1: Give either"),
        (SUITE, "sandbox: a:b\ncases: []", "s.yaml:2: The suite has no cases"),
        (SUITE, "# nothing yet", "s.yaml: it is empty"),
    ],
)
def test_a_mistake_is_reported_with_its_file_and_line(tmp_path, old, new, message):
    (tmp_path / "s.yaml").write_text(SUITE.replace(old, new), "utf-8")
    with pytest.raises(ConfigError, match=message):
        load_suite(tmp_path / "s.yaml")


def test_a_mistake_in_json_lines_has_its_line(tmp_path):
    rows = [{"sandbox": "a:b"}, CASE, {"name": "second"}]
    (tmp_path / "s.jsonl").write_text("\n\n".join(map(json.dumps, rows)))
    with pytest.raises(ConfigError, match=r"s\.jsonl:5: `turns` is missing"):
        load_suite(tmp_path / "s.jsonl")


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        ("flow: [{get: //elsewhere.example/}]", "`get`"),
        ("flow: [{say: 'buy ${item}'}]", "Nothing gives"),
        ("flow: [{get: /}]\ntotals: {sold: 1}", "p.yaml:3: No step counts `sold`"),
    ],
)
def test_a_mistake_in_a_plan_is_reported(tmp_path, rest, message):
    (tmp_path / "p.yaml").write_text(f"users: 1\n{rest}")
    with pytest.raises(ConfigError, match=message):
        load_plan(tmp_path / "p.yaml")


@pytest.mark.parametrize(
    "text",
    [
        'user,item\n007,"lamp, red"\n',
        "Buyers, May\n\nUser ; ITEM ;\r\n;;\r\n007 ; lamp, red;\r\n\r\n",
        "sep=\t\nitem\tnote\tuser\rlamp, red\t\t007",
    ],
)
def test_parameters_read_the_same_however_they_were_saved(text):
    assert read_rows(text, ["item"]) == [{"user": "007", "item": "lamp, red"}]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("thing\nlamp", "no line is a header with the columns item"),
        ("user,item\nann,", "line 2 has no item"),
        ("user,item\nann,lamp,red", "line 2 has more cells"),
        ("item,Item\na,b", "two columns named item"),
        ("item\n", "no rows"),
    ],
)
def test_a_table_that_cannot_be_trusted_is_refused(text, message):
    with pytest.raises(ConfigError, match=message):
        read_rows(text, ["item"])


@pytest.mark.parametrize(
    ("wanted", "found", "agrees"),
    [
        (12000, "12000.00", True),
        (0.1, "0.10", True),
        ("0123", "123", False),
        (1, True, False),
        (0, None, False),
        ({"a": 1}, {"a": 1, "b": 2}, True),
        ({"a": None}, {}, False),
        ([1], [1, 2], False),
        ({"at_least": 0, "at_most": 5}, "-0.01", False),
        ({"at_least": 0}, "NaN", False),
        ({"one_of": [1, 2]}, "2", True),
        ({"contains": "万"}, "1万2", True),
    ],
)
def test_matching(wanted, found, agrees):
    assert (not differences(wanted, found)) is agrees


@given(st.integers(0, len(SUITE)), st.integers(0, 12), st.text("\n -:{}[],&*!?|'\"#a1", max_size=6))
def test_a_damaged_suite_loads_or_is_refused_in_words(tmp_path_factory, at, cut, put):
    path = tmp_path_factory.getbasetemp() / "damaged.yaml"
    path.write_text(SUITE[:at] + put + SUITE[at + cut :], "utf-8")
    with suppress(ConfigError):
        assert load_suite(path).cases


@given(st.text('item,;"\n\r\t|1', max_size=40))
def test_any_table_gives_whole_rows_or_is_refused(text):
    with suppress(ConfigError):
        assert all(row["item"] for row in read_rows(f"item{text}", ["item"]))
