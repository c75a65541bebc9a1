"""Runs the loops of `engines.compiled` as machine code, without importing Numba.

A child process compiles a module of loops once, `cache` keeps its object code, and `loader` links
that into this process with llvmlite.
"""
