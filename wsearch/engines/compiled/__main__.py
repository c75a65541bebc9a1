"""`python -m wsearch.engines.compiled MODULE [TRIPLE]` writes its object code to stdout."""

import sys

from wsearch.engines.compiled.export import object_code

sys.stdout.buffer.write(object_code(*sys.argv[1:]))
