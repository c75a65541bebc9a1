"""The Numba engines. Importing Numba takes a while, so only the planner imports these, late."""
