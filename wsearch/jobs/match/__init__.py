"""Pair cases with controls. Start reading at `run.py`, and then `optimal.py`."""
