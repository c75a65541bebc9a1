"""Peers that do not install on Python 3.15. Each is a script, run in an environment on 3.14."""

from pathlib import Path

_HERE = Path(__file__).parent


def command(script: str) -> list[Path | str]:
    return [_HERE.parents[2] / ".venv-older-peers/bin/python", "-I", _HERE / f"{script}.py"]
