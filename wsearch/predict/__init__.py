"""Neighbours to predictions: kernels, settings and intervals. Arrays only."""
