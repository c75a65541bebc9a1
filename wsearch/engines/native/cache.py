"""Object code on the disk. It will be run, so it is used only if no other user can write it."""

import functools
import importlib.util
import os
import stat
import sys
from pathlib import Path

import llvmlite
import numpy as np
import platformdirs
import xxhash

from wsearch.common.files import replacing
from wsearch.engines.native import target

_CHECKSUM_BYTES = 16


def folder() -> Path:
    named = os.environ.get("NUMBA_CACHE_DIR")
    return Path(named, "wsearch") if named else platformdirs.user_cache_path("wsearch")


@functools.cache
def _key() -> str:
    """Changes with anything that the code depends on, so machines can share a folder."""
    sources = sorted(Path(__file__).parent.parent.rglob("*.py"))
    if (numba := importlib.util.find_spec("numba")) and numba.origin:
        sources.append(Path(numba.origin).with_name("_version.py"))
    setting = (
        sys.version,
        sys.abiflags if os.name == "posix" else "",
        np.__version__,
        llvmlite.__version__,
    )
    digest = xxhash.xxh3_128(repr((setting, target.TRIPLE, target.CPU, target.FEATURES)).encode())
    for path in sources:
        digest.update(path.read_bytes())
    return digest.hexdigest()


def _path(name: str) -> Path:
    return folder() / f"{name}-{_key()}.o"


def _checksum(name: str, code: bytes) -> bytes:
    return xxhash.xxh3_128_digest(_path(name).name.encode() + code)


def _is_private(status: os.stat_result) -> bool:
    """Whether only this user, or root, can write there. Windows keeps its cache folder private."""
    if os.name != "posix":
        return True
    return status.st_uid in (0, os.geteuid()) and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)


def read(name: str) -> bytes | None:
    """None if the code is missing, damaged, or open to others."""
    try:
        with _path(name).open("rb") as file:
            if not (_is_private(os.fstat(file.fileno())) and _is_private(folder().stat())):
                return None
            checksum, code = file.read(_CHECKSUM_BYTES), file.read()
    except OSError:
        return None
    return code if checksum == _checksum(name, code) else None


def write(name: str, code: bytes) -> None:
    """Two processes may race: each writes a whole file, and either will do."""
    folder().mkdir(mode=0o755, parents=True, exist_ok=True)
    if not _is_private(folder().stat()):
        raise PermissionError("other users can write there")
    path = _path(name)
    path.unlink(missing_ok=True)  # Or the new file would take over its permissions.
    with replacing(path, mode=0o644) as file:
        file.write(_checksum(name, code) + code)
