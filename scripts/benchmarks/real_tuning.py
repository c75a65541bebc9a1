"""The half of `real` that the engines may be tuned on."""

from .real import compare_tuning as main

__all__ = ["main"]
