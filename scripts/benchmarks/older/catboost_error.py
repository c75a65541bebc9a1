"""Default CatBoost's error, and the processor's seconds in its fit.

Usage: catboost_error.py TRAIN.parquet TEST.parquet TARGET
"""

import sys
import time

import pandas as pd
from catboost import CatBoostClassifier, CatBoostRegressor
from sklearn.metrics import log_loss, root_mean_squared_error


def score(train, test, target):
    rows, queries = train.drop(columns=target), test.drop(columns=target)
    is_number = train[target].dtype.kind == "f"
    model = (CatBoostRegressor if is_number else CatBoostClassifier)(
        thread_count=1,
        verbose=0,
        allow_writing_files=False,
        cat_features=[column for column in rows if rows[column].dtype.kind != "f"],
    )
    start = time.process_time()
    model.fit(rows, train[target])
    seconds = time.process_time() - start
    if is_number:
        return root_mean_squared_error(test[target], model.predict(queries)), seconds
    return log_loss(test[target], model.predict_proba(queries), labels=model.classes_), seconds


if __name__ == "__main__":
    print(*score(*map(pd.read_parquet, sys.argv[1:3]), sys.argv[3]))
