"""Predict blank cells from the rest of their rows. Start reading at `run.py`."""
