"""`compile`, for images and read-only installs."""

from pathlib import Path

from wsearch.common.files import reporting
from wsearch.engines.native import cache, loader


def compile() -> Path:
    """Compile the search loops for this processor now. Otherwise the first large job does.

    Returns:
        The folder that holds them. `NUMBA_CACHE_DIR` chooses where that is.

    Example:
        >>> wsearch.compile().is_dir()
        True
    """
    with reporting(f"write to {cache.folder()}"):
        loader.compile_all()
    return cache.folder()
