"""Draw the side-by-side tables of docs/benchmarks.md, so that each figure is written in one place.

uv run --no-project --with matplotlib python benchmarks/plots.py
"""

import re
from pathlib import Path

import matplotlib.pyplot as plt

DOCS = Path(__file__).parents[1] / "docs"
PLOTS = {
    "sqlite": ("The runtime beside its peers", 4),
    "postgres": ("PostgreSQL", 2),
}  # a section, and its rows
FRAMEWORKS = {"kaopu", "LangGraph", "OpenAI Agents", "Agno", "DBOS"}


def rows_of(section):
    """Each row of the section's first table, as its title and each framework's figure."""
    text = (DOCS / "benchmarks.md").read_text("utf-8").split(f"\n## {section}\n")[1]
    lines = re.search(r"(^\|.*\n)+", text, re.M)[0].splitlines()
    header, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in lines)
    for row in rows:
        yield (
            row[0],
            {name: cell for name, cell in zip(header, row, strict=True) if name in FRAMEWORKS and cell},
        )


def draw(name, section, count):
    figure, panels = plt.subplots(count // 2, 2, figsize=(9, 1.05 * count), layout="constrained")
    for panel, (title, figures) in zip(panels.flat, rows_of(section), strict=False):
        sizes = [float(cell.replace(",", "")) for cell in figures.values()]
        colours = ["#1f6f5c" if framework == "kaopu" else "#b4b9bf" for framework in figures]
        panel.bar_label(panel.barh(list(figures), sizes, color=colours), list(figures.values()), padding=3)
        better = "more" if title.startswith("Runs") else "less"
        panel.set_title(f"{title}\n({better} is better)", loc="left", fontsize=9.5)
        panel.set(xticks=[], xlim=(0, 1.15 * max(sizes)))
        panel.invert_yaxis()
        panel.spines[["top", "right", "bottom"]].set_visible(False)
    figure.savefig(DOCS / "images" / f"{name}.png", dpi=110, metadata={"Software": None})


if __name__ == "__main__":
    for name, (section, count) in PLOTS.items():
        draw(name, section, count)
