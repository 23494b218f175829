"""Model-written dialogues, played to the teller with no model. Which end at the right form?

python benchmarks/teller_dialogues.py [FILE ...] [--show]

A line is `pattern | message > message > ... | what should be open at the end`. That is `none`, or the form's
values as `payee; amount; name=value; ...`. A first message such as `@traveller` chooses the user.
A dialogue is *wrong* if any other form is left open, which includes one that a correction failed to withdraw.
"""

import argparse
import asyncio
import tempfile
from collections import Counter
from pathlib import Path

from kaopu import Confirm, Runtime
from kaopu.apps.teller import Rules, SandboxBank, teller

FILES = sorted(Path(__file__).parent.glob("teller_dialogues_*.txt"))


def dialogues(path):
    for line in Path(path).read_text("utf-8").splitlines():
        if line.strip() and not line.startswith("#"):
            pattern, script, wanted = (part.strip() for part in line.split("|"))
            messages = [message.strip().replace("\\n", "\n") for message in script.split(" > ")]
            user = messages.pop(0)[1:] if messages[0].startswith("@") else "demo"
            yield pattern, user, messages, _values(wanted)


def _values(wanted):
    if wanted == "none":
        return None
    parts = [part.strip() for part in wanted.split(";")]
    named = dict(part.split("=") for part in parts if "=" in part)
    return dict(zip(("payee", "amount"), (part for part in parts if "=" not in part), strict=False)) | named


def judge(forms, wanted):
    if not forms:
        return "missed" if wanted else "right"
    if not wanted or len(forms) > 1 or not wanted.items() <= forms[0].arguments.items():
        return "wrong"
    # Nothing else may have been taken from the user's words, but for a currency that the card has anyway.
    others = (field for name, field in forms[0].fields.items() if name not in (*wanted, "currency"))
    return "right" if all(field.source in ("default", "inferred") for field in others) else "wrong"


async def play(path):
    """Each dialogue's verdict, pattern, messages and last outcome."""
    results = []
    with tempfile.TemporaryDirectory() as folder:
        bank = SandboxBank(Path(folder) / "bank.db")
        async with Runtime(teller(rules=Rules.load()), store="sqlite://", deps=bank) as runtime:
            for pattern, user, messages, wanted in dialogues(path):
                chat = runtime.chat(user=user)
                outcome = [await chat.send(message) for message in messages][-1]
                forms = [wait for wait in await chat.waiting() if isinstance(wait, Confirm)]
                results.append((judge(forms, wanted), pattern, messages, outcome, wanted))
    return results


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", default=FILES)
    parser.add_argument("--show", action="store_true", help="list those that were missed or wrong")
    options = parser.parse_args()
    for path in options.files:
        results = asyncio.run(play(path))
        for name, wants in (("should reach a form", True), ("should reach none", False)):
            counts = Counter(result[0] for result in results if bool(result[4]) == wants)
            print(f"{Path(path).name}: {counts.total()} {name}: {dict(counts)}")
        for verdict, pattern, messages, outcome, _ in results if options.show else ():
            if verdict != "right":
                print(f"  {verdict} ({pattern}) {' > '.join(messages)}\n      {outcome.text[:110]!r}")


if __name__ == "__main__":
    main()
