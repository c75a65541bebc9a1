"""What `tune` learns: how to find comparable rows, and how to adjust each for its differences."""
