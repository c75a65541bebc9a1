"""A picture of the balance before and after matching. Needs the `plot` extra."""

from pathlib import Path

import numpy as np
import pandas as pd

from wsearch.common.figures import drawing
from wsearch.jobs.match.balance import SMALL_SMD

_MOST_LINES = 40


def draw_balance(balance: pd.DataFrame, path: Path) -> None:
    sizes = balance[["smd_before", "smd_after"]].abs().reset_index()
    shown = sizes.loc[sizes.max(axis=1, numeric_only=True).nlargest(_MOST_LINES).index]
    shown = shown.sort_values("smd_before")
    lines, before, after = np.arange(len(shown)), shown["smd_before"], shown["smd_after"]
    with drawing(path, (7, 1.5 + 0.28 * len(shown)), dpi=130) as figure:
        panel = figure.subplots()
        panel.axvline(SMALL_SMD, color="#94a3b8", linestyle="--", linewidth=1)
        panel.hlines(lines, before, after, color="#cbd5e1")
        panel.plot(before, lines, "o", color="#d97706", mfc="white", label="before", clip_on=False)
        panel.plot(after, lines, "o", color="#2563eb", label="after", clip_on=False)
        panel.set_yticks(lines, [name[:40] for name in shown["feature"]])
        panel.set(xlabel="absolute standardised mean difference", ylim=(-0.7, len(shown) - 0.3))
        panel.set_xlim(left=0)
        part = f": the worst {len(shown)} of {len(sizes):,}" * (len(shown) < len(sizes))
        panel.set_title(f"Balance before and after matching{part}")
        figure.legend(loc="outside upper right", ncols=2)
