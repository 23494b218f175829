"""How `parse_amount` reads the test cases of five other parsers.

python benchmarks/amounts.py DATA/apps/amounts [--half even|odd] [--show]
"""

import argparse
import json
import re
from collections import Counter
from decimal import Decimal
from pathlib import Path

from kaopu.forms import AmountError, parse_amount

# These sources count a row in its own unit, where `parse_amount` counts the main one.
PER_MAIN_UNIT = {"Cent": 100, "Pence": 100, "Penny": 100, "Fen": 100, "Jiao": 10, "Mao": 10}

# Notations in which nobody states a payment: fractions, powers, and counts of dozens, pairs or things.
NOT_MONEY = re.compile(
    r"分\s*之|[分份]\s*[一二三]$|/|\^|\de[-+]?\d|\bover\b|(?:th|third|first|second)s?\b|dozen|[打雙双對对个個]",
    re.IGNORECASE,
)

# One source gives 一千多万 ("over ten million") the value ten million.
APPROXIMATE = re.compile("[多余餘几幾]")


def rows(folder, half=None):
    for path in sorted(Path(folder).glob("*.jsonl")):
        lines = path.read_text("utf-8").splitlines()
        for line in {"even": lines[::2], "odd": lines[1::2], None: lines}[half]:
            yield json.loads(line)


def expected(row):
    if row["value"] is None or APPROXIMATE.search(row["text"]):
        return None
    return Decimal(row["value"]) / PER_MAIN_UNIT.get(row.get("unit"), 1)


def group(row):
    value = expected(row)
    if value is None:
        return "no exact value"
    if value <= 0 or value * 100 != int(value * 100):
        return "not positive whole cents"
    return "other notations" if NOT_MONEY.search(row["text"]) else "payable"


def verdict(row):
    try:
        amount = parse_amount(row["text"])
    except AmountError:
        return "refused"
    same_currency = row.get("currency") in (None, amount.currency)
    return "right" if amount.value == expected(row) and same_currency else "misread"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--half", choices=["even", "odd"], help="every other row of each file")
    parser.add_argument("--show", action="store_true", help="list what is misread, or payable and refused")
    arguments = parser.parse_args()
    counts = Counter()
    for row in rows(arguments.folder, arguments.half):
        kind, result = group(row), verdict(row)
        counts[kind, result] += 1
        if arguments.show and (result == "misread" or (kind, result) == ("payable", "refused")):
            print(result, repr(row["text"]), row["value"], row.get("currency") or "")
    print(f"{'rows':<26}{'right':>8}{'refused':>8}{'misread':>8}")
    for kind in ("payable", "other notations", "not positive whole cents", "no exact value"):
        print(f"{kind:<26}" + "".join(f"{counts[kind, r]:>8}" for r in ("right", "refused", "misread")))


if __name__ == "__main__":
    main()
