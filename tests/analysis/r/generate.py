"""Make seeded random designs, and have R answer them, for test_against_r.py.

    python tests/analysis/r/generate.py 24 tests/analysis/r/cases.jsonl

Needs Rscript (or $RSCRIPT) with car, emmeans, rsm, lmerTest and jsonlite.
"""

import itertools
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

NAMES = "ABCDEG"  # F is FALSE in R


def grid(sizes, replicates=1):
    rows = itertools.product(*map(range, sizes), range(replicates))
    return pd.DataFrame(rows, columns=[*NAMES[: len(sizes)], "replicate"])


def thinned(table, rng):
    """Some runs fail, but no cell loses its first."""
    keep = (table["replicate"] == 0) | (rng.random(len(table)) < 0.75)
    keep.iloc[-1] = True
    return table[keep]


def unbalanced(rng):
    return thinned(grid([2] * rng.integers(2, 5), 3), rng), {}


def many_level(rng):
    table = grid(rng.integers(2, 6, rng.integers(1, 3)) + 1, 3)
    return thinned(table, rng) if rng.random() < 0.7 else table, {}


def mixed_levels(rng):
    return thinned(grid([2, rng.integers(3, 5), 2], 3), rng), {"order": int(rng.integers(1, 4))}


def blocked(rng):
    if rng.random() < 0.5:
        table = thinned(grid([2, rng.integers(2, 5)], 4), rng)
        return table.assign(block=table["replicate"]), {"block": "block"}
    table = grid([2, 2, 2], 3)
    table["block"] = 2 * table["replicate"] + table[["A", "B", "C"]].sum(axis=1) % 2
    return table.drop(rng.integers(len(table))), {"block": "block"}


def fractional(rng):
    base = int(rng.integers(3, 5))
    table = grid([2] * base, 2)
    words = [list(w) for size in (2, 3) for w in itertools.combinations(NAMES[:base], size)]
    chosen = rng.choice(len(words), rng.integers(1, 3), replace=False)
    for name, word in zip(NAMES[base:], chosen, strict=False):
        table[name] = (table[words[word]].sum(axis=1) + rng.integers(2)) % 2
    return thinned(table, rng), {}


def surface(rng):
    k = int(rng.integers(2, 4))
    star = rng.choice([1.25, 1.5, 1.75]) * np.vstack([np.eye(k), -np.eye(k)])
    cube = np.array(list(itertools.product([-1, 1], repeat=k)))
    points = np.vstack([cube, np.zeros((4, k)), star])
    table = pd.DataFrame(points, columns=list(NAMES[:k]))
    return table.assign(block=(table.index >= len(cube) + 2).astype(int)), {"block": "block"}


def random_factor(rng):
    table = grid([2, rng.integers(2, 4), rng.integers(4, 7)], 2).rename(columns={"C": "split"})
    table = thinned(table, rng) if rng.random() < 0.7 else table
    return table, {"random": ["split"], "random_order": int(rng.integers(2))}


def welch(rng):
    sizes = rng.integers(2, 9, 2)
    return pd.DataFrame({"A": np.repeat([0, 1], sizes)}), {"errors": "unequal"}


KINDS = [unbalanced, many_level, mixed_levels, blocked, fractional, surface, random_factor, welch]


def case(seed):
    rng, kind = np.random.default_rng(seed), KINDS[seed % len(KINDS)]
    table, options = kind(rng)
    factors = [name for name in NAMES if name in table]
    y = 10 + rng.normal(size=len(table)) * (1 + 2 * table["A"] * (kind is welch))
    shifts = [[name] for name in table if name != "replicate"] + [factors]
    if kind is random_factor:
        shifts += [["split", name] for name in factors]
    for columns in shifts:
        group = table.groupby(columns).ngroup().to_numpy()
        y += rng.normal(scale=rng.uniform(0, 2), size=group.max() + 1)[group]
    data = table.drop(columns="replicate", errors="ignore").assign(y=y.round(3))
    return {
        "seed": seed,
        "kind": kind.__name__,
        "options": {"factors": factors, "errors": "pooled", **options},
        "data": data.to_dict("list"),
    }


def main(count, out):
    cases = [case(seed) for seed in range(count)]
    command = [os.environ.get("RSCRIPT", "Rscript"), Path(__file__).with_name("answers.R")]
    asked = "\n".join(map(json.dumps, cases))
    answers = subprocess.run(command, input=asked, stdout=subprocess.PIPE, text=True, check=True)
    pairs = zip(cases, map(json.loads, answers.stdout.splitlines()), strict=True)
    lines = (json.dumps({**c, "r": r}, separators=(",", ":")) + "\n" for c, r in pairs)
    out.write_text("".join(lines))


if __name__ == "__main__":
    main(int(sys.argv[1]), Path(sys.argv[2]))
