"""Charts as inline SVG and HTML, so that a report is one file that needs no script."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from html import escape

_WIDTH, _HEIGHT, _LEFT, _RIGHT, _TOP, _BOTTOM = 420, 210, 52, 18, 14, 40


def bars(title: str, rows: Mapping[str, tuple[Mapping[str, float], str]], full: float | None = None) -> str:
    """For each label, the lengths of a stacked bar by series, and a note for its end."""
    if not rows:
        return ""
    full = full or max(sum(parts.values()) for parts, _ in rows.values()) or 1
    lines = []
    for label, (parts, note) in rows.items():
        pieces = "".join(
            f'<i class="{_tone(name, at)}" style="width:{100 * size / full:.1f}%" title="{escape(name)}"></i>'
            for at, (name, size) in enumerate(parts.items())
            if size
        )
        name = escape(label)
        lines.append(f'<span title="{name}">{name}</span><div>{pieces}</div><small>{escape(note)}</small>')
    return _figure(title, f'<div class="bars">{"".join(lines)}</div>', list(next(iter(rows.values()))[0]))


def lines(
    title: str,
    xs: Sequence[float],
    series: Mapping[str, Sequence[float | None]],
    *,
    axis: str,
    percent: bool = False,
    band: Sequence[Sequence[float]] = (),
    knee: float | None = None,
) -> str:
    if not (values := [y for ys in series.values() for y in ys if y is not None]):
        return ""
    top = max(1, *values) if percent else _round_up(max(values))
    low, span, floor = min(xs), max(xs) - min(xs), _HEIGHT - _BOTTOM

    def x(value: float) -> float:
        return round(_LEFT + 10 + (_WIDTH - _LEFT - _RIGHT - 20) * ((value - low) / span if span else 0.5), 1)

    def y(value: float) -> float:
        return round(floor - (floor - _TOP) * value / top, 1)

    parts = []
    for tick in (0, top / 2, top):
        parts.append(f'<path class="grid" d="M{_LEFT} {y(tick)}H{_WIDTH - _RIGHT}"/>')
        label = f"{tick:.0%}" if percent else f"{tick:g}"
        parts.append(f'<text x="{_LEFT - 6}" y="{y(tick) + 4}" text-anchor="end">{label}</text>')
    clear = 0.0
    for value in sorted(xs):
        if x(value) >= clear:
            parts.append(f'<text x="{x(value)}" y="{floor + 16}" text-anchor="middle">{value:g}</text>')
            clear = x(value) + 26
    parts.append(
        f'<text x="{x(low + span / 2)}" y="{_HEIGHT - 4}" text-anchor="middle">{escape(axis)}</text>'
    )
    if band:
        edges = [[f"{x(at)},{y(ends[side])}" for at, ends in zip(xs, band, strict=True)] for side in (0, 1)]
        parts.append(f'<polygon class="band" points="{" ".join(edges[0] + edges[1][::-1])}"/>')
    if knee is not None:
        parts.append(f'<path class="knee" d="M{x(knee)} {_TOP}V{floor}"/>')
        parts.append(f'<text x="{x(knee)}" y="{_TOP - 4}" text-anchor="middle">knee</text>')
    for at, (name, ys) in enumerate(series.items()):
        points = [(x(a), y(b), b) for a, b in zip(xs, ys, strict=True) if b is not None]
        dots = "".join(
            f'<circle cx="{a}" cy="{b}" r="3"><title>{v:.4g}</title></circle>' for a, b, v in points
        )
        path = " ".join(f"{a},{b}" for a, b, _ in points)
        parts.append(f'<g class="{_tone(name, at)}"><polyline points="{path}"/>{dots}</g>')
    svg = f'<svg viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" aria-label="{escape(title)}">{"".join(parts)}</svg>'
    return _figure(title, svg, list(series))


def _figure(title: str, body: str, names: Sequence[str]) -> str:
    keys = (f'<span><i class="{_tone(name, at)}"></i>{escape(name)}</span>' for at, name in enumerate(names))
    legend = f'<p class="legend">{"".join(keys)}</p>' if len(names) > 1 else ""
    return f"<figure><figcaption>{escape(title)}</figcaption>{body}{legend}</figure>"


def _tone(name: str, at: int) -> str:
    tones = {"passed": "good", "recovered": "good", "degraded": "fair", "failed": "bad", "over": "bad"}
    return tones.get(name, "second" if at else "first")


def _round_up(value: float) -> float:
    if value <= 0:
        return 1
    unit = 10.0 ** math.floor(math.log10(value))
    return next(step * unit for step in (1, 2, 3, 4, 6, 8, 10) if step * unit >= value)
