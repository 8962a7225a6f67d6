"""Estimates, intervals and p-values. Every one in a report comes through here."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from analysis.factors import Level
from analysis.model import Model
from analysis.noise import Noise
from analysis.results import Estimate, Mean, Prediction
from doe import welch


def optional(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None


@dataclass(frozen=True, eq=False)
class Estimator:
    model: Model
    coefficients: np.ndarray
    noise: Noise | None
    confidence: float
    rounding: float = 0.0  # a standard error this small is rounding error, not noise
    # For a relative response: the squared relative error of the controls' mean, and its df.
    controls: tuple[float, float] | None = None

    def columns(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        """Estimate, se, df, interval and p-value of each row, with NaN for what is undefined."""
        value = self.coefficients @ rows.T
        se = df = np.full(value.shape, np.nan)
        if self.noise is not None:
            se, df = self._with_controls(value, *self.noise.spread(rows))
        se, df = (np.where(se > self.rounding, x, np.nan) for x in (se, df))
        half = welch.half_width(se, df, self.confidence)
        return {
            "estimate": value,
            "se": se,
            "df": df,
            "ci_low": value - half,
            "ci_high": value + half,
            "p_value": 2 * special.stdtr(df, -np.abs(value / se)),
        }

    def table(self, rows: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(self.columns(rows))

    def estimates(self, rows: np.ndarray) -> list[Estimate]:
        return [
            Estimate(float(value), *map(optional, rest))
            for value, *rest in zip(*self.columns(rows).values(), strict=True)
        ]

    def rows(self, settings: Sequence[Mapping[str, Level]]) -> np.ndarray:
        return self.model.rows(pd.DataFrame(settings, index=range(len(settings)), dtype=object))

    def means(self, settings: Sequence[Mapping[str, Level]]) -> tuple[Mean, ...]:
        return tuple(map(Mean, settings, self.estimates(self.rows(settings))))

    def prediction(
        self, settings: Mapping[str, Level], row: np.ndarray, group: int | None = None
    ) -> Prediction:
        (estimate,) = self.estimates(row[None])
        if self.noise is None or estimate.se is None:
            return Prediction(settings, estimate, None, None)
        variance, df = self.noise.new_run(row, group)
        spread = self._with_controls(np.array(estimate.value), np.sqrt(variance), np.array(df))
        half = float(welch.half_width(*spread, self.confidence))
        return Prediction(settings, estimate, estimate.value - half, estimate.value + half)

    def _with_controls(
        self, value: np.ndarray, se: np.ndarray, df: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The delta method for a ratio, with Satterthwaite's df over its two parts."""
        if self.controls is None:
            return se, df
        extra = value**2 * self.controls[0]
        total = se**2 + extra
        with np.errstate(invalid="ignore", divide="ignore"):
            return np.sqrt(total), total**2 / (se**4 / df + extra**2 / self.controls[1])
