"""Time and memory of `analysis.effects --format json`, against importing statsmodels.

python benchmarks/analysis_speed.py [REPEATS]
"""

from __future__ import annotations

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

TABLES = {
    "2^4 x 3": ([2] * 4, 48),
    "2^10 x 3, saturated": ([2] * 10, 3072),
    "100,000 rows, 2^6": ([2] * 6, 100_000),
    "100,000 rows, 2x3x3x4x4x5": ([2, 3, 3, 4, 4, 5], 100_000),
    "100,000 rows, 5^6": ([5] * 6, 100_000),
}


def write_table(sizes: list[int], rows: int, path: Path) -> None:
    levels = np.unravel_index(np.arange(rows) % np.prod(sizes), sizes)
    table = pd.DataFrame({f"x{i}": column for i, column in enumerate(levels)})
    table["loss"] = 10 + levels[0] + np.random.default_rng(0).normal(size=rows)
    table.to_csv(path, index=False)


def measure(arguments: list[str], repeats: int) -> tuple[float, float]:
    """The median of the seconds taken, and the peak memory in MB."""
    seconds, peak = [], 0
    for _ in range(repeats):
        start = time.perf_counter()
        process = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"failed: {arguments}")
        seconds.append(time.perf_counter() - start)
        peak = max(peak, usage.ru_maxrss)
    return statistics.median(seconds), peak / 1024


def main(repeats: int) -> None:
    base, memory = measure(["-c", "import statsmodels.api"], repeats + 2)
    print(f"import statsmodels.api: {base:.2f} s, {memory:.0f} MB")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "runs.csv")
        for name, (sizes, rows) in TABLES.items():
            write_table(sizes, rows, path)
            command = ["-m", "analysis.effects", str(path), "--format", "json"]
            seconds, memory = measure(command, repeats)
            print(f"{name}: {seconds:.2f} s ({seconds / base:.2f}x), {memory:.0f} MB")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 3)
