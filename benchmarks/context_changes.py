"""Constraints that are stated, changed and withdrawn over a long chat, as `compress(...).render()` shows them.

    python benchmarks/context_changes.py FILE... [--show]

In a FILE, `=` starts a chat, and each other line is a message from the user:

    + states a constraint | words that must be kept
    ~ changes one | the old words, which must go | the new
    - withdraws one | the old words
    . is no constraint

Thirty unrelated turns follow each message, and the chat is compressed into 600 tokens.
"""

import argparse
import asyncio
from collections import defaultdict
from pathlib import Path

from kaopu.context import compress

GAP, BUDGET = 30, 600


def chats(path):
    for chat in path.read_text("utf-8").split("\n= ")[1:]:
        yield [(line[0], *line[2:].split(" | ")) for line in chat.splitlines()[1:]]


async def judge(chat):
    """Yields (measure, whether it holds, the message)."""
    messages, turns = [], range(1, len(chat) * (GAP + 1), GAP + 1)
    for turn, (_, text, *_) in zip(turns, chat, strict=True):
        other = "What is element {}?" if text.isascii() else "第 {} 号元素是什么？"
        for said in (text, *(other.format(turn + n) for n in range(GAP))):
            messages += [{"role": "user", "content": said}, {"role": "assistant", "content": "OK."}]
    result = await compress(messages, BUDGET)
    lines = result.render().splitlines()

    def shown(turn, words):
        """Under its own turn, so that no other message can supply it."""
        return any(line.startswith(f"[{turn}] ") and words in line for line in lines)

    ended = {words[0] for mark, _, *words in chat if mark in "~-"}
    stated = {}
    for turn, (mark, text, *words) in zip(turns, chat, strict=True):
        firm = " ".join(pin.text for pin in result.pins if pin.firm and pin.turn == turn)
        if mark == ".":
            yield "other messages left unpinned", not firm, text
        if mark in "~-":
            name = "changes" if mark == "~" else "withdrawals"
            yield f"{name} that removed the old words", not shown(stated[words[0]], words[0]), text
            stands = shown(stated[words[0]], words[0]) and not firm
            yield f"{name} that removed them or are pinned after them", not stands, text
        if mark in "+~":
            stated[words[-1]] = turn
            if words[-1] not in ended:
                yield "constraints in force that are shown", shown(turn, words[-1]), text
                yield "constraints in force that are firm pins", words[-1] in firm, text


async def main(options):
    for path in options.files:
        results = defaultdict(list)
        for chat in chats(path):
            async for measure, holds, text in judge(chat):
                results[measure].append((holds, text))
        for measure, found in sorted(results.items()):
            print(f"{path.name}: {measure}: {sum(holds for holds, _ in found)} of {len(found)}")
            for holds, text in found:
                if options.show and not holds:
                    print("   ", text)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--show", action="store_true", help="print the misses")
    asyncio.run(main(parser.parse_args()))
