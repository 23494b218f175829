"""The tutorial, followed as it is written."""

import re
import shutil
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture
def folder(tmp_path):
    shutil.copy(ROOT / "examples/refunds/carrier.py", tmp_path)
    shutil.copytree(ROOT / "examples/refunds/policies", tmp_path / "policies")
    files, page = defaultdict(str), (ROOT / "docs/tutorial.md").read_text("utf-8")
    for name, text in re.findall(r'^```\w+ title="(.*?)"\n(.*?)^```', page, re.DOTALL | re.MULTILINE):
        files[name] += text
    for name, text in files.items():
        (tmp_path / name).write_text(text, "utf-8")
    return tmp_path


def kaopu(folder, command, typed=""):
    arguments = [sys.executable, "-m", "kaopu", *command.split()]
    done = subprocess.run(arguments, cwd=folder, input=typed, capture_output=True, encoding="utf-8")
    assert (done.returncode, done.stderr) == (0, ""), done.stdout
    return done.stdout


def test_the_agent_chats_remembers_and_passes_its_gate(folder):
    shown = kaopu(folder, "chat shop.py", (folder / "chat").read_text())
    for part in ("At the depot", "Return postage is free. [1]", "Refund $35?", "Refunded $35."):
        assert part in shown
    assert "store credit" in kaopu(folder, "memory list --user demo")
    assert "Stability: passed" in kaopu(folder, "eval suite.yaml")
