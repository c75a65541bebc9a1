"""One reader for each sort of source. `table.read` chooses among them."""
