"""How well the rules tell what users state about themselves from all else that they say. No model is used.

    python benchmarks/memory_statements.py FILE... [--data DATA] [--errors]

A FILE has a message and its expected items on each line; see tests/memory/statements.tsv. With DATA, it also
reads PrefEval's stated preferences, and the errands of SGD and CrossWOZ, of which few should leave anything.
"""

import argparse
import json
from pathlib import Path

from kaopu.memory.extract import extract
from kaopu.memory.private import masked


def found(message):
    """The items that one telling puts in the profile."""
    statements = (s for s in extract(masked(message)) if s.needs == 1)
    return {(s.key, s.negated, s.value) for s in statements}


def cases(path):
    for line in path.read_text("utf-8").splitlines():
        if not line.startswith("#"):
            message, labels = line.split("\t")
            pairs = (label.split("=", 1) for label in labels.split("|") if label != "-")
            yield message, {(key.rstrip("!"), key.endswith("!"), value) for key, value in pairs}


def agrees(item, others):
    """The same key and sense, and one value within the other."""
    value = item[2].lower()
    return any(
        item[:2] == other[:2] and (value in other[2].lower() or other[2].lower() in value) for other in others
    )


def score(path, errors):
    right = given = wanted = recalled = quiet = silent = 0
    for message, expected in cases(path):
        items = found(message)
        good, got = sum(agrees(i, expected) for i in items), sum(agrees(i, items) for i in expected)
        right, given, recalled, wanted = (
            right + good,
            given + len(items),
            recalled + got,
            wanted + len(expected),
        )
        quiet, silent = quiet + (not expected), silent + (not expected and not items)
        if errors and (good < len(items) or got < len(expected)):
            print(f"  {message}  gave {sorted(items)}")
    print(
        f"{path.name}: precision {right}/{given}, recall {recalled}/{wanted}, rightly nothing {silent}/{quiet}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="*")
    parser.add_argument("--data", type=Path)
    parser.add_argument("--errors", action="store_true")
    options = parser.parse_args()
    for path in options.files:
        score(path, options.errors)
    for name in ("prefeval", "sgd", "crosswoz_zh") if options.data else ():
        lines = (options.data / name / "dialogues.jsonl").read_text("utf-8").splitlines()
        # The even dialogues were read while the rules were written.
        dialogues = [json.loads(line)["turns"] for line in lines[1::2]]
        said = [
            t["text"]
            for turns in dialogues
            for t in turns[: 1 if name == "prefeval" else None]
            if t["role"] == "user"
        ]
        print(f"{name}: {sum(bool(found(text)) for text in said)} of {len(said)} messages leave an item")


if __name__ == "__main__":
    main()
