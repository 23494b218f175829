import csv
import io
import json
import subprocess
import sys

INVOICE = (
    "发票号码：00120034\n开票日期：2025年3月9日\n销售方名称：样本公司\x1b[2J\n价税合计：壹佰圆整 ¥100.00"
)


def extract(*arguments, cwd):
    command = [sys.executable, "-m", "kaopu", "extract", *arguments]
    return subprocess.run(command, cwd=cwd, capture_output=True, encoding="utf-8-sig", check=False)


def test_json_has_the_fixed_names(tmp_path):
    (tmp_path / "a.txt").write_text(INVOICE, "gb18030")
    fields = json.loads(extract("a.txt", "--json", cwd=tmp_path).stdout)["fields"]
    for name in ("number", "date", "seller", "buyer", "payee", "currency", "total", "due", "tax", "account"):
        assert fields[name].keys() >= {"value", "confidence", "page", "box", "needs_review"}
    assert [fields[name]["value"] for name in ("date", "due", "buyer")] == ["2025-03-09", "100.00", None]


def test_a_folder_goes_on_past_a_bad_file_and_says_so(tmp_path):
    (tmp_path / "a.pdf").write_bytes(b"%PDF-1.7 cut")
    (tmp_path / "b.TXT").write_text(INVOICE, "utf-8")
    done = extract(".", "--csv", cwd=tmp_path)
    bad, good = csv.DictReader(io.StringIO(done.stdout))
    assert (done.returncode, good["number"], good["total"]) == (1, "'00120034", "100.00")
    assert "damaged" in bad["error"]
    assert "a.pdf" in done.stderr


def test_a_schema_comes_from_a_file_and_a_document_cannot_drive_the_terminal(tmp_path):
    (tmp_path / "a.txt").write_text(INVOICE, "utf-8")
    (tmp_path / "mine.py").write_text(
        "import pydantic\nclass Slip(pydantic.BaseModel):\n 销售方名称: str", "utf-8"
    )
    shown = extract("a.txt", "--schema", "mine.py:Slip", cwd=tmp_path).stdout
    assert "样本公司" in shown
    assert "\x1b" not in shown


def test_a_missing_file_is_one_line(tmp_path):
    done = extract("gone.pdf", cwd=tmp_path)
    assert (done.returncode, done.stderr) == (1, "kaopu: gone.pdf: there is no such file.\n")
