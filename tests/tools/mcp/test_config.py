import json

import pytest
from hypothesis import given, strategies as st

from kaopu import ConfigError
from kaopu.core.secrets import redact
from kaopu.tools.mcp.config import read_config

SERVERS = {"文件": {"command": "npx", "args": ["-y", "https://example.com/a,]", "/* 文档 */", 'C:\\"x']}}
CLEAN = json.dumps({"mcpServers": SERVERS}, ensure_ascii=False, indent=2)


@pytest.fixture
def read(tmp_path):
    def saved(content):
        (tmp_path / "mcp.json").write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_config(tmp_path / "mcp.json")

    return saved


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("mcpServers", "servers"),
        json.dumps({"editor.fontSize": 12, "mcp": {"inputs": [], "servers": SERVERS}}),
        json.dumps(SERVERS),
        CLEAN.replace('"npx"', '" npx "'),
        '// it\'s "mine"\n'
        + CLEAN.replace('"npx",', '"npx", /* a\nb */').replace("\n  }", ", // last\n  },"),
        CLEAN.replace('"npx",', '"npx", "env": null, "disabled": false, "autoApprove": ["write"],'),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(read, content):
    entries = read(content)
    assert entries == read(CLEAN)
    assert list(entries["文件"].args) == SERVERS["文件"]["args"]


@pytest.mark.parametrize("switch", [{"disabled": True}, {"disabled": "true"}, {"enabled": False}])
def test_a_server_that_is_switched_off_needs_none_of_its_variables(switch):
    assert read_config({"mcpServers": {"old": {"command": "${GONE}", **switch}}}) == {"old": None}


def test_a_server_may_be_named_like_a_section():
    assert read_config({"mcp": {"command": "x"}})["mcp"].command == "x"


def test_variables_are_expanded_once(monkeypatch):
    monkeypatch.setenv("ROOT", "/srv/${ROOT}")
    entry = {"command": "x", "args": ["${ROOT}/a", "${env:ROOT}", "${NOPE:-b}", "$ROOT"], "env": {"PORT": 80}}
    found = read_config({"s": entry})["s"]
    assert found.args == ("/srv/${ROOT}/a", "/srv/${ROOT}", "b", "$ROOT")
    assert found.env == {"PORT": "80"}


def test_secrets_are_masked_wherever_the_file_holds_them_and_other_values_are_not():
    arguments = ["--api-key", "first-0001", "--token=second-002", "/data/plain-01"]
    read_config(
        {
            "a": {
                "command": "x",
                "args": arguments,
                "env": {"MAPS_KEY": "third-0003", "DIR": "/srv/plain-02"},
            },
            "b": {
                "url": "https://example.com/?apiKey=fourth-004",
                "headers": {"Authorization": "Bearer fifth-0005"},
            },
        }
    )
    assert redact("first-0001 second-002 third-0003 fourth-004 fifth-0005") == " ".join(["[secret]"] * 5)
    assert redact("/data/plain-01 /srv/plain-02") == "/data/plain-01 /srv/plain-02"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"a": {"command": "${NOT_SET}"}}', r"server 'a': command: \$\{NOT_SET\} is not set"),
        ('{"a": {"args": []}}', 'server \'a\': give either a "command" or a "url"'),
        ('{"a": {"command": "x", "args": "-y z"}}', "server 'a': args"),
        ('{"a": {"url": "example.com/mcp"}}', "must begin with http"),
        ('{"a": {"command": "x", "envFile": ".env"}}', "envFile"),
        ('{"a": {"command": "x"}, "a": {"command": "y"}}', "'a' is given twice"),
        ('/* one\ntwo */ {"a": {"command": "C:\\data"}}', "escape: line 2"),
        ('{"command": "x"}', "'command' is not a server"),
        ("[]", "must look like"),
        ("", "not valid JSON"),
        pytest.param("[" * 100_000, "not valid JSON", id="deep"),
        pytest.param('"' + '\\"' * 1_000_000, "not valid JSON", id="unclosed"),
        pytest.param(" " * 5_000_001, "over 5 MB", id="large"),
        (CLEAN.encode("gb18030"), "Save it as UTF-8"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(read, content, cause):
    with pytest.raises(ConfigError, match=f"mcp.json.*{cause}"):
        read(content)


MARKS = [
    '"command":',
    '"url":',
    '"args":',
    '"env":',
    '"x"',
    '"http://["',
    '"${',
    "null",
    "//",
    "/*",
    *'{}[],"\n1',
]


@given(st.lists(st.sampled_from(MARKS), max_size=12))
def test_any_file_gives_servers_or_a_message_that_names_it(tmp_path_factory, marks):
    file = tmp_path_factory.getbasetemp() / "any.json"
    file.write_text('{"a": {"command": "x",' + "".join(marks) + "}}")
    try:
        assert read_config(file)["a"].command == "x"
    except ConfigError as error:
        assert "any.json" in str(error)  # noqa: PT017 (either ending is right)
