"""The rule engine's speed and memory through each door, beside desdeo-brb and pandas."""

import argparse
import os
import subprocess
import sys
import time
import tracemalloc
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from tests.brb.reference import as_peer, camera_base, random_base

PEER_SCRIPT = """
import numpy as np
from desdeo_brb import BRBModel
model = BRBModel([np.array([7., 27, 67, 180]), np.array([0., 15, 35, 60, 90])], np.array([0, .4, .7, 1]))
print(model.predict_values(np.array([[40., 20]])))
"""
PANDAS_SCRIPT = """
import sys, pandas as pd
pd.read_csv(sys.argv[1]).to_csv(sys.argv[2], index=False)
"""
BRB = [sys.executable, "-m", "cli"]


def best_times(jobs, repeats, clock):
    """Each job's least time, taking turns so that all meet the same load."""
    times = np.empty((repeats, len(jobs)))
    for turn, position in np.ndindex(times.shape):
        started = clock()
        jobs[position]()
        times[turn, position] = clock() - started
    return times.min(axis=0)


def rows_for(base, count):
    ends = np.array([(each.positions[0], each.positions[-1]) for each in base.attributes])
    return np.random.default_rng(0).uniform(*ends.T, (count, len(ends)))


def report(label, ours_s, theirs_s, target):
    print(f"{label:<42}{ours_s * 1e3:>12.4f}{theirs_s * 1e3:>12.3f}{theirs_s / ours_s:>9.2f}x  {target}")


def time_scoring(label, base, row_count, calls, target, clock, in_pieces=True):
    rows, peer = rows_for(base, row_count), as_peer(base)
    if np.abs(base.score(rows[:1000]) - peer.predict_values(rows[:1000])).max() > 1e-9:
        raise SystemExit("The two disagree, so their times cannot be compared.")
    # The peer holds rows × rules × grades at once, and is quickest in pieces that fit the cache.
    pieces = np.array_split(rows, max(1, row_count * len(base.rules) // 100_000) if in_pieces else 1)
    jobs = [
        lambda: [base.score(rows) for _ in range(calls)],
        lambda: [peer.predict_values(piece) for _ in range(calls) for piece in pieces],
    ]
    report(label, *best_times(jobs, 3, clock) / calls, target)


def command(*words):
    return lambda: subprocess.run([*map(str, words)], check=True, capture_output=True)


def time_commands(clock):
    jobs = [command(*BRB, "score", "distance=40", "angle=20"), command(sys.executable, "-c", PEER_SCRIPT)]
    report("brb score, one input, whole process", *best_times(jobs, 7, clock), "1x")
    with TemporaryDirectory() as folder:
        table, out, copy = (Path(folder) / name for name in ("rows.csv", "scores.csv", "copy.csv"))
        for digits in (2, 15):
            rows = rows_for(camera_base(), 1_000_000).round(digits)
            pd.DataFrame(rows, columns=["distance", "angle"]).to_csv(table, index=False)
            jobs = [
                command(*BRB, "score", "--table", table, "--out", out),
                command(sys.executable, "-c", PANDAS_SCRIPT, table, copy),
                command(sys.executable, "-c", PANDAS_SCRIPT, out, copy),
            ]
            ours_s, inputs_s, scored_s = best_times(jobs, 2, clock)
            report(f"--table, 1M rows, {digits} decimals: pandas in/out", ours_s, inputs_s, "0.67x")
            report("  pandas on the scored table", ours_s, scored_s, "")


def measure_memory():
    base = camera_base()
    tracemalloc.start()
    rows = rows_for(base, 10_000_000)
    for label, given in {
        "array": rows,
        "DataFrame": pd.DataFrame(rows, None, base.input_names, copy=False),
    }.items():
        tracemalloc.reset_peak()
        size = rows.nbytes + base.score(given).nbytes
        share = tracemalloc.get_traced_memory()[1] / size
        print(f"10M rows as {label}: peak memory is {share:.2f} times input and output (target 2)")
    tracemalloc.stop()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="not needed: the inputs are random")
    parser.add_argument("--cpu", action="store_true", help="count CPU time, for a busy machine")
    is_cpu = parser.parse_args().cpu
    clock = time.process_time if is_cpu else time.perf_counter
    small, large = camera_base(), random_base(np.random.default_rng(0), [7, 7, 7], weighted=False)
    weighted = random_base(np.random.default_rng(0), [7, 7, 7])
    print(f"{'':<42}{'ours ms':>12}{'peer ms':>12}{'speed':>10}  target")
    time_scoring("score, 20 rules, 200,000 rows", small, 200_000, 1, "30x", clock)
    time_scoring("score, 343 rules, 100,000 rows", large, 100_000, 1, "300x", clock)
    time_scoring("  10,000 rows, the peer in one call", large, 10_000, 1, "", clock, in_pieces=False)
    time_scoring("  with unequal attribute weights", weighted, 100_000, 1, "", clock)
    time_scoring("score, 20 rules, 1,000 rows", small, 1000, 50, "", clock)
    time_scoring("score, 20 rules, one row", small, 1, 2000, "10x", clock)
    measure_memory()
    time_commands((lambda: sum(os.times()[2:4])) if is_cpu else clock)


if __name__ == "__main__":
    main()
