"""Small-sample tests that do not assume equal variances, shared by the analysis and by power.

A contrast Σ wᵢ ȳᵢ of independent cell means has variance Σ wᵢ² vᵢ, where vᵢ = sᵢ²/nᵢ. Matching
two moments of its estimate to a scaled χ² gives Satterthwaite's degrees of freedom. For several
contrasts at once, Brunner, Dette and Munk (1997) divide their squared length by its expectation
and match two moments of both. Neither inverts an estimated covariance matrix, which is what
makes Wald's F reject too often with three replicates.

Leading axes of the data are kept, so a simulation tests all of its draws in one call.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import special


class FTest(NamedTuple):
    value: np.ndarray
    df: np.ndarray
    error_df: np.ndarray

    @property
    def p_value(self) -> np.ndarray:
        return special.fdtrc(self.df, self.error_df, self.value)


def satterthwaite(
    weights: np.ndarray, variances: np.ndarray, dfs: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Standard errors and degrees of freedom, (..., contrasts), of weighted sums of means.

    `weights` is (contrasts, cells); `variances`, those of the means, is (..., cells).
    """
    squares = weights**2
    total = variances @ squares.T
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.sqrt(total), total**2 / ((variances**2 / dfs) @ (squares**2).T)


def brunner_dette_munk(
    basis: np.ndarray, means: np.ndarray, variances: np.ndarray, dfs: np.ndarray
) -> FTest:
    """Test that `basis @ means` is zero. `basis` is (contrasts, cells) with orthonormal rows.

    For one contrast this is the square of Welch's t test.
    """
    covariance = (basis * variances[..., None, :]) @ basis.T
    shares = variances * (basis**2).sum(axis=0)
    trace = shares.sum(axis=-1)
    with np.errstate(invalid="ignore", divide="ignore"):
        return FTest(
            ((means @ basis.T) ** 2).sum(axis=-1) / trace,
            trace**2 / (covariance**2).sum(axis=(-2, -1)),
            trace**2 / (shares**2 / dfs).sum(axis=-1),
        )


def greenhouse_geisser(contrasts: np.ndarray) -> FTest:
    """Test that orthonormal contrasts, (..., replicates, contrasts), have mean zero.

    For one contrast this is the square of the paired t test.
    """
    replicates = contrasts.shape[-2]
    mean = contrasts.mean(axis=-2, keepdims=True)
    deviations = contrasts - mean
    gram = deviations @ deviations.swapaxes(-2, -1) / (replicates - 1)
    trace = np.trace(gram, axis1=-2, axis2=-1)
    with np.errstate(invalid="ignore", divide="ignore"):
        df = trace**2 / (gram**2).sum(axis=(-2, -1))
        return FTest(replicates * (mean**2).sum(axis=(-2, -1)) / trace, df, df * (replicates - 1))


def half_width(se: np.ndarray, df: np.ndarray, confidence: float) -> np.ndarray:
    """Half the width of a t interval."""
    return se * special.stdtrit(df, (1 + confidence) / 2)
