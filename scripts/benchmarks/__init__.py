"""Benchmarks of wsearch beside its peers. Run them with scripts/benchmark."""
