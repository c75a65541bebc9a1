"""Files to frames and back, cells to numbers and dates, and conditions to row masks."""
