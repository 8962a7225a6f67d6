"""The model's response over two factors, as patches that stop where settings stop existing.

A numeric factor gives one unbroken stretch of its axis and a categorical one a separate stretch
per level. So two numeric factors make a sheet, one makes ribbons, and none makes floating tiles.
"""

import itertools
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np
import pandas as pd

from analysis.factors import Factor, Level
from analysis.report import rounding
from analysis.report.figures.scales import Scale, others
from analysis.report.figures.style import Unsuited
from analysis.report.naming import Names, short_aliases
from analysis.report.options import find_factor, held_levels
from analysis.report.ranking import ranked_factors
from analysis.results import Fit
from doe.errors import InputError

MOST_LEVELS = 8


@dataclass(frozen=True)
class Patch:
    x: np.ndarray  # positions, (n,)
    y: np.ndarray  # (m,)
    z: np.ndarray  # the model's means, (m, n)


@dataclass(frozen=True)
class Terrain:
    x: Scale
    y: Scale
    patches: tuple[Patch, ...]
    points: np.ndarray  # (k, 4): position in x and y, observed mean, the model's mean
    note: str

    @property
    def limits(self) -> tuple[float, float]:
        """The lowest and the highest value, fitted or observed."""
        values = np.concatenate([self.points[:, 2], *(patch.z.ravel() for patch in self.patches)])
        low, high = float(values.min()), float(values.max())
        flat = high - low <= 1e-9 * abs(high)
        pad = 0.05 * (abs(high) or 1) if flat else 0.0
        return low - pad, high + pad

    def faces(self) -> np.ndarray:
        """Every patch cut into quadrilaterals: (faces, 4 corners, xyz)."""
        faces = []
        for patch in self.patches:
            grid = np.stack([*np.meshgrid(patch.x, patch.y), patch.z], axis=-1)
            corners = [grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]]
            faces.append(np.stack(corners, axis=2).reshape(-1, 4, 3))
        return np.concatenate(faces)


def chosen_factors(
    fit: Fit, names: Sequence[str] | None, held: Mapping[str, Level], count: int
) -> list[Factor]:
    """The factors that the user named, or else the `count` largest that are not held."""
    if names:
        if isinstance(names, str) or not len(names) == len(set(names)) == count:
            raise InputError(f"this figure takes {count} different factors, not {names!r}")
        return [find_factor(fit.factors, name) for name in names]
    free = [f for f in ranked_factors(fit) if f.name not in held and _fits_an_axis(f)]
    if len(free) < count:
        raise Unsuited(f"this figure needs {count} factors that are not held fixed")
    return free[:count]


def default_pairs(fit: Fit, held: Mapping[str, Level]) -> list[tuple[str, str]]:
    """The two largest factors; then, if it is another pair, the largest with most numeric axes."""
    free = [f for f in ranked_factors(fit) if f.name not in held and _fits_an_axis(f)]
    smoothest = sorted(free, key=lambda factor: not Scale(factor).smooth)
    pairs = [[f.name for f in smoothest if f in order[:2]] for order in (free, smoothest)]
    return list(dict.fromkeys((pair[0], pair[1]) for pair in pairs if len(pair) == 2))


