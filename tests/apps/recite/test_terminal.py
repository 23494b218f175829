import subprocess
import sys


def recite(folder, *arguments):
    command = [sys.executable, "-m", "kaopu", "recite", *arguments]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", cwd=folder, check=False)
    return done.stdout + done.stderr


def test_a_word_list_is_a_dictation(tmp_path):
    (tmp_path / "list.txt").write_text("蜻蜓\n花园\n", "utf-8")
    assert "第2个词：是“花园”，不是“花元”" in recite(tmp_path, "list.txt", "蜻蜓 花元")


def test_an_unknown_title_is_not_taken_for_the_text(tmp_path):
    assert "no text or file" in recite(tmp_path, "The Road Not Taken", "Two roads diverged in a yellow wood")
