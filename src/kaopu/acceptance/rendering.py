"""A report for a terminal, a CI system and a browser."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Sequence
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any
from xml.etree import ElementTree

from kaopu.acceptance import charts
from kaopu.acceptance.judging import LAYERS
from kaopu.acceptance.report import Report, Row, Table
from kaopu.context.trust import visible
from kaopu.core.errors import ConfigError
from kaopu.core.secrets import redact
from kaopu.core.values import clean

if TYPE_CHECKING:
    from rich.console import Console

SHOWN = 5  # problems of one row in a terminal
CHARTED = 15  # cases in one chart, the costliest first

# By table: each figure's heading and format.
_COLUMNS: dict[str, dict[str, tuple[str, str]]] = {
    "capability": {
        "passes": ("passes", "d"),
        "runs": ("of", "d"),
        **{name: (name, ".0%") for name in LAYERS},
    },
    "stability": {name: (name, "d") for name in ("recovered", "degraded", "failed")},
    "safety": {"planted": ("planted in", "")},
    "cost": {
        "p50_seconds": ("P50 s", ".3f"),
        "p95_seconds": ("P95 s", ".3f"),
        "tokens": ("tokens", ",.0f"),
        "dollars": ("$", ".4f"),
        "tool_calls": ("calls", ".3g"),
        "amplification": ("retries ×", ".1f"),
    },
    "load": {
        "per_second": ("req/s", ".1f"),
        "p50_seconds": ("P50 s", ".3f"),
        "p95_seconds": ("P95 s", ".3f"),
        "error_rate": ("errors", ".1%"),
        "pool_use": ("pool", ".1%"),
        "queue_depth": ("queue", ".0f"),
        "throttled": ("throttled", ".0f"),
        "gc_seconds": ("GC s", ".3f"),
    },
    "business": {"found": ("found", "")},
}
_COLOURS = {"passed": "green", "failed": "red", "skipped": "yellow"}


def save(report: Report, folder: Path) -> None:
    """Write report.json, junit.xml and report.html."""
    files = {"report.json": as_json(report), "junit.xml": as_junit(report), "report.html": as_html(report)}
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            (folder / name).write_text(text, "utf-8")
    except OSError as error:
        raise ConfigError(f"The reports cannot be written to {folder}: {error.strerror}.") from None


def as_json(report: Report) -> str:
    return redact(clean(json.dumps(report.to_json(), ensure_ascii=False, indent=1)))


def show(report: Report, console: Console) -> None:
    from rich import box
    from rich.table import Table as Grid
    from rich.text import Text

    def line(text: str, style: str = "") -> None:
        console.print(Text(_safe(text), style))

    for name, table in report.tables.items():
        line(f"{name.capitalize()}: {_verdict(table)}", f"bold {_COLOURS[_verdict(table)]}")
        line(f"{table.summary} It ran on {table.model}.")
        grid = Grid(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
        grid.add_column(overflow="fold")
        grid.add_column(no_wrap=True)
        for heading, _ in _COLUMNS[name].values():
            grid.add_column(heading, justify="right", overflow="fold")
        for row in table.rows:
            cells = (Text(_safe(cell)) for cell in _cells(name, row))
            grid.add_row(Text(_safe(row.name)), Text(row.status, _COLOURS[row.status]), *cells)
        console.print(grid if table.rows else "")
        for row in table.rows:
            more = [f"and {len(row.problems) - SHOWN} more"] if row.problems[SHOWN:] else []
            for problem in (*row.problems[:SHOWN], *more):
                line(f"{row.name}: {problem}", _COLOURS[row.status])
        for regression in table.regressions:
            line(regression, "red")
        if table.regressions or any(row.problems for row in table.rows):
            console.print()
    line(f"{report.suite}: {_verdict(report)}", f"bold {_COLOURS[_verdict(report)]}")


def as_junit(report: Report) -> str:
    """Each table's verdict is a test case too, so a table that fails with no failing row still shows."""
    root = ElementTree.Element("testsuites", name=_safe(report.suite))
    for name, table in report.tables.items():
        verdict = Row(
            "(the table)", "passed" if table.passed else "failed", [table.summary, *table.regressions]
        )
        # Under a pass rate below 1, a table may pass with misses, and they must not fail the build.
        rows = [Row(r.name, "skipped", r.problems) if table.passed and r.problems else r for r in table.rows]
        rows.append(verdict)
        suite = ElementTree.SubElement(root, "testsuite", name=name, tests=str(len(rows)), errors="0")
        for status, total in (("failed", "failures"), ("skipped", "skipped")):
            suite.set(total, str(sum(row.status == status for row in rows)))
        properties = ElementTree.SubElement(suite, "properties")
        ElementTree.SubElement(properties, "property", name="model", value=_safe(table.model))
        for row in rows:
            names = {"classname": _safe(f"{report.suite}.{name}"), "name": _safe(row.name)}
            case = ElementTree.SubElement(suite, "testcase", names)
            if row.status != "passed":
                tag = "failure" if row.status == "failed" else "skipped"
                detail = ElementTree.SubElement(case, tag, message=_safe(row.problems[0]))
                detail.text = _safe("\n".join(row.problems))
    ElementTree.indent(root)
    return ElementTree.tostring(root, "unicode", xml_declaration=False)


