"""Real English requests to pay, from the Schema-Guided Dialogue set, played to the teller with no model.

python benchmarks/teller_sgd.py DATA/apps/transfer_dialogues/sgd.jsonl [--part develop|report] [--show]

A dialogue's first transfer is taken, from the turn that begins it to the assistant's first confirmation. The
user's turns are sent unchanged, whatever the teller asked. Where the set's assistant offered the transfer, "make
a transfer" is sent first. The user has a checking and a savings card in dollars, and every payee in the set.
A third of the dialogues, chosen by a hash of the id, were used to write the rules.
"""

import argparse
import asyncio
import json
import tempfile
import zlib
from collections import Counter
from decimal import Decimal
from pathlib import Path

from kaopu import Confirm, Runtime
from kaopu.apps.teller import Account, Payee, Rules, SandboxBank, teller

PAYEE = ("recipient_account_name", "recipient_name", "receiver")
AMOUNT = ("amount", "transfer_amount")
CARDS = [
    Account(tail, "USD", Decimal(10**5), Decimal(10**4), (name,), default=name == "checking")
    for tail, name in (("1111", "checking"), ("2222", "savings"))
]


def case(dialogue):
    """The user's messages, and the payee and amount that were then confirmed. None if none were."""
    messages = []
    for turn in dialogue["turns"]:
        acts = turn.get("acts", [])
        if turn["speaker"] == "user":
            if messages or turn.get("state", {}).get("intent") in ("TransferMoney", "MakePayment"):
                if not messages and any(act[0] == "AFFIRM_INTENT" for act in acts):
                    messages.append("make a transfer")
                messages.append(turn["text"])
        elif messages and (confirmed := {slot: values[0] for act, slot, values in acts if act == "CONFIRM"}):
            payee, amount = (
                next((confirmed[s] for s in slots if s in confirmed), None) for slots in (PAYEE, AMOUNT)
            )
            return (messages, payee, Decimal(amount)) if payee and amount else None
    return None


def read(path):
    dialogues = [json.loads(line) for line in Path(path).read_text("utf-8").splitlines()]
    return {dialogue["id"]: found for dialogue in dialogues if (found := case(dialogue))}


async def play(path, part):
    cases = read(path)
    names = sorted({payee for _, payee, _ in cases.values()})
    payees = [Payee(f"payee:{n}", name, name, f"{90000000 + n}") for n, name in enumerate(names)]
    results = []
    with tempfile.TemporaryDirectory() as folder:
        bank = SandboxBank(Path(folder) / "bank.db")
        await bank.enrol("user", CARDS, payees)
        async with Runtime(teller(rules=Rules.load()), store="sqlite://", deps=bank) as runtime:
            for name, (messages, payee, amount) in cases.items():
                if (zlib.crc32(name.encode()) % 3 == 0) != (part == "develop"):
                    continue
                chat = runtime.chat(user="user")
                outcomes = [await chat.send(message) for message in messages]
                waiting = await chat.waiting()
                fields = {
                    name: field.value for name, field in (waiting[-1].fields if waiting else {}).items()
                }
                right = fields.get("payee") == payee, Decimal(fields.get("amount") or 0) == amount
                is_form = bool(waiting) and isinstance(waiting[-1], Confirm)
                verdict = "no form" if not is_form else "right form" if all(right) else "wrong form"
                results.append((verdict, *right, list(zip(messages, outcomes, strict=True))))
    return results


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    parser.add_argument("--part", choices=["develop", "report"], default="report")
    parser.add_argument("--show", action="store_true")
    options = parser.parse_args()
    results = asyncio.run(play(options.file, options.part))
    counts = Counter(result[0] for result in results)
    counts["payee right"], counts["amount right"] = (sum(result[n] for result in results) for n in (1, 2))
    for name in ("right form", "no form", "wrong form", "payee right", "amount right"):
        print(f"{name}: {counts[name]} of {len(results)} ({counts[name] / len(results):.1%})")
    for verdict, _, _, turns in results if options.show else ():
        if verdict != "right form":
            print(verdict, *(f"\n  {message}  => {outcome.text[:45]!r}" for message, outcome in turns))


if __name__ == "__main__":
    main()
