"""The processor that the loops are compiled for. Numba's own variables can name another."""

import os
from typing import Any

import llvmlite.binding as llvm

llvm.initialize_native_target()
llvm.initialize_native_asmprinter()

TRIPLE: str = llvm.get_process_triple()
CPU: str = os.environ.get("NUMBA_CPU_NAME") or llvm.get_host_cpu_name()
FEATURES: str = os.environ.get(
    "NUMBA_CPU_FEATURES", "" if CPU == "generic" else llvm.get_host_cpu_features().flatten()
)
HAS_AVX2, HAS_AVX512 = (f"+{name}" in FEATURES.split(",") for name in ("avx2", "avx512bw"))

REGISTER = 16 if HAS_AVX512 else 8  # Float32 lanes
WIDTH = 16  # Lanes in the loops' vectors, and children of a tree's node
LEAF_ROWS = 4 * REGISTER  # Any more, and the sums of the scan's screen spill to memory.


def machine(triple: str = TRIPLE, cpu: str = CPU, features: str = FEATURES) -> Any:
    """Set up as Numba sets up its own."""
    relocation = "static" if triple.startswith("x86") else "default"
    return llvm.Target.from_triple(triple).create_target_machine(
        cpu, features, opt=3, reloc=relocation, codemodel="jitdefault", jit=True
    )
