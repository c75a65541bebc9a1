"""The public `Index`, which composes tables, the space, the engines, prediction and storage."""
