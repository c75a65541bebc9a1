"""Modules of compiled loops, loaded from the cache or compiled by a child process."""

import contextlib
import ctypes
import functools
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any
lazy import subprocess

import llvmlite.binding as llvm

from wsearch.common.errors import CompileError
from wsearch.common.locks import ForkSafeLock
from wsearch.common.notices import notice_logger
from wsearch.engines.native import cache, linked, target

logger = notice_logger(__name__)

WITH_RULES = "+rules"  # A module is compiled twice, so that a plain search pays nothing for rules.
# What each engine needs. A name is a module of `engines.compiled`.
MODULES = {
    "tree": ("tree_build", "tree_search", "twin_rows"),
    "scan": ("scan_start", "scan_search", "twin_rows"),
    f"tree{WITH_RULES}": ("tree_build", f"tree_search{WITH_RULES}", "twin_rows"),
    f"scan{WITH_RULES}": (f"scan_start{WITH_RULES}", f"scan_search{WITH_RULES}", "twin_rows"),
    "gaussian": ("gaussian_sums",),
}
_PYTHON_CALLS = (
    *("PyTuple_GetItem", "PyLong_AsLongLong", "PyFloat_AsDouble"),
    *("PyEval_SaveThread", "PyEval_RestoreThread"),
)
WRONG_ARGUMENTS = -1

_LOOP = ctypes.PYFUNCTYPE(ctypes.c_int64, ctypes.py_object)  # A loop releases the GIL itself.
_failures: list[str] = []
_lock = ForkSafeLock()


@functools.cache
def loop(module: str, function: str) -> Callable[..., int]:
    """A compiled function of a module that `load` has loaded."""
    call = _LOOP(linked[module].get_function_address(f"wsearch_{function}"))

    def checked(*arguments: Any) -> int:
        result: int = call(arguments)
        if result == WRONG_ARGUMENTS:
            raise TypeError(f"{function} got an array of another type or layout than it declares.")
        return result

    return checked


def load(*modules: str, may_compile: bool) -> bool:
    """Whether the modules are now loaded. If they cannot be, that is said once."""
    with _lock:
        absent = [name for name in modules if name not in linked]
        codes = {name: code for name in absent if (code := cache.read(name))}
        uncompiled = [name for name in absent if name not in codes]
        if absent and (_failures or (uncompiled and not may_compile)):
            return False
        try:
            codes |= _compile_and_keep(uncompiled) if uncompiled else {}
            linked.update({name: _link(code) for name, code in codes.items()})
        except (CompileError, OSError, RuntimeError) as error:
            _failures.append(str(error))
            logger.warning("FAISS answers, which is as exact but slower. %s", error)
        return all(name in linked for name in modules)


def compile_all() -> None:
    """Put every module in the cache, or raise an error."""
    names = dict.fromkeys(name for names in MODULES.values() for name in names)
    for name, code in _compile([name for name in names if not cache.read(name)]).items():
        cache.write(name, code)


def _compile_and_keep(modules: list[str]) -> dict[str, bytes]:
    logger.warning("Compiling the search loops for this processor. It takes a few seconds, once.")
    codes = _compile(modules)
    try:
        for name, code in codes.items():
            cache.write(name, code)
    except OSError as error:
        logger.warning(
            "Cannot keep the loops in %s (%s), so each process will compile them. "
            "NUMBA_CACHE_DIR names another folder.",
            *(cache.folder(), error.strerror or error),
        )
    return codes


def _compile(modules: list[str]) -> dict[str, bytes]:
    """Side by side, in child processes, which neither see nor change this one's Numba."""
    environment = {name: text for name, text in os.environ.items() if not name.startswith("NUMBA_")}
    environment |= {"NUMBA_CPU_NAME": target.CPU, "NUMBA_CPU_FEATURES": target.FEATURES}
    environment["PYTHONPATH"] = os.pathsep.join(_import_path())
    with contextlib.ExitStack() as stack:
        children = {}
        for name in modules:
            command = [sys.executable, "-P", "-m", "wsearch.engines.compiled", name]
            pipes: Any = {
                "stdin": subprocess.DEVNULL,
                "stdout": subprocess.PIPE,
                "stderr": subprocess.PIPE,
            }
            children[name] = stack.enter_context(
                subprocess.Popen(command, env=environment, **pipes)
            )
            stack.callback(children[name].kill)
        codes = {}
        for name, child in children.items():
            codes[name], errors = child.communicate()
            if child.returncode or not codes[name]:
                reason = errors.decode(errors="replace").strip().rpartition("\n")[2]
                raise CompileError(f"The search loops could not be compiled: {reason}")
    return codes


def _import_path() -> list[str]:
    """So that the child compiles these very sources."""
    root, searched = str(Path(__file__).parents[__name__.count(".")]), [e for e in sys.path if e]
    return searched if root in searched else [root, *searched]


def provide_python_calls() -> None:
    """Under names of our own, so that no other user of LLVM in this process is affected."""
    for name in _PYTHON_CALLS:
        llvm.add_symbol(
            f"wsearch_{name}", ctypes.cast(ctypes.pythonapi[name], ctypes.c_void_p).value
        )


def _link(code: bytes) -> Any:
    llvm.check_jit_execution()
    provide_python_calls()
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target.machine())
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    return engine
