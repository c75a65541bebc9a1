"""Neighbours to predictions: kernels, settings, intervals and learned weights. Arrays only."""
