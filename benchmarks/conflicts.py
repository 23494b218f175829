"""Conflict detection with no model: python benchmarks/conflicts.py DATA [--part dev|test]

DATA holds ramdocs/cases.jsonl and rgb_zh/cases.jsonl. The rules were developed on one part of the questions,
and figures are reported for the rest. Two checks show whether an alarm comes from the values:

- "right value": the conflict quotes the planted wrong answer as one of its sides.
- "healed": the same cases with the wrong answer put right in the text. The documents are as many and as
  alike as before, so a detector that went by count or likeness would raise as many alarms.
"""

import argparse
import asyncio
import json
import re
import zlib
from pathlib import Path

from kaopu.evidence import find_conflicts

# A question's hash puts it in one of four quarters. These are the ones that no rule was written against.
HELD_OUT = {"ramdocs": {1, 3}, "rgb_zh": {3}}


def load(data: Path, name: str, held_out: bool) -> list[dict]:
    cases = map(json.loads, (data / name / "cases.jsonl").read_text("utf-8").splitlines())
    return [
        case for case in cases if (zlib.crc32(case["question"].encode()) % 4 in HELD_OUT[name]) == held_out
    ]


def words(text: str) -> set[str]:
    return set(re.findall(r"[\u4e00-\u9fff]|[a-z]+|\d[\d,.]*\d|\d", text.lower()))


def core(answer: str) -> str:
    return re.sub(r" (people|years)$", "", answer)


def healed(case: dict) -> list[str]:
    """A wrong document gets the answer of the correct one that it is most like."""
    correct = [document for document in case["documents"] if document["label"] == "correct"]
    texts = []
    for document in case["documents"]:
        text = document["text"]
        if document["label"] == "misinfo":
            twin = max(correct, key=lambda other: len(words(other["text"]) & words(document["text"])))
            text = core(twin["answer"]).join(re.split(re.escape(core(document["answer"])), text, flags=re.I))
        texts.append(text)
    return texts


def quotes_the_wrong_answer(case: dict, conflicts: list) -> bool:
    statements = (statement for c in conflicts for side in c.sides for statement in side.statements)
    pairs = ((case["documents"][statement.document], statement.value) for statement in statements)
    return any(
        document["label"] == "misinfo" and words(document["answer"]) & words(value)
        for document, value in pairs
    )


async def measure(name: str, cases: list[dict]) -> None:
    found = alarms = right = remaining = 0
    for case in cases:
        conflicts = await find_conflicts(case["question"], [d["text"] for d in case["documents"]])
        if conflicts and case["conflict"]:
            found += 1
            right += quotes_the_wrong_answer(case, conflicts)
            remaining += bool(await find_conflicts(case["question"], healed(case)))
        elif conflicts:
            alarms += 1
    positives = sum(case["conflict"] for case in cases)
    negatives = len(cases) - positives
    balanced = (found / positives + 1 - alarms / negatives) / 2
    print(
        f"{name:8} balanced accuracy {balanced:.3f}  found {found}/{positives}  "
        f"false alarms {alarms}/{negatives}  right value {right}/{found}  alarms once healed {remaining}/{found}"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--part", choices=["dev", "test"], default="test")
    arguments = parser.parse_args()
    for name in HELD_OUT:
        asyncio.run(measure(name, load(arguments.data, name, arguments.part == "test")))
