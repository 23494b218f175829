"""How well recitations are graded: python benchmarks/recite.py DATA_FOLDER [--part tuning]

A third of each data set, and one random seed, were used while writing the grader. The rest is reported.
"""

from __future__ import annotations

import argparse
import json
import random
from pathlib import Path

from kaopu.apps.recite import curriculum, grade
from kaopu.apps.recite.grading.characters import heard, unit
from kaopu.apps.recite.grading.tokens import tokenize
from kaopu.apps.recite.library.texts import letters


def rows(path, part):
    lines = path.read_text("utf-8").splitlines()
    return [
        json.loads(line) for n, line in enumerate(lines) if part in ("all", "rest" if n % 3 else "tuning")
    ]


def recogniser(folder, part):
    pairs = rows(folder / "asr/aishell_pairs.jsonl", part)
    for mode in ("written", "spoken"):
        yield (
            f"correct readings that pass, {mode}",
            [grade(p["reference"], p["hypothesis"], mode).passed for p in pairs],
        )


def chance(seed):
    """The price of forgiving sounds: how often one character of the library is taken for another."""
    rng, everything = random.Random(seed), letters("".join(text.body for text in curriculum().values()))
    pairs = (rng.choices(everything, k=2) for _ in range(100_000))
    yield (
        "a random character passes as a homophone",
        [bool(unit(a, True) & heard(b)) for a, b in pairs if a != b],
    )


def spelling(folder, part):
    for name in ("sighan13", "sighan15"):
        located, sound, shape = [], [], []
        for row in rows(folder / f"spelling/{name}.jsonl", part):
            found = grade(row["reference"], row["written"], "written").errors
            for error in row["errors"]:
                hit = next(
                    (e for e in found for start, end in e.spans if start <= error["index"] < end), None
                )
                located.append(bool(hit))
                if hit:
                    sound.append(hit.sounds_alike == bool(error["sound"]))
                    shape.append(hit.looks_alike == bool(error["shape"]))
        yield f"{name}: located", located
        yield f"{name}: sound label agrees", sound
        yield f"{name}: shape label agrees", shape


def mistakes(lines, rng):
    """Each is (name, kind, the lines as recited, the first and last character that it concerns)."""
    sounds = set().union(*(unit(char, True) for char in "".join(lines)))
    foreign = [
        char
        for char in "猫狗桌椅票饼熊猪狼鸡街蓝跑跳爬穿冷甜苹咖啡港铁窝妞囧嫩内给贼"
        if not unit(char, True) & sounds
    ]
    foreign = foreign or ["咖"]
    starts = [sum(map(len, lines[:n])) for n in range(len(lines) + 1)]

    def edit(n, at, size, new):
        return [*lines[:n], lines[n][:at] + new + lines[n][at + size :], *lines[n + 1 :]]

    n = rng.choice([n for n, line in enumerate(lines) if len(line) >= 3])
    at = rng.randrange(len(lines[n]) - 1)
    here = starts[n] + at
    yield "wrong character", "wrong", edit(n, at, 1, rng.choice(foreign)), here, here
    yield "two wrong characters", "wrong", edit(n, at, 2, "".join(rng.choices(foreign, k=2))), here, here + 1
    yield "missing character", "missing", edit(n, at, 1, ""), here, here
    yield "extra character", "extra", edit(n, at + 1, 0, rng.choice(foreign)), here, here
    yield "missing line", "missing", lines[:n] + lines[n + 1 :], starts[n], starts[n + 1] - 1
    if not unit(lines[n][at], True) & unit(lines[n][at + 1], True):
        yield "swapped characters", "order", edit(n, at, 2, lines[n][at : at + 2][::-1]), here, here + 1
    n = rng.choice([n for n in range(len(lines) - 1) if lines[n] != lines[n + 1]])
    cut = [*lines[:n], lines[n][:-1] + lines[n + 1][1:], *lines[n + 2 :]]
    yield "gap across lines", "missing", cut, starts[n + 1] - 1, starts[n + 1]
    for name, other in (
        ("swapped lines", n + 1),
        ("distant lines swapped", rng.randrange(n + 1, len(lines))),
    ):
        swapped = list(lines)
        swapped[n], swapped[other] = lines[other], lines[n]
        if swapped != lines:
            yield name, "order", swapped, starts[n], starts[other + 1] - 1


