"""The example table. Its people are generated; none is real."""

import numpy as np
import pandas as pd


def example(n_rows: int = 5000, *, seed: int = 0) -> pd.DataFrame:
    """Make a table of generated adults to try things on.

    Args:
        n_rows: How many people.
        seed: The same seed always gives the same people.

    Returns:
        The columns id, sex, age (years), height (cm), weight (kg), smoker and systolic_bp (mmHg).

    Example:
        >>> wsearch.example(100).shape
        (100, 7)
    """
    rng = np.random.RandomState(seed)  # The legacy generator, whose numbers never change
    male = rng.rand(n_rows) < 0.49
    age = np.floor(18 + 68 * rng.beta(1.3, 1.9, n_rows))
    height = (
        np.where(male, 176.5, 163.0) - 0.08 * np.maximum(age - 40, 0) + rng.normal(0, 6.7, n_rows)
    )
    bmi = (26.8 - 0.003 * (age - 55) ** 2) * rng.lognormal(0, 0.15, n_rows)
    smoker = rng.rand(n_rows) < 0.13 + 0.06 * male - 0.0015 * (age - 45)
    pressure = (
        110 + 0.25 * (age - 18) + 0.004 * (age - 18) ** 2 + 0.9 * (bmi - 25) + 4 * male + 4 * smoker
    )
    pressure += rng.normal(0, 4 + 0.09 * age)
    return pd.DataFrame(
        {
            "id": np.arange(1, n_rows + 1),
            "sex": np.where(male, "male", "female"),
            "age": age.astype(np.int64),
            "height": height.round(1),
            "weight": (bmi * (height / 100) ** 2).round(1),
            "smoker": np.where(smoker, "yes", "no"),
            "systolic_bp": pressure.round().astype(np.int64),
        }
    )
