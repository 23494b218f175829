"""The manual's examples run, its links lead somewhere, and every phrase has both languages."""

import ast
import asyncio
import inspect
import re
import string
import sys
import tomllib
import types
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*/*.md")])


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_a_pages_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "example", module := types.ModuleType("example"))
    with asyncio.Runner() as runner:
        for example in examples(page):
            code = compile(example, page.name, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
            if inspect.iscoroutine(result := eval(code, vars(module))):
                runner.run(result)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [link for link in links if not (page.parent / link).exists()] == []


@pytest.mark.parametrize(
    "catalogue", sorted(ROOT.glob("src/**/phrases.toml")), ids=lambda path: path.parent.name
)
def test_every_phrase_is_in_both_languages_with_the_same_blanks(catalogue):
    for name, phrase in tomllib.loads(catalogue.read_text("utf-8")).items():
        english, chinese = (
            {part[1] for part in string.Formatter().parse(phrase[language])} - {None}
            for language in ("en", "zh")
        )
        assert english == chinese, name
