"""Sixteen real tables, chosen by their shapes before any was timed.

The engines are tuned on one half, which `scripts/benchmark real_tuning` runs alone. The other
half is held back, to show what a user's own table can expect.
"""

from . import tables
from .search import compare

MOST_ROWS, MOST_QUERIES = 300_000, 10_000

# The package, the table and, unless all its numbers are used, the columns
TUNING = [
    ("openintro", "mlb_players_18"),
    ("gapminder", "gapminder"),
    ("modeldata", "cells"),
    ("dplyr", "storms", "year lat long wind pressure"),
    ("nycflights13", "weather", "temp dewp humid wind_dir wind_speed visib"),
    ("AER", "CPS1988"),
    ("ggplot2", "diamonds"),
    ("nycflights13", "flights"),
]
HELD_BACK = [
    ("wooldridge", "beauty"),
    ("openintro", "mlb_teams"),
    ("ISLR", "Caravan"),
    ("wooldridge", "k401ksubs"),
    ("fpp2", "elecdemand"),
    ("ggplot2movies", "movies"),
    ("dslabs", "movielens"),
    ("causaldata", "mortgages"),
]


def cases(half):
    """A fifth of each table's rows are taken out to be the queries."""
    for package, name, *columns in half:
        values = tables.numbers_of(package, name, *columns)[: MOST_ROWS + MOST_QUERIES]
        yield name, values, min(len(values) // 5, MOST_QUERIES)


def compare_tuning():
    compare("Real tables that we tuned on", cases(TUNING))


def main():
    compare_tuning()
    compare("Real tables that were held back", cases(HELD_BACK))
