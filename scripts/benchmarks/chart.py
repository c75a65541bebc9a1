"""Draws docs/speed.png from the search tables in docs/performance.md."""

import re
from pathlib import Path

from matplotlib.figure import Figure

DOCS = Path(__file__).parents[2] / "docs"
GROUPS = {
    "Real tables that were held back": "#0d9488",
    "Real tables that we tuned on": "#5eead4",
    "Generated tables of 3 to 8 columns": "#2563eb",
    "Generated tables of 9 to 384 columns": "#7c3aed",
}


def main():
    text, figure = (DOCS / "performance.md").read_text(), Figure((8, 7), layout="constrained")
    panel, labels = figure.subplots(), []
    for title, colour in GROUPS.items():
        table = text.split(f"### {title}")[1].split("###")[0]
        rows = re.findall(
            r"^\| ([^*|]+) \|.*\| ([^|]+) \| [^|]+ \| ([\d.]+)x \|$", table, re.MULTILINE
        )
        places = range(len(labels), len(labels) + len(rows))
        bars = panel.barh(places, [float(ratio) for *_, ratio in rows], color=colour, label=title)
        panel.bar_label(
            bars, [f"{float(ratio):.1f}x {peer}" for _, peer, ratio in rows], padding=3, fontsize=8
        )
        labels += [case for case, *_ in rows]
    panel.axvline(1, color="black", linewidth=0.8)
    panel.set_yticks(range(len(labels)), labels, fontsize=8)
    panel.set_title("Speed-up over the fastest exact peer (k = 10, one thread)", loc="left")
    panel.margins(x=0.2)
    panel.invert_yaxis()
    panel.spines[["top", "right"]].set_visible(False)
    panel.legend(frameon=False, fontsize=8, loc="upper right")
    figure.savefig(DOCS / "speed.png", dpi=110)
