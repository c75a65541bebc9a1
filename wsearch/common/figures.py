"""A matplotlib figure in the project's style, saved to a file. Needs the `plot` extra."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

lazy from matplotlib import rc_context
lazy from matplotlib.figure import Figure

from wsearch.common.errors import InputError, require_extra
from wsearch.common.files import replacing, reporting

_STYLE: Any = {
    "text.parse_math": False,  # A column may be called "$ per $".
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titleweight": "bold",
    "legend.frameon": False,
    "font.size": 9,
}


@contextmanager
def drawing(path: Path, inches: tuple[float, float], dpi: int) -> Iterator[Any]:
    """An empty figure, which is written to `path` at the end."""
    require_extra("plot", "matplotlib")
    if (form := path.suffix[1:].lower()) not in ("png", "svg", "pdf"):
        raise InputError(f"Cannot tell the format of {path}. End its name in .png, .svg or .pdf.")
    with rc_context(_STYLE):
        yield (figure := Figure(inches, layout="constrained"))
        with reporting(f"write {path}"), replacing(path) as file:
            figure.savefig(file, format=form, dpi=dpi)