def is_right(errors, kind, first, last, tokens, said):
    """One error, of that kind, in that place. Where the text repeats, any place that gives the same words is right."""
    if [error.kind for error in errors] != [kind]:
        return False
    start, end = (
        tokens.lines[line - 1].start + place - 1
        for line, place in zip(errors[0].lines, errors[0].places, strict=True)
    )
    if kind == "missing":
        return tokens.text([*range(start), *range(end + 1, len(tokens))]) == said
    if kind == "order":
        return (tokens.line_of[start], tokens.line_of[end]) == (tokens.line_of[first], tokens.line_of[last])
    return (start, end) == (first, last)


def injected(seed, rounds, show=False):
    rng, results = random.Random(seed), {}
    for text in list(curriculum().values()) * rounds:
        tokens = tokenize(text.body)
        lines = [tokens.text(line) for line in tokens.lines]
        for name, kind, said, first, last in mistakes(lines, rng):
            for mode, joint in (("written", "，"), ("spoken", "")):
                errors = grade(text, joint.join(said), mode).errors
                right = is_right(errors, kind, first, last, tokens, "".join(said))
                results.setdefault(name, []).append(right)
                if show and not right:
                    print(
                        text.id,
                        mode,
                        name,
                        first,
                        last,
                        [(e.kind, e.expected[:14], e.actual[:14], e.position) for e in errors],
                    )
    yield from results.items()
    yield "all injected mistakes", [right for listed in results.values() for right in listed]


def neighbours(seed, rounds):
    rng, both = random.Random(seed), []
    for text in list(curriculum().values()) * rounds:
        tokens = tokenize(text.body)
        lines = [tokens.text(line) for line in tokens.lines]
        n = rng.choice([n for n in range(len(lines) - 1) if min(map(len, lines[n : n + 2])) >= 3])
        said = [*lines[:n], lines[n][:-1] + "咖", *lines[n + 2 :]]
        for mode, joint in (("written", "，"), ("spoken", "")):
            errors = grade(text, joint.join(said), mode).errors
            both.append(
                [(e.kind, e.expected) for e in errors] == [("wrong", lines[n][-1]), ("missing", lines[n + 1])]
            )
    yield "a wrong character and the next line missing", both


def omissions(seed, rounds):
    rng, failed = random.Random(seed), []
    for text in list(curriculum().values()) * rounds:
        whole = letters(text.body)
        fifth = -(-len(whole) // 5)
        at = rng.randrange(len(whole) - fifth + 1)
        for gone in (set(range(at, at + fifth)), set(rng.sample(range(len(whole)), fifth))):
            said = "".join(char for n, char in enumerate(whole) if n not in gone)
            failed += [not grade(text, said, mode).passed for mode in ("spoken", "written")]
    yield "a fifth left out fails", failed


def hesitations(seed, rounds):
    rng = random.Random(seed)
    results = {}
    for text in list(curriculum().values()) * rounds:
        tokens = tokenize(text.body)
        lines = [tokens.text(line) for line in tokens.lines]
        n = rng.choice([n for n, line in enumerate(lines) if len(line) >= 3])
        added = {
            "announcement": (0, f"{text.title}{text.dynasty}{text.author}"),
            "filler": (n, rng.choice(["嗯", "呃那个", "嗯嗯"])),
            "restart": (n, lines[n][: rng.randint(1, len(lines[n]))]),
            "self-correction": (n, lines[n][:-1] + "咖" + rng.choice(["", "不对"])),
        }
        for name, (at, words) in added.items():
            clean = not grade(text, "".join([*lines[:at], words, *lines[at:]])).errors
            results.setdefault(f"no error for: {name}", []).append(clean)
    yield from results.items()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--part", choices=["tuning", "rest", "all"], default="rest")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    folder, tuning = options.data / "apps", options.part == "tuning"
    seed = 0 if tuning else 1
    for name, results in [
        *recogniser(folder, options.part),
        *chance(seed),
        *spelling(folder, options.part),
        *injected(seed, options.rounds, show=tuning),
        *neighbours(seed, options.rounds),
        *omissions(seed, options.rounds),
        *hesitations(seed, options.rounds),
    ]:
        print(f"{name:44} {sum(results) / len(results):7.2%} of {len(results):,}")


if __name__ == "__main__":
    main()
