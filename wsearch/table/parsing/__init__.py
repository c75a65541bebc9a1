"""The text of cells to numbers and dates."""
