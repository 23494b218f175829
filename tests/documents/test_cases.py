"""The documents of cases.txt: each shows one way in which reading a sum, a date or an account goes wrong."""

import re
from pathlib import Path

import pytest

from kaopu.documents import extract

CASES = [
    re.fullmatch(r"(.*?)\n(.*)\n---\n(.*)", case, re.DOTALL).groups()
    for case in Path(__file__).with_name("cases.txt").read_text("utf-8").split("\n=== ")[1:]
]


@pytest.mark.parametrize(("text", "expected"), [case[1:] for case in CASES], ids=[case[0] for case in CASES])
async def test_a_document_gives_its_fields_and_doubts(text, expected):
    result = (await extract(text.encode())).to_json()
    about = {
        "kind": result["kind"],
        "lines": str(len(result["lines"])),
        "warning": ",".join(result["warnings"]),
    }
    seen = []
    for name, value in re.findall(r"(\w+)[=?](\S*)", expected):
        field = result["fields"].get(name) or {"value": about[name], "needs_review": False}
        shown = "" if field["needs_review"] and not value else (field["value"] or "").replace(" ", "_")
        seen.append(f"{name}{'?' if field['needs_review'] else '='}{shown}")
    assert seen == expected.split()
