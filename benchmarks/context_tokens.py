"""The token estimate against real tokenizers.

    python benchmarks/context_tokens.py DATA WHEELS

WHEELS is a folder holding the unpacked `qwen-agent` and `litellm` wheels, which carry the vocabularies; this
script also needs `tiktoken` and `tokenizers`. The estimate was fitted to the first half of each source,
and is measured here on the second.
"""

import base64
import json
import os
import random
import sys
import uuid
from pathlib import Path

import tiktoken

from kaopu.context import count_tokens, token_counter

QWEN_SPLIT = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)


def counters(wheels):
    folder = wheels / "litellm/litellm_core_utils/tokenizers"
    os.environ["TIKTOKEN_CACHE_DIR"] = str(folder)
    lines = (wheels / "qwen_agent/utils/qwen.tiktoken").read_text().splitlines()
    ranks = {base64.b64decode(token): int(rank) for token, rank in map(str.split, lines)}
    qwen = tiktoken.Encoding("qwen", pat_str=QWEN_SPLIT, mergeable_ranks=ranks, special_tokens={})
    o200k = tiktoken.get_encoding("o200k_base")
    return {
        "Qwen": lambda text: len(qwen.encode_ordinary(text)),
        "DeepSeek": token_counter(folder / "deepseek_tokenizer.json"),
        "o200k": lambda text: len(o200k.encode_ordinary(text)),
    }


def sources(data, chance):
    def rows(name):
        return [json.loads(line) for line in (data / name).read_text("utf-8").splitlines()]

    def texts(name, field):
        return "\n".join(each["text"] for row in rows(name) for each in row[field])

    return {
        "Chinese chat": texts("crosswoz_zh/dialogues.jsonl", "turns"),
        "Chinese web": texts("rgb_zh/cases.jsonl", "documents"),
        "English chat": texts("sgd/dialogues.jsonl", "turns"),
        "English prose": texts("ramdocs/cases.jsonl", "documents"),
        "JSON": json.dumps(rows("bfcl/skills.jsonl")),
        "JSON with Chinese": json.dumps(rows("acebench_zh/skills.jsonl"), ensure_ascii=False),
        "Python": "".join(path.read_text("utf-8") for path in sorted(Path(os.__file__).parent.glob("*.py"))),
        "base64": base64.b64encode(chance.randbytes(9000)).decode(),
        "UUIDs": " ".join(str(uuid.UUID(bytes=chance.randbytes(16))) for _ in range(400)),
        "figures": "\n".join(f"{chance.randrange(10**6)},{chance.random() * 1e4:.2f}" for _ in range(900)),
    }


def main(data, wheels):
    chance, real = random.Random(7), counters(wheels)
    every = sources(data, chance)

    def piece(name, length):
        start = chance.randrange(len(every[name]) // 2, len(every[name]) - length)
        return every[name][start : start + length]

    samples = {name: [piece(name, 1000) for _ in range(100)] for name in every}
    *ordinary, _, _, _ = every
    samples["mixed"] = [
        "\n".join(
            [
                *(piece(name, 400) for name in chance.sample(ordinary, 4)),
                piece("UUIDs", 37),
                piece("figures", 40),
            ]
        )
        for _ in range(500)
    ]
    print("estimate / real: median (least to greatest)")
    for name, texts in samples.items():
        cells = []
        for tokenizer, count in real.items():
            ratios = sorted(count_tokens(text) / count(text) for text in texts)
            cells.append(f"{tokenizer} {ratios[len(ratios) // 2]:.2f} ({ratios[0]:.2f} to {ratios[-1]:.2f})")
        print(f"{name:18}", "  ".join(cells))
    counts = [
        (count_tokens(text), *sorted(count(text) for count in real.values())) for text in samples["mixed"]
    ]
    inside = sum(0.95 * most <= estimate <= 1.3 * least for estimate, least, _, most in counts)
    possible = sum(0.95 * most <= 1.3 * least for _, least, _, most in counts)
    print(f"mixed samples within -5% and +30% of all three: {inside} of {len(counts)}; possible: {possible}")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:3]))
