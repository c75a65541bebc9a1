"""Column kinds, scaling and weights: the one definition of distance."""
