"""Files and frames to typed cells, and back."""
