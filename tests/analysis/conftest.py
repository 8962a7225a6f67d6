import itertools
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def factorial():
    """Makes a full factorial with standard normal noise in y."""

    def make(replicates=3, seed=0, **levels):
        levels = levels or {"a": [-1, 1], "b": [-1, 1], "c": [-1, 1]}
        rows = itertools.product(*levels.values(), range(1, replicates + 1))
        table = pd.DataFrame(rows, columns=[*levels, "replicate"])
        return table.assign(y=np.random.default_rng(seed).normal(size=len(table)))

    return make


@pytest.fixture
def reference():
    """Gives the path of a published data set."""
    if not os.environ.get("DOE_REFERENCE"):
        pytest.skip("DOE_REFERENCE does not name the folder of published data sets")
    return lambda name: Path(os.environ["DOE_REFERENCE"]) / f"{name}.csv"
