import subprocess
from contextlib import contextmanager

import pytest

from tests.conftest import WSEARCH


@contextmanager
def serving(*arguments):
    """Runs `wsearch serve` on a free loopback port, and yields the address that it prints."""
    with subprocess.Popen(
        [*WSEARCH, "serve", *arguments, "--port", "0"], stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            yield server.stdout.readline().split()[-1]
        finally:
            server.terminate()


@pytest.fixture
def address(folder):
    with serving("ix") as printed:
        yield printed