def terrain(
    fit: Fit,
    pair: Sequence[str] | None,
    hold: Mapping[str, Level] | None,
    steps: int,
    half_tile: float,
) -> Terrain:
    """`steps` settings along a numeric axis; a level reaches `half_tile` to either side."""
    held = held_levels(fit, hold, pair or ())
    factors = chosen_factors(fit, pair, held, 2)
    if not all(map(_fits_an_axis, factors)):
        raise Unsuited(f"a surface shows at most {MOST_LEVELS} levels of a factor")
    x, y = map(Scale, factors)

    def predict(rows: Sequence[Sequence[Level]]) -> np.ndarray:
        settings = pd.DataFrame(rows, columns=[x.factor.name, y.factor.name])
        for name, value in held.items():
            settings[name] = value
        return fit.predict(settings)["estimate"].to_numpy(dtype=float)

    stretches = list(itertools.product(*(_stretches(s, steps, half_tile) for s in (x, y))))
    rows = [(a, b) for (_, xs), (_, ys) in stretches for b in ys for a in xs]
    heights = predict(rows).reshape(len(stretches), -1)
    patches = tuple(
        Patch(across, up, z.reshape(len(up), len(across)))
        for ((across, _), (up, _)), z in zip(stretches, heights, strict=True)
        if np.isfinite(z).all()
    )
    if not patches:
        raise Unsuited("the runs so far do not determine a surface")
    means = observed_means(fit, factors, held)
    points = np.empty((0, 4))
    if means:
        xs, ys = zip(*means, strict=True)
        observed = np.array(list(means.values()))
        points = np.column_stack([x.positions(xs), y.positions(ys), observed, predict(list(means))])
    drawn = [factor.name for factor in factors]
    notes = [_reading(fit, x, y), others(fit, drawn, held), alias_warning(fit, *factors)]
    return Terrain(x, y, patches, points, " ".join(filter(None, notes)))


def observed_means(
    fit: Fit, factors: Sequence[Factor], held: Mapping[str, Level]
) -> dict[tuple[Level, ...], float]:
    """The cell means at each setting of `factors`, averaged over the other factors' levels.

    Only cells that lie on the drawn slice count: at the held levels, and at the centre of any
    other continuous factor. A centre point counts only where it has a place of its own.
    """
    rest = [f for f in fit.factors if f.continuous and f not in factors and f.name not in held]
    groups = defaultdict(list)
    for cell in fit.cells:
        if (
            all(cell.settings[name] == value for name, value in held.items())
            and all(_at_centre(factor, cell.settings[factor.name]) for factor in rest)
            and not (cell.centre and all(cell.settings[f.name] in f.levels for f in factors))
        ):
            groups[tuple(cell.settings[factor.name] for factor in factors)].append(cell.mean)
    return {setting: fmean(means) for setting, means in groups.items()}


def value_labels(values: Sequence[float] | np.ndarray) -> list[str]:
    """Values with about three digits of their spread."""
    spread = float(np.ptp(values)) if len(values) else 0.0
    largest = max(map(abs, values), default=0.0)
    places = rounding.decimals([spread if spread > 1e-9 * largest else largest]) - 1
    return [rounding.number(value, places).replace("-", "−") for value in values]


def alias_warning(fit: Fit, first: Factor, second: Factor) -> str:
    """A sentence, if the pair's interaction is not in the model or cannot be told from another."""
    pair = sorted([first.name, second.name])
    terms = [term for term in fit.terms if sorted(term.factors) == pair]
    if not terms:
        return f"The model has no term of its own for {first.label} × {second.label}."
    chain = Names(fit, brief=True).term(terms[0])
    return f"The terms {chain} are aliased." if short_aliases(terms[0]) else ""


def _fits_an_axis(factor: Factor) -> bool:
    return factor.continuous or len(factor.levels) <= MOST_LEVELS


def _at_centre(factor: Factor, value: Level) -> bool:
    low, high, here = Scale(factor).positions([*(factor.span or ()), value])
    return math.isclose(here, (low + high) / 2, abs_tol=0.05 * abs(high - low))


def _stretches(scale: Scale, steps: int, half_tile: float) -> list[tuple[np.ndarray, list[Level]]]:
    """Positions along each stretch of an axis, and the settings that they stand for."""
    if scale.smooth:
        return [(np.linspace(0, scale.end, steps), list(scale.sweep(steps)))]
    return [
        (np.array([i - half_tile, i + half_tile]), [value, value])
        for i, value in enumerate(scale.factor.levels)
    ]


def _reading(fit: Fit, x: Scale, y: Scale) -> str:
    straight = [scale for scale in (x, y) if scale.smooth and not scale.factor.continuous]
    if not straight:
        return ""
    along = f"along {straight[0].factor.label}" if len(straight) == 1 else "between the levels"
    tested = any(term.kind == "curvature" for term in fit.terms)
    curvature = "is tested at the centre, but not drawn" if tested else "was not measured"
    return f"Straight interpolation {along}; curvature {curvature}."
