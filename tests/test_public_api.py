"""Each option reaches every front end, and each public call explains itself."""

import inspect

import pytest
import typer

import wsearch
from wsearch import distributed, estimators, plot
from wsearch.cli.commands import app
from wsearch.common.keywords import group_of, keywords_of
from wsearch.jobs.match.result import Matched
from wsearch.web.bodies import PredictBody, QueryBody

ESTIMATORS = [
    estimators.WeightedNeighbors,
    estimators.NadarayaWatsonRegressor,
    estimators.NadarayaWatsonClassifier,
    estimators.NeighborsImputer,
]
PUBLIC = {
    f"{owner.__name__}.{name}": call
    for owner in (wsearch.Index, Matched, *ESTIMATORS)
    for name, member in inspect.getmembers(owner)
    if name[0] != "_"
    for call in [getattr(member, "fget", getattr(member, "func", member))]  # Also of properties
    if getattr(call, "__module__", "").startswith("wsearch")
} | {
    f"{call.__module__}.{call.__name__}": call
    for call in (
        wsearch.build,
        wsearch.load,
        wsearch.edit,
        wsearch.compile,
        wsearch.example,
        distributed.build,
        distributed.load,
        plot.plot_evaluation,
        *ESTIMATORS,
    )
}


@pytest.mark.parametrize("name", PUBLIC)
def test_public_call_documents_its_arguments_and_has_an_example(name):
    text, signature = inspect.getdoc(PUBLIC[name]), inspect.signature(PUBLIC[name])
    arguments = signature.parameters.keys() - {"self"}
    assert ">>> " in text
    assert [each for each in arguments if f"\n    {each}: " not in text] == []
    assert "Returns:" in text or signature.return_annotation is None or not arguments


@pytest.mark.parametrize(
    ("call", "command", "body"),
    [
        (wsearch.Index.query, "query", QueryBody),
        (wsearch.Index.like, "query", QueryBody),
        (wsearch.Index.predict, "predict", PredictBody),
        (wsearch.Index.evaluate, "evaluate", None),
        (wsearch.Index.add, "add", None),
        (wsearch.build, "build", None),
        *(
            (getattr(wsearch.Index, job), job, None)
            for job in ("match", "fill", "duplicates", "outliers")
        ),
    ],
)
def test_every_front_end_has_every_option(call, command, body):
    keywords = keywords_of(group_of(call))
    assert keywords.keys() <= {
        each.name for each in typer.main.get_command(app).commands[command].params
    }
    assert (
        not body
        or {name for name in keywords if keywords[name].over_http} <= body.model_fields.keys()
    )


def test_dask_takes_the_same_options():
    assert group_of(distributed.build) is group_of(wsearch.build)
    for name in ("search", "query", "predict"):
        assert getattr(distributed.ShardedIndex, name) is getattr(wsearch.Index, name)
