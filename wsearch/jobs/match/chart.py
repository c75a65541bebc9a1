"""A picture of the balance before and after matching. Needs the `plot` extra."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from wsearch.common.errors import InputError, require_extra
from wsearch.common.files import replacing, reporting
from wsearch.jobs.match.balance import SMALL_SMD

_MOST_LINES = 40
_STYLE: Any = {"text.parse_math": False, "font.size": 9}


def draw_balance(balance: pd.DataFrame, path: Path) -> None:
    require_extra("plot", "matplotlib")
    import matplotlib.figure

    if (form := path.suffix[1:].lower()) not in ("png", "svg", "pdf"):
        raise InputError(f"Cannot tell the format of {path}. End its name in .png, .svg or .pdf.")
    sizes = balance[["smd_before", "smd_after"]].abs().reset_index()
    shown = sizes.loc[sizes.max(axis=1, numeric_only=True).nlargest(_MOST_LINES).index]
    shown = shown.sort_values("smd_before")
    lines, before, after = np.arange(len(shown)), shown["smd_before"], shown["smd_after"]
    with matplotlib.rc_context(_STYLE):
        figure = matplotlib.figure.Figure((7, 1.5 + 0.28 * len(shown)), layout="constrained")
        panel = figure.subplots()
        panel.axvline(SMALL_SMD, color="#94a3b8", linestyle="--", linewidth=1)
        panel.hlines(lines, before, after, color="#cbd5e1")
        panel.plot(before, lines, "o", color="#d97706", mfc="white", label="before", clip_on=False)
        panel.plot(after, lines, "o", color="#2563eb", label="after", clip_on=False)
        panel.set_yticks(lines, [name[:40] for name in shown["feature"]])
        panel.set(xlabel="absolute standardised mean difference", ylim=(-0.7, len(shown) - 0.3))
        panel.set_xlim(left=0)
        panel.spines[["top", "right"]].set_visible(False)
        part = f": the worst {len(shown)} of {len(sizes):,}" * (len(shown) < len(sizes))
        panel.set_title(f"Balance before and after matching{part}", loc="left", weight="bold")
        figure.legend(loc="outside upper right", ncols=2, frameon=False)
        with reporting(f"write {path}"), replacing(path) as file:
            figure.savefig(file, format=form, dpi=130)
