"""Runs the loops of `engines.compiled` as machine code, without importing Numba.

A child process compiles a module of loops once, `cache` keeps its object code, and `loader` links
that into this process with llvmlite.
"""

from typing import Any

linked: dict[str, Any] = {}  # The loaded modules, each with the engine that owns its code
