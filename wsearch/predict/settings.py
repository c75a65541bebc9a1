"""What turns a query's neighbours into a prediction."""

import math
import numbers
from dataclasses import dataclass

from wsearch.common import limits
from wsearch.common.errors import InputError
from wsearch.common.names import Names
from wsearch.engines.options import whole_number
from wsearch.predict.kernels import KERNELS


@dataclass(frozen=True)
class Settings:
    """None leaves a setting open, to be chosen by leave-one-out."""

    kernel: str = "gaussian"
    k: int | None = None  # With a bandwidth, None means every row.
    bandwidth: float | None = None  # In units of D
    span: float | None = None  # Or a bandwidth for each query: span x its neighbours' RMS distance
    degree: int = 0  # 0: Nadaraya-Watson; 1: local linear
    ridge: float | None = None  # The penalty on a local linear fit's slopes
    smoothing: float | None = None  # The share of probability spread evenly over the labels
    optimism: float = 1.0  # Errors on new rows over errors on the rows that `tune` learned from
    adjusted: bool = False  # Whether the model that `tune` learned takes the place of the above

    @classmethod
    def asked(
        cls, kernel: str | None, k: int | None, bandwidth: float | None, degree: int | None
    ) -> Settings | None:
        """A caller's settings, checked, or None if the caller gave none."""
        if kernel is None and k is None and bandwidth is None and degree is None:
            return None
        if degree not in (None, 0, 1):
            raise InputError(
                f"degree must be 0 (weighted mean) or 1 (local linear), not {degree!r}."
            )
        if bandwidth is not None and not (
            isinstance(bandwidth, numbers.Real)
            and 1 / limits.MAGNITUDE <= float(bandwidth) <= limits.MAGNITUDE
        ):
            raise InputError(f"bandwidth must be a finite number above 0, not {bandwidth!r}.")
        kernel = Names(KERNELS).find(kernel or "gaussian", "the settings", noun="kernel")
        return cls(
            kernel,
            None if k is None else whole_number("k", k, most=limits.K),
            bandwidth,
            span=math.inf if kernel == "uniform" and bandwidth is None else None,
            degree=degree or 0,
            ridge=None if bandwidth is None else 0.0,
            smoothing=None if k is None and bandwidth is None else 0.0,
        )

    def repeats(self, tuned: Settings) -> bool:
        """Whether a caller's settings say only what `tune` chose. A bandwidth fixes them all."""
        is_alike = (self.kernel, self.degree, self.k) == (tuned.kernel, tuned.degree, tuned.k)
        return is_alike and self.bandwidth is None and tuned.k is not None

    def reopened(self) -> Settings:
        """The same kernel and degree, with the rest to be chosen afresh."""
        return Settings(self.kernel, degree=self.degree, optimism=self.optimism)

    def __str__(self) -> str:
        if self.adjusted:
            return "neighbours in a learned space, each adjusted for its differences"
        parts = ["local linear" if self.degree else "Nadaraya-Watson", f"{self.kernel} kernel"]
        parts.append("all rows" if self.k is None else f"k = {self.k}")
        if self.bandwidth is not None:
            parts.append(f"bandwidth {self.bandwidth:.3g}")
        elif self.span is not None and math.isfinite(self.span):
            parts.append(f"bandwidth {self.span:.2g} x the neighbours' distance")
        return ", ".join(parts)
