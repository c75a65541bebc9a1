"""How good tuned predictions are, beside grid-searched k-NN and gradient boosting."""

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.metrics import log_loss, root_mean_squared_error
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler

import wsearch

from . import tables
from .harness import geometric_mean, heading, row

N_SPLITS = 5
MOST_ROWS = 25_000
_GRID = {"n_neighbors": [1, 3, 5, 8, 12, 20, 35, 60], "weights": ["uniform", "distance"]}
_NUMBERS = make_column_selector(dtype_include="number")
_OTHERS = make_column_selector(dtype_exclude="number")


def splits(package, name, target, leaks):
    """80/20 splits, of the columns that wsearch takes by default, so that all see the same."""
    frame = tables.real(package, name).drop(columns=leaks.split()).dropna(subset=target)
    index = wsearch.build(frame, target=target)
    frame = index.records[[*index.features, target]]
    for column in frame.select_dtypes(["datetime", "datetimetz"]):
        frame[column] = frame[column].astype("int64").astype(float)
    for seed in range(N_SPLITS):
        sample = frame.sample(min(len(frame), MOST_ROWS), random_state=seed)
        yield train_test_split(sample, test_size=0.2, random_state=seed)


def grid_searched(model, scoring, train, test, target):
    """The fitted search, and the test rows as it takes them."""
    encode = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), _NUMBERS),
        (OneHotEncoder(handle_unknown="ignore", max_categories=100, sparse_output=False), _OTHERS),
    )
    rows = encode.fit_transform(train.drop(columns=target))
    search = GridSearchCV(model, _GRID, scoring=scoring, cv=3).fit(rows, train[target])
    return search, encode.transform(test)


def peer_errors(train, test, target):
    search, queries = grid_searched(
        KNeighborsRegressor(), "neg_mean_squared_error", train, test, target
    )
    codes = OrdinalEncoder(
        handle_unknown="use_encoded_value", unknown_value=np.nan, max_categories=250
    )
    encode = make_column_transformer(("passthrough", _NUMBERS), (codes, _OTHERS))
    rows = encode.fit_transform(train.drop(columns=target))
    is_code = np.arange(rows.shape[1]) >= len(_NUMBERS(train.drop(columns=target)))
    boosting = HistGradientBoostingRegressor(categorical_features=is_code, random_state=0)
    guesses = (
        search.predict(queries),
        boosting.fit(rows, train[target]).predict(encode.transform(test)),
    )
    return [root_mean_squared_error(test[target], guess) for guess in guesses]


def our_errors(train, test, target):
    """Untuned and tuned RMSE, and the tuned predictions with whether their intervals held."""
    index = wsearch.build(train, features=train.columns.drop(target), target=target)
    untuned = index.predict(test)
    index.tune()
    tuned = index.predict(test, interval=0.9)
    tuned["held"] = test[target].between(tuned["_lower"], tuned["_upper"])
    return [
        root_mean_squared_error(test[target], each["_prediction"]) for each in (untuned, tuned)
    ], tuned


def regression(title, cases):
    heading(
        title,
        "Table",
        "Rows",
        "Over k-NN",
        "Over boosting",
        "Over untuned (worst split)",
        "Coverage",
        "Worst fifth",
    )
    over_knn, over_boosting = [], []
    for case in cases:
        errors, predictions = [], []
        for train, test in splits(*case):
            ours, tuned = our_errors(train, test, case[2])
            errors.append([*peer_errors(train, test, case[2]), *ours])
            predictions.append(tuned)
        ratios = np.array(errors)[:, 3:] / np.array(errors)[:, :3]
        knn, boosting, untuned = map(geometric_mean, ratios.T)
        over_knn.append(knn)
        over_boosting.append(boosting)
        pooled = pd.concat(predictions, ignore_index=True)
        fifths = pooled.groupby(pd.qcut(pooled["_prediction"], 5))["held"].mean()
        row(
            case[1],
            f"{len(train) + len(test):,}",
            f"{knn:.2f}",
            f"{boosting:.2f}",
            f"{untuned:.2f} ({ratios[:, 2].max():.2f})",
            f"{pooled['held'].mean():.1%}",
            f"{fifths.min():.1%}",
        )
    row(
        "**All**",
        "",
        f"geometric mean {geometric_mean(over_knn):.3f}",
        f"median {np.median(over_boosting):.3f}",
        "",
        "",
        "",
    )


def classification():
    heading("Tuned log loss", "Table", "wsearch", "Grid-searched k-NN")
    for case in tables.CLASSIFICATION:
        target, losses = case[2], []
        for train, test in splits(*case):
            search, queries = grid_searched(
                KNeighborsClassifier(), "neg_log_loss", train, test, target
            )
            index = wsearch.build(train, target=target)
            index.tune()
            ours = index.predict(test)[[f"_p_{label}" for label in search.classes_]]
            both = ours.to_numpy(), search.predict_proba(queries)
            losses.append([log_loss(test[target], each, labels=search.classes_) for each in both])
        row(case[1], *(f"{loss:.3f}" for loss in np.mean(losses, axis=0)))


def main():
    regression("Tuned RMSE and 90% intervals", tables.REGRESSION)
    regression("The same, on other tables", tables.OTHER_REGRESSION)
    classification()
