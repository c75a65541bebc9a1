"""The routes that only the page uses. They take a search as it was typed."""
