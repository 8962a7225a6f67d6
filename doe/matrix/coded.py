"""Coded design matrices, a row per setting. This is the one module that uses pyDOE2."""

import functools
import importlib.util
import warnings
from importlib.machinery import SourceFileLoader
from pathlib import Path
from string import ascii_lowercase
from types import ModuleType

import numpy as np

from doe.design.model import MAX_RUNS, Layout
from doe.errors import InputError
from doe.matrix import blocks as blocking
from doe.matrix import fractions

# Box and Behnken (1960) vary three factors at a time from six factors on; pyDOE2 only pairs.
BOX_BEHNKEN_TRIPLES = {
    6: ("124", "235", "346", "145", "256", "136"),
    7: ("456", "167", "257", "124", "347", "135", "236"),
}
PLACKETT_BURMAN_RUNS = (4, 8, 12, 16, 20, 24, 32, 40, 48, 64, 80, 96, 128)
MOST_FACTORS = 127


@functools.cache
def _pydoe(name: str) -> ModuleType:
    """One file of pyDOE2. The whole package loads scipy.stats, half a second of every command."""
    package = importlib.util.find_spec("pyDOE2")
    assert package and package.origin, "pyDOE2 is not installed"
    loader = SourceFileLoader(name, str(Path(package.origin).with_name(f"{name}.py")))
    module = ModuleType(name)
    with warnings.catch_warnings(action="ignore"):
        loader.exec_module(module)
    return module


def full(level_counts: list[int]) -> np.ndarray:
    """Level indices, the first column changing fastest."""
    return _pydoe("doe_factorial").fullfact(level_counts).astype(int)


def build(layout: Layout, names: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """The matrix without centre points, and each row's block, counted from 1."""
    if layout.kind == "box-behnken":
        matrix = _box_behnken(len(names))
    elif layout.kind == "plackett-burman":
        matrix = _plackett_burman(len(names), layout.runs)
    else:
        matrix = _regular(layout, names)
    if layout.kind == "central-composite":
        return _in_two_stages(layout, matrix, _star(layout, matrix))
    if layout.fold_over:
        return _in_two_stages(layout, matrix, _mirror(layout, names, matrix))
    if layout.blocks > 1 and layout.kind not in ("full", "fraction"):
        raise InputError(f"this {layout.kind} design can only have 'blocks: replicates'.")
    return matrix, blocking.assign(matrix, layout.blocks)


def _in_two_stages(
    layout: Layout, first: np.ndarray, second: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    if layout.blocks > 2:
        raise InputError("a composite or folded design splits into 'blocks: 2', its two stages.")
    return np.vstack([first, second]), np.repeat([1, layout.blocks], [len(first), len(second)])


def _regular(layout: Layout, names: list[str]) -> np.ndarray:
    if len(names) > MOST_FACTORS:
        raise InputError(f"a fraction takes at most {MOST_FACTORS} factors.")
    columns = fractions.choose_columns(layout, names)
    base = max(abs(column) for column in columns).bit_length()
    if 2**base > MAX_RUNS:
        raise InputError(f"the design has 2^{base} runs, and the limit is {MAX_RUNS:,}.")
    if (
        layout.kind == "central-composite"
        and fractions.shortest_word(columns) < 5
        and len(names) > base
    ):
        raise InputError(
            "a composite needs a cube of resolution V or more, to fit its interactions."
        )
    # fracfact wants the base factors first and unsigned, so generate, then pick and sign.
    distinct = [1 << bit for bit in range(base)]
    distinct += [abs(column) for column in columns if abs(column).bit_count() > 1]
    words = ["".join(ascii_lowercase[b] for b in range(base) if c >> b & 1) for c in distinct]
    matrix = _pydoe("doe_factorial").fracfact(" ".join(words))
    return matrix[:, [distinct.index(abs(column)) for column in columns]] * np.sign(columns)


def _plackett_burman(factors: int, runs: int) -> np.ndarray:
    sizes = [size for size in PLACKETT_BURMAN_RUNS if size > factors]
    if not sizes or (runs and runs not in sizes):
        raise InputError(
            f"a Plackett-Burman design has one of {PLACKETT_BURMAN_RUNS} runs, "
            f"and more than its {factors} factors."
        )
    return _pydoe("doe_plackett_burman").pbdesign((runs or sizes[0]) - 1)[:, :factors]


def _box_behnken(factors: int) -> np.ndarray:
    if not 3 <= factors <= 7:
        raise InputError(f"a Box-Behnken design takes 3 to 7 factors, not {factors}.")
    if factors not in BOX_BEHNKEN_TRIPLES:
        return _pydoe("doe_box_behnken").bbdesign(factors, center=0)
    matrix = np.zeros((factors, 8, factors))
    for rows, triple in zip(matrix, BOX_BEHNKEN_TRIPLES[factors], strict=True):
        rows[:, [int(digit) - 1 for digit in triple]] = _pydoe("doe_factorial").ff2n(3)
    return matrix.reshape(-1, factors)


def _star(layout: Layout, cube: np.ndarray) -> np.ndarray:
    runs, factors = cube.shape
    if factors < 2:
        raise InputError("a central-composite design needs two or more factors.")
    named: dict[float | str, float] = {"face": 1, "rotatable": runs**0.25}
    return np.kron(np.eye(factors), [[-1], [1]]) * float(named.get(layout.alpha, layout.alpha))


def _mirror(layout: Layout, names: list[str], matrix: np.ndarray) -> np.ndarray:
    mirror = matrix * [-1 if name in layout.fold_over else 1 for name in names]
    if set(map(tuple, mirror)) == set(map(tuple, matrix)):
        raise InputError(
            "this fold-over would only repeat the same runs. Name one factor to fold instead, "
            "as in 'fold_over: " + names[0] + "', unless the design is already the full factorial."
        )
    return mirror
