"""How often intervals cover, tests reject and stated power is met, on simulated studies.

    python benchmarks/coverage_study.py [DRAWS]

Each design is fitted once, and the analysis's own error models then run on all draws at once.
"""

from __future__ import annotations

import itertools
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis import error_choice, noise
from analysis.experiment import prepare
from analysis.from_table import table_runs
from analysis.inference import Estimator
from analysis.options import Options
from doe import lenth, power, welch

# The standard deviations of the eight cells of the fast-weights case study (Hernandez 2020).
CASE_STUDY = np.array([0.0300, 0.1145, 0.0112, 0.0090, 0.0881, 0.1731, 0.2932, 0.0113])
CHUNK = 5000


@dataclass(frozen=True, eq=False)
class Scenario:
    sizes: Sequence[int]
    sd: float | np.ndarray = 1.0  # by cell
    errors: str = "unequal"
    replicates: int = 3
    effect: float = 0.0  # between the first factor's first and last level
    seeds: float = 0.0  # the sd of what a seed adds to all cells, and of its interaction

    @property
    def cells(self) -> np.ndarray:
        return np.array(list(itertools.product(*map(range, self.sizes))))


def simulate(scenario: Scenario, draws: int) -> Iterator[tuple[error_choice.Choice, np.ndarray]]:
    """The fitted design, and chunks of responses of shape (draws, runs)."""
    rng, r = np.random.default_rng(1), scenario.replicates
    table = pd.DataFrame(np.tile(scenario.cells, (r, 1))).add_prefix("x")
    options = Options(response="y", factors=list(table))
    runs = table_runs(table.assign(y=rng.normal(size=len(table))), "simulated", options, [])
    choice = error_choice.choose(prepare(runs, runs.responses[0], options), options)
    first = scenario.cells[:, 0]
    side = ((first == first.max()).astype(float) - (first == 0)) / 2
    for _ in range(draws // CHUNK):
        y = scenario.effect * side + scenario.sd * rng.normal(size=(CHUNK, r, len(side)))
        shared, interaction = scenario.seeds * rng.normal(size=(2, CHUNK, r, 1))
        yield choice, (y + shared + 2 * interaction * side).reshape(CHUNK, -1)


def error_model(scenario: Scenario, choice: error_choice.Choice, y: np.ndarray) -> noise.Noise:
    if scenario.errors == "paired":
        return noise.paired(choice.fit, y, np.arange(y.shape[1]) // len(scenario.cells))
    return {"unequal": noise.per_cell, "pooled": noise.pooled}[scenario.errors](choice.fit, y)


def coverage(scenario: Scenario, draws: int) -> np.ndarray:
    """Percent of the 95% intervals that hold the true coefficient, zero, for each one."""
    covered = []
    for choice, y in simulate(scenario, draws):
        source = error_model(scenario, choice, y)
        estimator = Estimator(choice.model, choice.fit.solve(y), source, 0.95)
        found = estimator.columns(np.eye(choice.model.width))
        covered.append((found["ci_low"] <= 0) & (found["ci_high"] >= 0))
    return 100 * np.concatenate(covered).mean(axis=0)


def rejections(scenario: Scenario, draws: int) -> np.ndarray:
    """Percent of the tests at 5% that reject, for each term."""
    rejected = []
    for choice, y in simulate(scenario, draws):
        if scenario.errors == "lenth":
            effects = 2 * choice.fit.solve(y)[:, 1:]
            pse, df = lenth.pseudo_standard_error(effects)
            rejected.append(np.abs(effects.T) > welch.half_width(pse, np.array(df), 0.95))
            continue
        source, rows = error_model(scenario, choice, y), np.eye(choice.model.width)
        tests = [source.test(rows[columns]) for columns in choice.model.slices.values()]
        rejected.append(np.array([test.p_value < 0.05 for test in tests]))
    return 100 * np.hstack(rejected).mean(axis=1)


def stated_power(scenario: Scenario, draws: int) -> float:
    """The simulated power at the effect for which doe.power states 80%."""
    coded = np.where(np.array(scenario.sizes) == 2, 2 * scenario.cells - 1, scenario.cells)
    layout = power.Layout(coded, scenario.replicates, scenario.sd, scenario.errors == "paired")
    effect = power.detectable_effect(layout)
    return float(rejections(Scenario(**vars(scenario) | {"effect": effect}), draws)[0])


def spreads(cells: int) -> dict[str, float | np.ndarray]:
    return {
        "equal": 1.0,
        "case study": np.resize(CASE_STUDY, cells),
        "one cell x10": np.append(10.0, np.ones(cells - 1)),
    }


def span(values: np.ndarray) -> str:
    return "-".join(dict.fromkeys(f"{value:.1f}" for value in (values.min(), values.max())))


def main(draws: int) -> None:
    print("Coverage of 95% intervals, % (least-most over terms): unequal | pooled")
    for k in 1, 2, 3, 4:
        for name, sd in spreads(2**k).items():
            both = [span(coverage(Scenario([2] * k, sd, e), draws)) for e in ("unequal", "pooled")]
            print(f"  2^{k}, {name}: {' | '.join(both)}")
    interacting = Scenario([2] * 3, errors="paired", seeds=1.0)
    print(f"  2^3, paired seeds that interact: {span(coverage(interacting, draws))}")

    print("True nulls rejected at 5%, % (least-most over terms): unequal | paired | pooled")
    for sizes in [3], [6], [3, 3], [4, 3], [6, 5]:
        for name, sd in spreads(int(np.prod(sizes))).items():
            models = "unequal", "paired", "pooled"
            rates = [span(rejections(Scenario(sizes, sd, e), draws)) for e in models]
            print(f"  {'x'.join(map(str, sizes))}, {name}: {' | '.join(rates)}")

    print("Simulated power where 80% is stated, %")
    for name, scenario in {
        "2^1, equal": Scenario([2]),
        "2^3, equal": Scenario([2] * 3),
        "2^3, equal, 2 replicates": Scenario([2] * 3, replicates=2),
        "2^3, case study": Scenario([2] * 3, CASE_STUDY),
        "2^3, paired": Scenario([2] * 3, errors="paired"),
        "2^4, unreplicated": Scenario([2] * 4, errors="lenth", replicates=1),
        "4x3, equal": Scenario([4, 3]),
        "4x3, paired": Scenario([4, 3], errors="paired"),
    }.items():
        print(f"  {name}: {stated_power(scenario, draws):.1f}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 100_000)
