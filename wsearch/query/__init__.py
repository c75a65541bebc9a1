"""One checked `Request` from a caller's values, weights and conditions."""
