"""The stored rows: searching them, and adding and removing some."""
