import subprocess
import sys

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