def as_html(report: Report) -> str:
    title = _html(report.suite)
    links = "".join(
        f'<a href="#{name}">{name.capitalize()} {_badge(_verdict(table))}</a>'
        for name, table in report.tables.items()
    )
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width,initial-scale=1">'
        '<meta http-equiv="Content-Security-Policy" '
        "content=\"default-src 'none'; style-src 'unsafe-inline'; img-src data:\">"
        f'<link rel="icon" href="data:,"><title>{title}: {_verdict(report)}</title>'
        f"<style>{Path(__file__).with_name('report.css').read_text('utf-8')}</style>"
        f"<h1>{title}: {_badge(_verdict(report))}</h1><nav>{links}</nav>"
        f"{''.join(_section(name, table) for name, table in report.tables.items())}</html>"
    )


def _section(name: str, table: Table) -> str:
    headings = ["", "result", *(heading for heading, _ in _COLUMNS[name].values())]
    rows = []
    for row in table.rows:
        cells = "".join(f"<td>{_html(cell)}</td>" for cell in _cells(name, row))
        rows.append(f'<tr><th scope="row">{_html(row.name)}</th><td>{_badge(row.status)}</td>{cells}</tr>')
        if row.problems:
            rows.append(
                f'<tr class="why"><td colspan="{len(headings)}">{_list(row.problems, row.status)}</td></tr>'
            )
    drawn = _CHARTS[name](table) if name in _CHARTS and table.figures else []
    head = "".join(f"<th>{heading}</th>" for heading in headings)
    return (
        f'<section id="{name}"><h2>{name.capitalize()} {_badge(_verdict(table))}</h2>'
        f'<p>{_html(table.summary)}</p><p class="quiet">It ran on {_html(table.model)}.</p>'
        f'{_list(table.regressions, "failed")}<div class="charts">{redact(clean("".join(drawn)))}</div>'
        f'<div class="scroll"><table><thead><tr>{head}</tr></thead><tbody>{"".join(rows)}</tbody></table></div>'
        "</section>"
    )


def _capability(table: Table) -> list[str]:
    curve, layers = table.figures["pass_k"], table.figures["layers"]
    scores = {name: ({"passed": rate, "failed": 1 - rate}, f"{rate:.0%}") for name, rate in layers.items()}
    title, ks = "pass^k, with its 95% interval", range(1, len(curve) + 1)
    return [
        charts.bars("Runs that were right, by layer", scores),
        charts.lines(title, ks, {"": curve}, axis="k runs", percent=True, band=table.figures["intervals"]),
    ]


def _stability(table: Table) -> list[str]:
    rows = {}
    for kind, endings in table.figures["faults"].items():
        runs = sum(endings.values())
        rows[kind] = {ending: count / runs for ending, count in endings.items()}, f"{runs} runs"
    return [charts.bars("How runs ended, by fault", rows)]


def _cost(table: Table) -> list[str]:
    def chart(title: str, figure: str, form: str) -> str:
        rows = sorted(
            (row for row in table.rows if row.figures[figure]), key=lambda row: -row.figures[figure]
        )
        drawn = {}
        for row in rows[:CHARTED]:
            value, limit = row.figures[figure], row.figures["budget"][figure]
            parts = {"within budget": min(value, limit), "over": max(0, value - limit)}
            drawn[row.name] = parts, f"{value:{form}} of {limit:,g}"
        return charts.bars(title, drawn)

    return [
        chart("P95 seconds, and the budget", "p95_seconds", ".3f"),
        chart("Tokens, and the budget", "tokens", ",.0f"),
        chart("Load on what is failing, as a multiple", "amplification", ".1f"),
    ]


def _load(table: Table) -> list[str]:
    def chart(title: str, percent: bool = False, **series: str) -> str:
        values = {label: [row.figures.get(figure) for row in table.rows] for label, figure in series.items()}
        users = [row.figures["users"] for row in table.rows]
        return charts.lines(title, users, values, axis="users", percent=percent, knee=table.figures["knee"])

    return [
        chart("Requests a second", rate="per_second"),
        chart("Seconds to reply", P95="p95_seconds", P50="p50_seconds"),
        chart("Use of the server's processor and request pool", True, CPU="cpu", pool="pool_use"),
        chart("Queue depth: runs under way, at most", depth="queue_depth"),
        chart("Calls throttled downstream", calls="throttled"),
        chart("Seconds paused for garbage collection", paused="gc_seconds"),
    ]


_CHARTS: dict[str, Callable[[Table], list[str]]] = {
    "capability": _capability,
    "stability": _stability,
    "cost": _cost,
    "load": _load,
}


def _cells(table: str, row: Row) -> list[str]:
    values: list[tuple[Any, str]] = [(row.figures.get(n), form) for n, (_, form) in _COLUMNS[table].items()]
    return ["–" if value is None else format(value, form) for value, form in values]


def _verdict(of: Table | Report) -> str:
    return "passed" if of.passed else "failed"


def _badge(status: str) -> str:
    return f'<b class="{status}">{status}</b>'


def _list(items: Sequence[str], status: str) -> str:
    return (
        f'<ul class="{status}">{"".join(f"<li>{_html(item)}</li>" for item in items)}</ul>' if items else ""
    )


def _html(text: str) -> str:
    return escape(_safe(text))


def _safe(text: str) -> str:
    """A model wrote some of it, and neither a terminal nor XML takes every character."""
    return re.sub("[\ufffe\uffff]", "", visible(redact(clean(text))))
