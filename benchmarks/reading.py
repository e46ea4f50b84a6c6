"""Time `read_arms` on a long log against `pandas.read_csv` on the same file, and measure its peak memory.

python benchmarks/reading.py [ROWS ...]
"""

import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
from tables import table

from mv_bandit_gym import read_arms


def write_log(path, rows):
    rng = np.random.default_rng(0)
    variants = rng.choice(["control", "discount", "bundle"], rows)
    log = pd.DataFrame({"order_id": np.arange(rows), "variant": variants, "revenue": rng.gamma(4, 5, rows).round(2)})
    log.to_csv(path, index=False)


def ours(path):
    return read_arms(path, arm="variant", reward="revenue")


def seconds(read, path):
    """On the clock, and of CPU time. They differ where pandas reads on several cores."""
    wall, cpu = time.perf_counter(), time.process_time()
    read(path)
    return time.perf_counter() - wall, time.process_time() - cpu


def peak_megabytes(path):
    tracemalloc.start()
    ours(path)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak / 1e6


def row(path, rows):
    write_log(path, rows)
    base, own = np.min([[seconds(pd.read_csv, path), seconds(ours, path)] for _ in range(5)], axis=0)
    times = ("{:.2f} ({:.2f})".format(*pair) for pair in (base, own, own / base))
    return [f"{rows:,}", f"{path.stat().st_size / 1e6:.0f}", *times, f"{peak_megabytes(path):.0f}"]


def main():
    print("Seconds on the clock (and of CPU time), the best of 5")
    sizes = map(int, sys.argv[1:] or [1_250_000, 2_500_000, 5_000_000])
    with tempfile.TemporaryDirectory() as folder:
        headings = "Rows", "File, MB", "pandas.read_csv", "read_arms", "Ratio", "Peak memory, MB"
        table(headings, (row(Path(folder, "log.csv"), rows) for rows in sizes))


if __name__ == "__main__":
    main()
