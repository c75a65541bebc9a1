"""What the `>>>` examples in the package's docstrings can use. Each runs in an empty folder."""

import pytest

import wsearch


@pytest.fixture(autouse=True)
def _docstring_examples(request):
    if isinstance(request.node, pytest.DoctestItem):
        request.getfixturevalue("monkeypatch").chdir(request.getfixturevalue("tmp_path"))
        people = wsearch.example()
        index = wsearch.build(people, features=["age", "height", "weight"], target="systolic_bp")
        names = request.getfixturevalue("doctest_namespace")
        names.update(wsearch=wsearch, people=people, index=index)
