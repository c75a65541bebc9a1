import pytest

import wsearch


@pytest.fixture
def build(tmp_path):
    def from_content(content, name="t.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return wsearch.build(tmp_path / name, **options)

    return from_content
