"""The sizes past which wsearch refuses at once, rather than running out of memory slowly."""

from wsearch.common.errors import InputError

COLUMNS = 4096
ROWS = 2_000_000_000  # Positions are 32-bit inside the engines.
LEVELS = 16_000_000  # Float32 holds every whole number up to 2^24.
VECTOR = 4096  # Numbers in one cell
LABELS = 2000  # Of a category target; each gets a column of probabilities.
TUNED_FEATURES = 300  # A local plane costs their number cubed.
CELL_CHARACTERS = 131_072  # Also the limit of Python's csv module
LINE_CHARACTERS = 16_000_000
CONDITION_CHARACTERS = 1_000_000
NESTING = 30  # Lists and records inside a cell. Arrow's files stop at 64.
K = 1_000_000
RESULT_CELLS = 500_000_000  # In one answer held in memory: 4 GB of numbers
MAGNITUDE = 1e100  # Of a value, weight or scale, so that its square is still a float64


def check(what: str, size: int, limit: int, advice: str = "") -> None:
    if size > limit:
        raise InputError(f"{what}: {size:,} is over the limit of {limit:,}. {advice}".strip())
