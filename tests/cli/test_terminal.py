import re
import subprocess
import sys

import pytest
from hypothesis import given, strategies as st

from kaopu import Confirm, Field
from kaopu.cli.terminal import _edits

FORM = Confirm(text="", id="f", effect="pay", fields={"memo": Field(""), "count": Field(1)}, expires_at=0)


@given(st.text().filter(lambda text: "=" not in text), st.integers(-(10**15), 10**15))
def test_an_edit_gives_each_field_what_was_typed_for_it(memo, count):
    assert _edits(f"count = {count} memo={memo}", FORM) == {"count": count, "memo": memo.strip()}


@given(st.text(alphabet='count= memo[]{}"1\\'))
def test_any_line_is_read_as_edits_or_as_none(line):
    assert all(name in line for name in _edits(line, FORM))


def test_piped_text_in_another_encoding_is_refused_and_not_garbled(tmp_path):
    (tmp_path / "echo.py").write_text("from kaopu import Agent\nagent = Agent('echo')")
    command = [sys.executable, "-X", "utf8", "-m", "kaopu", "chat", "echo.py"]
    done = subprocess.run(command, input="给张三转 200\n".encode("gbk"), capture_output=True, cwd=tmp_path)
    assert (done.returncode, done.stderr.strip()) == (
        1,
        b"kaopu: The piped text is not utf-8. Save it as that.",
    )


def test_a_form_shows_its_own_values_whatever_its_wording_lists(tmp_path):
    (tmp_path / "tips.py").write_text(
        "from kaopu import Agent, Call, effect\n"
        "@effect(confirm=lambda: 'Pay: now')\n"
        "def tip(amount: int): ...\n"
        "agent = Agent('tips', tools=[tip], routes=[lambda text: Call('tip', amount=500)])"
    )
    command = [sys.executable, "-X", "utf8", "-m", "kaopu", "chat", "tips.py"]
    assert b"amount: 500" in subprocess.run(command, input=b"tip\n", capture_output=True, cwd=tmp_path).stdout


@pytest.mark.parametrize(
    ("message", "words"),
    [
        (
            "go on then",
            "you said|you said earlier|set by the service|from a lookup|from a document|remembered|"
            "inferred by the AI|default|you edited|scanned",
        ),
        (
            "请继续办理",
            "你说的|你之前说的|服务设定|查询所得|来自文件|记忆中的|AI 推断的|默认值|你改的|scanned",
        ),
    ],
)
def test_a_form_says_where_each_value_came_from(tmp_path, message, words):
    sources = [
        "said",
        "earlier",
        "instructed",
        "looked_up",
        "document",
        "remembered",
        "inferred",
        "default",
        "edited",
        "scanned",
    ]
    (tmp_path / "tips.py").write_text(
        "from kaopu import Agent, Call, Field, effect\n"
        f"@effect(check=lambda: {{source: Field(1, source) for source in {sources}}})\n"
        f"def tip({', '.join(f'{source}: int = 0' for source in sources)}): ...\n"
        "agent = Agent('tips', tools=[tip], routes=[lambda text: Call('tip')])"
    )
    command = [sys.executable, "-X", "utf8", "-m", "kaopu", "chat", "tips.py"]
    shown = subprocess.run(command, input=message, capture_output=True, cwd=tmp_path, encoding="utf-8").stdout
    assert re.findall(r"(\w+): 1  \[(.+)\]", shown) == list(zip(sources, words.split("|"), strict=True))
