"""`python -m wsearch.engines.compiled MODULE [TRIPLE]` writes its object code to stdout."""

import gc
import importlib
import os
import sys

gc.disable()  # The process is short-lived, and would spend a tenth of its time collecting.
os.environ["NUMBA_OPT"] = "0"  # `export` optimises once, where Numba would at each level of calls.
export = importlib.import_module("wsearch.engines.compiled.export")
sys.stdout.buffer.write(export.object_code(*sys.argv[1:]))
